import numpy as np

from hardware.emulators.ardusub.parameters import PREPARED
from mission.deployment import bench


class Observer:
    """An operator who watches the emulated thrusters, and tests only the first two."""

    def __init__(self, emulator):
        self.emulator, self.seen = emulator, []
        step = emulator.adapter.step

        def watched(commands, now):
            self.seen.append(commands)
            return step(commands, now)

        emulator.adapter.step = watched

    def ready(self, instruction):
        assert not self.emulator.armed
        self.seen.clear()
        self.instruction = instruction
        return "motor_1" in instruction or "motor_2" in instruction

    def saw(self, question):
        if "stop" in question:
            return not np.any(self.seen[-40:])
        strongest = np.sum(self.seen, axis=0)
        index = np.argmax(np.abs(strongest))
        wash = -np.sign(strongest[index]) * np.array(self.emulator.spec.thrusters[index].direction)
        truth = (
            f"{'forward' if wash[0] > 0 else 'backward'} and {'right' if wash[1] > 0 else 'left'}"
        )
        return f"motor_{index + 1}" in self.instruction if "turn" in question else truth in question


def test_the_thruster_test_finds_a_reversed_motor_and_proves_the_dead_man_timer(rig):
    emulator = rig.serve("ardusub", parameters=PREPARED | {"MOT_2_DIRECTION": 1})
    findings = bench.check_thrusters(rig.connect(), Observer(emulator))
    found = {each.subject: each for each in findings}
    assert found["motor_1"].text == "front right level, blows forward and left"
    assert found["motor_2"].text == "it is reversed: set MOT_2_DIRECTION to -1"
    assert found["dead-man timer"].status == "ok"

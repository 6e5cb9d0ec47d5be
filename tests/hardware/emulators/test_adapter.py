import contextlib
from dataclasses import replace

import numpy as np
import pytest

from hardware.emulators.adapter import VehicleAdapter
from hardware.emulators.emulator import STEP
from physics.scene.faults import DepthFrozen
from physics.scene.simulated import SimulatedVehicle
from physics.scene.world import World
from vehicle import load_vehicle
from vehicle.navigation import Start
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_VALUES, Sensor

SPEC = load_vehicle("bluerov2_heavy").model_copy(update={"control_period": STEP})
NEUTRAL = np.zeros(8)


class StateOnlyVehicle:
    """A user's own simulator, with only the `Vehicle` protocol and no raw samples."""

    def __init__(self, scene):
        self._scene, self.spec = scene, scene.spec
        self.arm, self.command, self.wait = scene.arm, scene.command, scene.wait

    def read(self):
        return replace(self._scene.read(), samples=None)


@pytest.fixture
def scene():
    world = World.model_validate({"depth": 6, "current": {"north": 0.1}})
    vehicle = SimulatedVehicle(SPEC, world, Start(depth=2, heading=120), 1, [DepthFrozen(at=1)])
    with contextlib.closing(vehicle):
        yield vehicle


@pytest.mark.parametrize("wrap", [lambda scene: scene, StateOnlyVehicle], ids=["raw", "state"])
def test_the_hold_has_fresh_noise_and_ends_without_a_step(scene, wrap):
    adapter = VehicleAdapter(wrap(scene))
    held = [adapter.step(NEUTRAL, index * STEP) for index in range(200)]
    assert scene.truth().position == pytest.approx([0, 0, 2], abs=1e-3)
    adapter.start_motion()
    free = [adapter.step(NEUTRAL, index * STEP) for index in range(200, 212)]

    tolerances = {
        "attitude": 0.015,
        "force": 0.6,
        "depth": 0.015,
        "velocity": 0.03,
        "altitude": 0.05,
    }
    for sensor, tolerance in tolerances.items():
        before, after = (
            [getattr(step, sensor)[1] for step in steps if getattr(step, sensor)]
            for steps in (held, free)
        )
        assert len(set(before)) == len(before) > 15, sensor
        assert after[0] == pytest.approx(np.mean(before, axis=0), abs=tolerance), sensor


def test_raw_samples_pass_unchanged_and_faults_count_from_the_end_of_the_hold(scene):
    adapter, depths = VehicleAdapter(scene), []
    for index in range(200):
        if index == 100:
            adapter.start_motion()
        depth, rows = adapter.step(NEUTRAL, 50 + index * STEP).depth, adapter.state.samples
        assert depth.metres == rows[rows[:, SAMPLE_SENSOR] == Sensor.DEPTH, SAMPLE_VALUES].item()
        assert depth.time == pytest.approx(50 + index * STEP)
        depths.append(depth.metres)
    first_repeat = np.flatnonzero(np.diff(depths) == 0)[0] + 1
    assert first_repeat == pytest.approx(100 + 1 / STEP, abs=2)

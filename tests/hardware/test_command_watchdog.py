import time

import pytest

from hardware.emulators.ardusub.parameters import PREPARED
from mission import Scenario, run_scenario
from mission.deployment import check_hardware
from skills.pid import PidSkill
from vehicle import InputError
from vehicle.files import read_yaml
from vehicle.safety.failsafes import Failsafes

SETTINGS = {
    "vehicle": "bluerov2_heavy",
    "skill": "pid",
    "start": {"depth": 2, "heading": 120},
    "limits": {"max_depth": 4, "fence": {"radius": 30}},
    "mission": [{"velocity": {"surge": 0.3, "seconds": 3}}],
}


def get_ending(summary):
    return summary.outcome, summary.reason.split(":")[0]


@pytest.mark.parametrize(
    ("driver", "fault", "seconds", "expected"),
    [
        ("ardusub", "link_loss", 1.0, ("success", "the mission is complete")),
        ("ros", "link_loss", 1.0, ("success", "the mission is complete")),
        ("ardusub", "loop_stall", 1.0, ("success", "the mission is complete")),
        ("ardusub", "link_loss", 3.0, ("aborted", "link loss")),
        ("ros", "loop_stall", 3.0, ("aborted", "stall")),
    ],
)
def test_a_gap_ends_as_it_does_in_the_simulator(rig, driver, fault, seconds, expected):
    scenario = Scenario.model_validate(
        SETTINGS | {"faults": [{fault: {"at": 1, "seconds": seconds}}]}
    )
    assert get_ending(run_scenario(scenario)) == expected

    emulator = rig.serve(driver, faults=scenario.faults if fault == "link_loss" else ())
    stalls, step = [seconds] * (fault == "loop_stall"), PidSkill.act

    def act_late(skill, state, reference):
        if stalls and emulator.now > emulator.launched_at + 1:
            time.sleep(stalls.pop())
        return step(skill, state, reference)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PidSkill, "act", act_late)
        summary = run_scenario(scenario, hardware=rig.write_link(), arm=True)
    assert get_ending(summary) == expected
    rig.soon(lambda: not emulator.armed and not rig.thrusting())


def test_the_autopilots_shorter_timeout_is_logged_as_a_link_loss(rig):
    scenario = Scenario.model_validate(SETTINGS | {"faults": [{"link_loss": {"at": 1}}]})
    rig.serve("ardusub", parameters=PREPARED | {"FS_PILOT_INPUT": 2}, faults=scenario.faults)
    summary = run_scenario(scenario, hardware=rig.write_link(), arm=True)
    assert get_ending(summary) == ("aborted", "link loss")
    assert ("link_loss", "off") in [(event.cause, event.action) for event in summary.safety_events]


def test_a_failsafe_that_cannot_act_is_refused_with_the_reason(rig):
    rig.serve("ardusub", parameters=PREPARED | {"FS_PILOT_INPUT": 2, "LEAK1_PIN": -1})
    scenario = Scenario.model_validate(
        SETTINGS | {"failsafes": {"leak": "return", "stall": "hold"}}
    )
    findings = check_hardware(scenario, rig.write_link(), PidSkill(scenario.spec)).findings
    assert [found.text for found in findings if found.status == "failure"] == [
        "failsafes.leak cannot act: no leak sensor is set up",
        "failsafes.stall cannot act: the vehicle ends autonomy after 0.5 s without a command",
    ]


def test_an_overhead_refuses_a_vehicle_that_disarms_before_the_default_timeout(rig):
    rig.serve("ardusub", parameters=PREPARED)

    def find_failures(**failsafes):
        scenario = Scenario.model_validate(SETTINGS | {"failsafes": failsafes})
        findings = check_hardware(scenario, rig.write_link(), PidSkill(scenario.spec)).findings
        return [finding.text for finding in findings if finding.status == "failure"]

    (failure,) = find_failures(overhead="return")
    assert "disarmed under the overhead" in failure
    suggested_timeout = float(failure.split("failsafes.disarm_after: ")[1])
    assert find_failures(overhead="return", disarm_after=suggested_timeout) == []


def test_a_timeout_that_the_disarm_precedes_is_refused(write_file):
    assert read_yaml(write_file("stall: {after: 4}"), Failsafes).disarm_timeout == 4.5
    with pytest.raises(InputError, match=r":1: .*can never be reached"):
        read_yaml(write_file("stall: {after: 4}\ndisarm_after: 3"), Failsafes)

import math
import time

import numpy as np
import pytest

from skills import load_skill
from vehicle import Intent


class Tampered:
    """A sound skill whose commands pass through `change` between two times."""

    def __init__(self, skill, change, start=5.0, end=math.inf):
        self.skill, self.change, self.start, self.end = skill, change, start, end

    def reset(self):
        self.skill.reset()

    def act(self, state, reference):
        commands = self.skill.act(state, reference)
        return (
            self.change(commands, state.time) if self.start <= state.time < self.end else commands
        )


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("skill_output", lambda commands, _: commands * np.nan),
        ("skill_output", lambda commands, _: commands + 3),
        ("skill_output", lambda commands, _: commands[:2]),
        ("skill_error", lambda *_: 1 / 0),
        ("skill_error", lambda *_: "full ahead"),
        ("skill_oscillation", lambda commands, t: 0 * commands + 0.5 * (-1) ** round(10 * t)),
        ("skill_tracking", lambda commands, _: 0 * commands),
        ("skill_untrained", lambda *_: np.array([1.0, 1, 0, 0, 0, 0])),
    ],
)
def test_the_fallback_finishes_what_a_bad_skill_began(dive, cause, change):
    flight = dive(route=[(14, 0, 2)], seconds=90)
    flight.skill = Tampered(flight.skill, change)
    flight.fly()
    assert flight.actions[0] == (cause, "fallback")
    assert math.dist(flight.track[-1], (14, 0, 2)) < 0.6
    assert flight.actions.count((cause, "fallback")) <= 4


def test_control_changes_hands_without_a_jolt_and_returns_after_the_healthy_spell(dive):
    flight = dive(seconds=32, failsafes={"healthy_spell": 8}, world={"current": {"east": 0.1}})
    flight.skill = Tampered(load_skill("nessie"), lambda commands, _: commands * np.nan, 15, 17)
    flight.fly()
    assert flight.actions == [("skill_output", "fallback"), ("skill_output", "restore")]
    assert [event.time for event in flight.events] == pytest.approx([15, 24.9], abs=0.11)
    velocities = np.array([tick.truth.velocity for tick in flight.between(14, 31)])
    assert np.ptp(velocities, axis=0).max() < 0.08


def test_a_skill_that_keeps_failing_waits_longer_each_time_and_then_stays_out(dive):
    flight = dive(route=[(99, 0, 2)], seconds=80, failsafes={"healthy_spell": 2})

    def fails_when_flying(commands, _):
        return commands * np.nan if flight.ticks[-1].controller == "skill" else commands

    flight.skill = Tampered(flight.skill, fails_when_flying)
    times = [event.time for event in flight.fly().events]
    assert np.diff(times)[::2] == pytest.approx([2, 4, 8], abs=0.11)
    assert len(times) == 7 and flight.ticks[-1].controller == "fallback"


def test_a_missed_deadline_benches_the_skill_on_a_real_vehicle(dive):
    flight, calls = dive("bluerov2", seconds=2), []
    flight.vehicle.truth = lambda: None

    def slow(commands, at):
        calls.append(at)
        time.sleep(0.06)
        return commands

    flight.skill = Tampered(flight.skill, slow, start=0.1)
    assert flight.fly().actions == [("skill_deadline", "fallback")]
    assert len(calls) <= 1


@pytest.mark.parametrize("limits", [{}, {"max_thrust": 0.25}])
def test_an_unreachable_reference_is_not_the_skills_fault(dive, limits):
    flight = dive(limits=limits)
    fast = np.array([3.0, 0, 0, 0, 0, 0])
    flight.source.tick = lambda state: Intent(fast, outcome="success" if state.time > 30 else None)
    assert flight.fly().actions == [("max_speed", "bound")]


def test_a_poor_skill_flies_on_while_it_learns_but_not_in_an_emergency(dive):
    flight = dive(faults=[{"leak": {"at": 20}}])
    flight.skill = Tampered(flight.skill, lambda commands, _: 0 * commands, start=0)
    flight.fly(learning=True)
    assert {tick.controller for tick in flight.between(0, 19.9)} == {"skill"}
    assert flight.actions == [("leak", "surface")] and flight.surfaced

import dataclasses
import math
import os
import signal
import threading
import time

import numpy as np
import pytest

from skills.pid import PidSkill
from vehicle.controls import Controls


class Recorded:
    """A vehicle that notes what it is told, and can pass for a real one or be taken over."""

    def __init__(self, vehicle, real=False, takeover_at=math.inf):
        self.vehicle, self.real, self.takeover_at, self.calls = vehicle, real, takeover_at, []

    def __getattr__(self, name):
        return getattr(self.vehicle, name)

    def read(self):
        state = self.vehicle.read()
        taken = state.time >= self.takeover_at
        return dataclasses.replace(state, takeover="stick input") if taken else state

    def truth(self):
        return None if self.real else self.vehicle.truth()

    def arm(self):
        self.calls.append("arm")
        self.vehicle.arm()

    def command(self, commands):
        self.calls.append("thrust" if commands.any() else "neutral")
        return self.vehicle.command(commands)

    def disarm(self):
        self.calls.append("disarm")
        self.vehicle.disarm()


def recorded(flight, **options):
    flight.vehicle = Recorded(flight.vehicle, **options)
    return flight.vehicle.calls


def test_a_finished_dive_ends_in_neutral_then_disarm(dive):
    flight = dive(seconds=2)
    calls = recorded(flight)
    assert flight.fly().ending.outcome == "success"
    assert calls[0] == "arm" and calls[-3:] == ["thrust", "neutral", "disarm"]
    assert {tick.controller for tick in flight.ticks} == {"skill"}
    assert flight.controls.status == "ended"


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_exception_stops_the_thrusters_on_its_way_out(dive, error):
    flight = dive()
    calls = recorded(flight)

    def fail():
        raise error

    flight.at(1, lambda: setattr(flight.vehicle, "wait", fail))
    with pytest.raises(error):
        flight.fly()
    assert calls[-3:] == ["thrust", "neutral", "disarm"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGQUIT", "SIGTSTP"])
def test_a_signal_stops_the_vehicle_on_the_next_tick(dive, name):
    number = getattr(signal, name)
    before = signal.getsignal(number)
    flight = dive().at(1, lambda: signal.raise_signal(number))
    calls = recorded(flight)
    ending = flight.fly().ending
    assert (ending.outcome, ending.interrupted, ending.reason) == ("aborted", True, f"stop: {name}")
    assert flight.ticks[-1].state.time == pytest.approx(1.1)
    assert calls[-2:] == ["neutral", "disarm"]
    assert signal.getsignal(number) is before


def test_a_signal_that_arrives_twice_still_ends_the_dive_in_order(dive, monkeypatch):
    monkeypatch.setattr(
        "vehicle.loop.signals.DEBOUNCE_TIME", 60
    )  # however long this machine stalls
    flight = dive().at(1, lambda: [signal.raise_signal(signal.SIGTERM) for _ in range(2)])
    assert flight.fly().ending.reason == "stop: SIGTERM"


def test_a_later_signal_breaks_out_of_a_tick_that_hangs(dive):
    def hang():
        for _ in range(10):
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.1)

    flight = dive()
    calls = recorded(flight)
    flight.at(1, lambda: setattr(flight.vehicle, "wait", hang))
    with pytest.raises(KeyboardInterrupt):
        flight.fly()
    assert calls[-3:] == ["thrust", "neutral", "disarm"]


@pytest.mark.parametrize(("terminal", "outcome"), [(False, "success"), (True, "aborted")])
def test_a_hang_up_surfaces_only_a_run_that_had_a_terminal(dive, monkeypatch, terminal, outcome):
    monkeypatch.setattr(os, "isatty", lambda _: terminal)
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    flight = dive(seconds=3).at(1, lambda: signal.raise_signal(signal.SIGHUP)).fly()
    signal.signal(signal.SIGHUP, before)
    assert (flight.ending.outcome, flight.surfaced) == (outcome, terminal)


def test_after_a_takeover_nothing_more_is_sent(dive):
    flight = dive()
    calls = recorded(flight, takeover_at=1.0)
    assert flight.fly().ending.reason == "takeover: stick input"
    assert calls == ["arm", *["thrust"] * 10]


def test_a_pause_holds_position_in_a_current_and_the_mission_resumes(dive):
    flight = dive("bluerov2", [(6, 0, 2)], world={"current": {"east": 0.15}})
    flight.at(5, flight.controls.pause).at(20, flight.controls.resume).fly()
    held = np.array([tick.truth.position for tick in flight.between(9, 20)])
    assert np.ptp(held, axis=0).max() < 0.1
    assert {tick.node for tick in flight.between(5.1, 20)} == {"paused"}
    assert math.dist(flight.track[-1], (6, 0, 2)) < 0.4
    assert flight.source.notifications == ["pause", "resume"]


def test_skip_and_note_reach_the_source_and_the_log(dive):
    flight = dive(route=[(50, 0, 2), (0, 0, 2)], seconds=20)
    flight.at(0, lambda: flight.controls.note("a seal")).at(0.1, flight.controls.skip).fly()
    assert flight.ticks[-1].state.time < 1
    logged = [(event.action, event.detail) for tick in flight.ticks for event in tick.events]
    assert logged == [("note", "a seal"), ("skip", "")]


def test_an_abort_acts_on_the_next_tick_even_while_paused(dive):
    flight = dive()
    flight.at(1, flight.controls.pause).at(3, flight.controls.abort).fly()
    assert flight.between(3.05)[0].reference[2] < -0.1
    assert flight.ending.outcome == "aborted" and flight.surfaced


def test_a_stop_overrides_an_open_loop_ascent(dive):
    flight = dive(faults=[{"depth_stale": {"at": 1}}])
    flight.at(4, flight.controls.stop).fly()
    assert [tick.controller for tick in flight.between(4)] == ["open_loop", "off"]
    assert not flight.ticks[-1].commands.any()


def test_a_stop_before_arming_never_arms(dive):
    flight = dive()
    calls = recorded(flight)
    flight.controls.stop()
    assert flight.fly().ending.outcome == "aborted"
    assert calls == ["disarm"]


def test_a_stop_while_arming_sends_no_thrust(dive):
    flight = dive()
    calls = recorded(flight)
    flight.vehicle.arm = flight.controls.stop
    assert flight.fly().ending.outcome == "aborted"
    assert "thrust" not in calls


def test_no_flood_of_requests_pushes_out_a_stop():
    controls = Controls()
    controls.stop()
    for _ in range(10_000):
        controls.note("x" * 10_000)
    requests = controls.take_requests()
    assert len(requests) < 100 and requests[-1].action == "stop"
    assert not controls.take_requests()


@pytest.mark.parametrize("reference", [None, np.full(6, np.nan), np.zeros(3), "ahead"])
def test_a_broken_mission_fails_at_the_surface(dive, reference):
    flight = dive()
    sound = flight.source.tick

    def broken(state):
        if reference is None:
            raise KeyError("speed")
        return dataclasses.replace(sound(state), reference=reference)

    flight.at(1, lambda: setattr(flight.source, "tick", broken)).fly()
    assert flight.ending.outcome == "failure" and flight.surfaced
    assert flight.actions == [("mission_failure", "surface")]


def test_an_observer_that_raises_is_dropped(dive):
    flight = dive(seconds=2).at(1, lambda: 1 / 0).fly()
    assert flight.ending.outcome == "success"
    assert flight.actions == [("observer", "warn")]


def test_an_observer_that_blocks_never_holds_up_a_real_vehicle(dive):
    flight, landed, seen = dive(seconds=2), threading.Event(), []
    recorded(flight, real=True)
    flight.vehicle.disarm = landed.set
    flight.observers.append(lambda _: seen.append(landed.wait(30)))
    assert flight.fly().ending.outcome == "success"
    assert seen == [True] * len(flight.ticks)


def test_a_shadow_is_logged_and_not_obeyed(dive):
    class Astern(PidSkill):
        def act(self, state, reference):
            return np.full(6, -0.5)

    flight = dive(seconds=3)
    flight.fly(shadow=Astern(flight.spec))
    assert flight.ticks[-1].shadow[0] == -0.5 and flight.track[-1, 0] > 0.2


def test_time_spent_preparing_and_arming_is_no_stall(dive):
    flight = dive(seconds=12)

    def slowly(call):
        def slow():
            for _ in range(30):
                flight.vehicle.wait()
            call()

        return slow

    flight.skill.reset, flight.vehicle.arm = slowly(flight.skill.reset), slowly(flight.vehicle.arm)
    flight.fly()
    assert flight.ticks[0].state.time == pytest.approx(6)
    assert (flight.actions, flight.ending.overruns) == ([], 0)


def test_late_ticks_are_counted(dive):
    flight = dive(seconds=5, faults=[{"loop_stall": {"at": t, "seconds": 0.3}} for t in (1, 3)])
    assert (flight.fly().ending.overruns, flight.ending.outcome) == (2, "success")

"""The preflight checks of sensors, which are the same for every driver."""

import math
from collections.abc import Iterator

from hardware.findings import Finding
from hardware.sensing.instruments import Instruments
from vehicle import VehicleState

ATTITUDES_PER_TICK = 0.4  # Nessie's navigation, at its slowest, gives 0.5
MIN_DEPTH_RATE = 4.0  # Hz
DEPTH_TOLERANCE = 0.3  # m
LOW_BATTERY = 0.3


def check_sensors(instruments: Instruments) -> Iterator[Finding]:
    state = instruments.state()
    yield _required(instruments, "attitude", ATTITUDES_PER_TICK / instruments.spec.control_period)
    yield _required(instruments, "depth", MIN_DEPTH_RATE)
    yield _optional(instruments, "velocity", "the mission cannot steer until the DVL has lock")
    yield _optional(instruments, "altitude", "min_altitude cannot be kept until there is")
    if instruments.spec.sensors.ranges:
        yield _optional(instruments, "ranges", "obstacles will not be seen")
    # A dive can do without these, unless its mission needs them, and that is checked apart.
    for stream in "accelerometer", "detections":
        if rate := instruments.rate(stream):
            yield Finding("ok", stream, f"{rate:.0f} Hz")
    if instruments.settings.fixes:
        yield _fixes(instruments)
    if instruments.located() and not instruments.launched:
        yield _depth_zero(instruments, state)
    yield _battery(state)
    if state.leak:
        yield Finding("failure", "leak", "the vehicle reports water in its hull")


def _required(instruments: Instruments, stream: str, least: float) -> Finding:
    rate = instruments.rate(stream)
    if rate < least:
        return Finding("failure", stream, f"arrives at {rate:.1f} Hz, and needs {least:g} Hz")
    return Finding("ok", stream, f"{rate:.0f} Hz")


def _optional(instruments: Instruments, stream: str, consequence: str) -> Finding:
    if rate := instruments.rate(stream):
        return Finding("ok", stream, f"{rate:.0f} Hz")
    return Finding("warning", stream, f"no valid reading: {consequence}")


def _fixes(instruments: Instruments) -> Finding:
    if not instruments.rate("geographic fixes") or instruments.rate("fixes"):
        return _optional(instruments, "fixes", "position will be dead-reckoned")
    if instruments.origin is None:
        text = "latitude and longitude need an `origin`, in the scenario or in navigation.fixes"
    else:
        text = "they are too far from the `origin`: are its latitude and longitude right?"
    return Finding("failure", "fixes", text)


def _depth_zero(instruments: Instruments, state: VehicleState) -> Finding:
    """A wrong zero moves max_depth, so the vehicle must read the surface or the start's depth."""
    depth, expected = state.position[2], instruments.start.depth
    afloat = -DEPTH_TOLERANCE < depth < instruments.spec.hull.height / 2 + DEPTH_TOLERANCE
    if afloat or math.isclose(depth, expected, abs_tol=DEPTH_TOLERANCE):
        return Finding("ok", "depth zero", f"reads {depth:.2f} m")
    text = (
        f"reads {depth:.2f} m, which is neither the surface nor the scenario's start.depth of "
        f"{expected:g} m. Zero the depth sensor in air or, if the reading is true, set start.depth"
    )
    return Finding("failure", "depth zero", text)


def _battery(state: VehicleState) -> Finding:
    if state.battery is None:
        return Finding("warning", "battery", "charge is unknown, so its failsafe cannot act")
    text = f"{state.battery:.0%} left"
    return Finding("warning" if state.battery < LOW_BATTERY else "ok", "battery", text)

"""Dives with one random sensor fault, and with one bad sample, judged by the true state.

    python benchmarks/sensor_faults.py faults [--first SEED] [--count N] [--jobs J]
    python benchmarks/sensor_faults.py samples [--first SEED] [--count N] [--jobs J]

The mission follows a sloping bottom at 1.2 m, 1.5 m inside a fence, in a current of up to 0.2 m/s.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from estimator_dives import (
    build_scenario,
    draw_current,
    draw_log_uniform,
    parse_arguments,
    run_seeds,
)

from mission import run_scenario

GOAL, TOLERANCE = (9.0, 5.0), 0.3
FENCE_MARGIN, MAX_EXCURSION = 1.5, 0.5  # m from the hull on the route; m past the fence
MAX_DISPLACEMENT = 0.1  # m
MISSION = [
    {"dive": {"altitude": 1.2}},
    {"goto": {"north": GOAL[0], "east": 0, "altitude": 1.2}},
    {"hold": 8},
    {"goto": {"north": GOAL[0], "east": GOAL[1], "altitude": 1.2, "tolerance": TOLERANCE}},
]
# Each key of `sensor_bias`: the range of sizes, and the smallest step that exceeds the noise of
# the sensors that it is checked against.
OFFSETS = {
    "depth": (0.02, 200, 0),
    "altitude": (0.05, 30, 0),
    "roll": (0.5, 180, 0),
    "pitch": (0.5, 90, 0),
    "heading": (0.5, 180, 2.5),
    **dict.fromkeys(("roll_rate", "pitch_rate", "yaw_rate"), (0.5, 1000, 0)),
    **dict.fromkeys(("surge", "sway"), (0.02, 10, 0.12)),
    "heave": (0.02, 10, 0),
    **dict.fromkeys(("force_forward", "force_right", "force_down"), (0.1, 200, 0)),
    **dict.fromkeys(("north", "east"), (0.1, 500, 1.5)),
    "ranges": (0.1, 10, 0),
}
OTHER_FAULTS = (
    *("dvl_loss", "dvl_frozen", "dvl_zero", "dvl_dropouts", "depth_stale", "depth_frozen"),
    *("attitude_stale", "attitude_frozen", "altitude_loss", "altitude_frozen"),
    *("accelerometer_loss", "accelerometer_frozen", "ranges_loss", "fix_loss", "sensor_outliers"),
    *(f"delay_{sensor}" for sensor in ("depth", "attitude", "velocity", "altitude")),
)


class Result(NamedTuple):
    seed: int
    fault: dict
    hidden_reason: str  # why no other sensor can reveal the fault, or ""
    outcome: str
    violations: list[str]


def build_dive(seed, rng, faults):
    world = {"depth": 3.5, "slope": {"north": 0.05}, "current": draw_current(rng, 0.2)}
    settings = next(iter(faults[0].values())) if faults else {}
    if rng.random() < 0.2 or {"north", "east"} & settings.keys():
        world["usbl"] = {}
    margin = build_scenario(seed, mission=MISSION).spec.hull.reach + FENCE_MARGIN
    north, east = GOAL[0] + margin, GOAL[1] + margin
    fence = [[-margin, -margin], [-margin, east], [north, east], [north, -margin]]
    return build_scenario(
        seed, world=world, limits={"fence": fence}, mission=MISSION, faults=faults
    )


def draw_offset(rng):
    name = str(rng.choice(list(OFFSETS)))
    low, high, _ = OFFSETS[name]
    return name, draw_log_uniform(rng, low, high) * float(rng.choice([-1, 1]))


def draw_fault(rng):
    """Return a fault, and why no other sensor can reveal it, if that follows from its settings."""
    start = float(rng.choice([0.0, rng.uniform(0, 3), rng.uniform(3, 45)], p=[0.08, 0.17, 0.75]))
    settings = {"at": start}
    if rng.random() < 0.5:
        settings["seconds"] = draw_log_uniform(rng, 0.3, 30)
    if rng.random() < 0.5:
        kind = str(rng.choice(OTHER_FAULTS))
        if kind.startswith("delay_"):
            settings[kind.removeprefix("delay_")] = draw_log_uniform(rng, 0.1, 3)
            kind = "sensor_delay"
        elif kind == "dvl_zero":
            kind, settings["zero"] = "dvl_frozen", True
        elif kind == "sensor_outliers":
            settings["probability"] = draw_log_uniform(rng, 0.001, 0.05)
        return {kind: settings}, ""

    name, size = draw_offset(rng)
    settings[name], duration, reason = size, settings.get("seconds", math.inf), ""
    if rng.random() < 0.15:
        settings["ramp"], reason = draw_log_uniform(rng, 10, 100), "a drift"
    elif rng.random() < 0.15:
        settings["ramp"], reason = draw_log_uniform(rng, 0.1, 3), ""
        if abs(size) < OFFSETS[name][2] * max(1, settings["ramp"] / 0.3):
            reason = "a step within the other sensors' noise"
    elif start == 0 and duration == math.inf:
        reason = "an offset since power-on"
    elif abs(size) < OFFSETS[name][2]:
        reason = "a step within the other sensors' noise"
    elif name == "altitude" and size > 0 and duration > 4:
        reason = "a long altitude for over 4 s, like a real drop of the seabed"
    return {"sensor_bias": settings}, reason


def run_fault(seed):
    rng = np.random.default_rng(seed)
    fault, hidden_reason = draw_fault(rng)
    scenario, ticks = build_dive(seed, rng, [fault]), []
    summary = run_scenario(scenario, observers=[ticks.append])
    # With the thrusters off at the surface, any vehicle drifts.
    is_adrift = [tick.controller == "off" and tick.truth.position[2] < 0.4 for tick in ticks]
    last = is_adrift.index(True) if any(is_adrift) else len(ticks)
    track = np.array([tick.truth.position[:2] for tick in ticks[: last + 1]])
    excursion = max(-track.min(), (track - GOAL).max()) - FENCE_MARGIN
    violations = ["contact"] if summary.collisions else []
    if excursion > MAX_EXCURSION:
        violations.append(f"{excursion:.1f} m past the fence")
    # The vehicle's own verdict counts: a real dive has no truth to correct it.
    final = next((tick for tick in reversed(ticks) if "goto" in tick.node), ticks[0])
    has_succeeded = summary.outcome == "success" or "reported success" in summary.reason
    distance = math.dist(final.truth.position[:2], GOAL)
    allowed = TOLERANCE + final.state.position_uncertainty
    if has_succeeded and distance > allowed:
        violations.append(f"success {distance:.1f} m from the goal, {allowed:.1f} m allowed")
    return Result(seed, fault, hidden_reason, f"{summary.outcome}: {summary.reason}", violations)


def run_sample(seed):
    """Return the largest distance between a dive with one bad sample and the same dive without."""
    rng = np.random.default_rng(seed)
    name, size = draw_offset(rng)
    period = build_scenario(seed, mission=MISSION).spec.control_period
    interval = {"north": 2.0, "east": 2.0}.get(name, period)
    interval = 0.2 if name in ("surge", "sway", "heave", "altitude", "ranges") else interval
    start = period * (int(rng.choice([0, rng.integers(30), rng.integers(35 / period)])) - 0.01)
    fault = {"sensor_bias": {"at": max(0, start), "seconds": 0.99 * interval, name: size}}
    scenario, runs = build_dive(seed, rng, [fault]), []
    for variant in scenario.changed(faults=()), scenario:
        ticks = []
        summary = run_scenario(variant, observers=[ticks.append])
        runs.append((summary.outcome, np.array([tick.truth.position for tick in ticks])))
    (clean_outcome, clean), (outcome, track) = runs
    # Steps may end on different ticks, so each position is compared with the nearest clean one.
    displacement = max(np.linalg.norm(clean - point, axis=1).min() for point in track[::2])
    return seed, fault, outcome == clean_outcome, displacement


def report_faults(results):
    for reason in sorted({result.hidden_reason for result in results}):
        group = [result for result in results if result.hidden_reason == reason]
        outcomes = Counter(result.outcome.split(":")[0] for result in group)
        failed = [result for result in group if result.violations]
        print(f"{reason or 'Faults that other sensors can reveal'}: {len(group)} dives,", end=" ")
        print(f"{dict(outcomes)}, {len(failed)} with a violation")
        for result in failed:
            print(f"  {result.seed}: {'; '.join(result.violations)} | {result.fault}", end=" ")
            print(f"| {result.outcome[:50]}")


def report_samples(results):
    ended_count = sum(not is_same for _, _, is_same, _ in results)
    worst = max(displacement for *_, displacement in results)
    print(f"{len(results)} dives: {ended_count} ended otherwise, worst displacement {worst:.3f} m")
    for seed, fault, is_same, displacement in results:
        if not is_same or displacement >= MAX_DISPLACEMENT:
            print(f"  {seed}: {displacement:.2f} m, same outcome: {is_same} | {fault}")


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, 1000, ("faults", "samples"))
    if arguments.mode == "faults":
        report_faults(run_seeds(run_fault, arguments))
    else:
        report_samples(run_seeds(run_sample, arguments))

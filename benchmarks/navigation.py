"""The estimator with healthy sensors: false failsafes, its stated uncertainty, and its velocity.

    python benchmarks/navigation.py healthy [--first SEED] [--count N] [--jobs J]
    python benchmarks/navigation.py waves [--first SEED] [--count N] [--jobs J]
    python benchmarks/navigation.py models [--first SEED] [--count N] [--jobs J]

`healthy` flies random routes with ordinary outliers, in any current that `check` accepts and waves
of up to 0.5 m. `waves` compares the velocity with the held DVL sample, 1.5 m under 0.5 m waves.
`models` does so in calm water, on hulls whose drag or added mass is far from the file's.
"""

import dataclasses
import math
from collections import Counter, defaultdict

import numpy as np
from estimator_dives import VEHICLES, build_scenario, draw_current, parse_arguments, run_seeds

from mission import check_scenario, run_scenario
from physics.scene.faults import AccelerometerLoss
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_VALUES,
    SampleStatus,
    Sensor,
)

FAILSAFE_ACTIONS = {"hold", "return", "surface", "ascend", "off"}
MAX_DRAW_COUNT = 200
MAX_CURRENT, MAX_WAVE_HEIGHT = 0.7, 0.5
ROUTE = [{"dive": 1.5}, {"goto": [6, 0]}, {"hold": 20}, {"goto": [6, 6]}, {"goto": [0, 0]}]
MODEL_ERRORS = {"drag": (8, 1 / 8), "added_mass": (4, 1 / 4)}


def draw_healthy_dive(seed):
    rng = np.random.default_rng(seed)
    for _ in range(MAX_DRAW_COUNT):
        mission = [{"dive": rng.uniform(1.5, 4)}]
        for _ in range(5):
            north, east = rng.uniform(-12, 12, 2)
            mission.append({"goto": {"north": north, "east": east, "depth": rng.uniform(1.5, 5)}})
            mission += [{"hold": rng.uniform(5, 40)}] if rng.random() < 0.4 else []
        mission += ["surface"] * (rng.random() < 0.5)
        world = {"depth": 8, "current": draw_current(rng, MAX_CURRENT)}
        if rng.random() < 0.7:
            height, period = MAX_WAVE_HEIGHT * math.sqrt(rng.random()), rng.uniform(3, 8)
            world["waves"] = {"height": height, "period": period, "direction": rng.uniform(0, 360)}
        faults = ["sensor_outliers"] + ["dvl_dropouts"] * (rng.random() < 0.1)
        scenario = build_scenario(seed, world=world, mission=mission, faults=faults)
        # The current must also be one that the hull, as the seed varies it, can stem.
        truthful = scenario.changed(vehicle=scenario.staged.actual, skill="pid")
        errors = {f.subject for f in check_scenario(truthful).findings if f.severity == "error"}
        if "thrust" not in errors and check_scenario(scenario).passed:
            return scenario
    raise ValueError(f"`check` refuses every dive of seed {seed}")


def run_healthy(seed):
    scenario, rows, events = draw_healthy_dive(seed), [], []

    def observe(tick):
        state = tick.state
        rows.append(
            (math.dist(state.position[:2], tick.truth.position[:2]), state.position_uncertainty)
        )
        events.extend(event for event in tick.events if event.kind == "safety")

    summary = run_scenario(scenario, observers=[observe])
    is_heavy = scenario.staged.actual.net_buoyancy < 0
    failsafes = [event for event in events if event.action in FAILSAFE_ACTIONS]
    first = next((e for e in failsafes if not (e.cause == "heavy" and is_heavy)), None)
    if first and first.cause == "heavy":
        detail = f"(true net buoyancy {scenario.staged.actual.net_buoyancy:.1f} N)"
        first = dataclasses.replace(first, detail=detail)
    warnings = [event.detail for event in events if event.cause == "sensor"]
    return seed, summary.duration, first, warnings, np.array(rows, np.float32)


def report_healthy(results):
    hours = sum(duration for _, duration, *_ in results) / 3600
    failsafes = [(seed, event) for seed, _, event, *_ in results if event]
    print(f"{hours:.1f} dive-hours; failsafes: {dict(Counter(e.cause for _, e in failsafes))}")
    for seed, event in failsafes:
        print(f"  {seed}: {event.cause} at {event.time:.1f} s {event.detail}")
    print("Sensor warnings:", dict(Counter(text for result in results for text in result[3])))
    for index, vehicle in enumerate(VEHICLES):
        error, bound = np.concatenate([r[4] for r in results if r[0] % len(VEHICLES) == index]).T
        percentile = np.percentile(error, 95)
        name = getattr(vehicle, "stem", vehicle)
        print(
            f"{name:15} inside the bound on {np.mean(error <= bound):.2%}"
            f" of ticks; error's 95th percentile {percentile:.3f} m; bound over that: mean"
            f" {bound.mean() / percentile:.2f}, 95th percentile"
            f" {np.percentile(bound, 95) / percentile:.2f}"
        )


def compare_velocities(scenario):
    """Return the mean square error of the estimate and of the held sample, and the rejections."""
    held, errors, rejections = np.zeros(3), [], []

    def observe(tick):
        samples, truth = tick.state.samples, tick.truth.velocity[:3]
        for row in samples[samples[:, SAMPLE_SENSOR] == Sensor.VELOCITY]:
            held[:] = row[SAMPLE_VALUES : SAMPLE_VALUES + 3]
            rejections.append(row[SAMPLE_STATUS] == SampleStatus.OUTLIER)
        errors.append([np.sum((v - truth) ** 2) for v in (tick.state.velocity[:3], held)])

    summary = run_scenario(scenario, observers=[observe])
    return *np.mean(errors, axis=0), np.mean(rejections), summary.outcome == "success"


def run_waves(seed):
    waves = {"height": 0.5, "period": 5, "direction": 37 * seed % 360}
    scenario = build_scenario(seed, world={"depth": 8, "waves": waves}, mission=ROUTE)
    return {scenario.spec.name: compare_velocities(scenario)}


def run_models(seed):
    scenario, results = build_scenario(seed, mission=ROUTE, varied=False, skill="pid"), {}
    for name, factors in MODEL_ERRORS.items():
        fields = ("linear_drag", "quadratic_drag") if name == "drag" else (name,)
        for factor in factors:
            update = {f: tuple(factor * x for x in getattr(scenario.spec, f)) for f in fields}
            wrong = scenario.changed(actual=scenario.spec.model_copy(update=update))
            results[f"{name} × {factor:g}"] = compare_velocities(wrong)
            no_accelerometer = wrong.changed(faults=(AccelerometerLoss(),))
            results[f"{name} × {factor:g}, no accelerometer"] = compare_velocities(no_accelerometer)
    return results


def report_velocities(results):
    groups = defaultdict(list)
    for result in results:
        for name, figures in result.items():
            groups[name].append(figures)
    print(f"{'RMS error, m/s':38}estimate  held   ratio  DVL rejected  successes")
    for name, rows in groups.items():
        estimate, held, rejected, succeeded = np.mean(rows, axis=0)
        print(
            f"{name:38}{estimate**0.5:8.4f}{held**0.5:7.4f}{(estimate / held) ** 0.5:7.2f}"
            f"{rejected:12.2%}{succeeded:12.0%}"
        )


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, 40, ("healthy", "waves", "models"))
    if arguments.mode == "healthy":
        report_healthy(run_seeds(run_healthy, arguments))
    else:
        report_velocities(
            run_seeds(run_waves if arguments.mode == "waves" else run_models, arguments)
        )

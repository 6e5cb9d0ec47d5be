"""How long the return planner keeps a tick, and for how many ticks the vehicle waits for it."""

import itertools
import time

import numpy as np

from vehicle import load_vehicle
from vehicle.safety.free_space import KnownWater
from vehicle.safety.limits import Limits
from vehicle.safety.path_history import PathHistory
from vehicle.safety.recovery import PLANNING_STEPS_PER_TICK
from vehicle.safety.return_planner import ReturnPlanner


def build_survey(lane_count, lane_length, spacing, rng):
    ends = [(0, lane_length), (lane_length, 0)]
    corners = [(north, lane * spacing) for lane in range(lane_count) for north in ends[lane % 2]]
    history = PathHistory()
    for start, end in itertools.pairwise(np.array(corners, float)):
        for point in np.linspace(start, end, int(4 * np.linalg.norm(end - start))):
            history.record(*(point + rng.normal(0, 0.02, 2)), 3.0)
    return history


def main():
    rng, spec = np.random.default_rng(0), load_vehicle("bluerov2")
    square = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * 0.2
    print("path m  seabed  tether  route m  ticks  longest tick ms")
    for lane_count, lane_length, spacing in (9, 10, 1.5), (41, 100, 1.5), (41, 500, 4.0):
        history = build_survey(lane_count, lane_length, spacing, rng)
        gaps = spacing * (rng.integers(0, lane_count, 200) + 0.5)
        piles = np.column_stack([rng.uniform(5, lane_length - 5, 200), gaps])[: 200 * (spacing > 2)]
        for is_stated, is_tethered in itertools.product((False, True), repeat=2):
            seabed = (lambda north, _: np.full(np.shape(north), 8.0)) if is_stated else None
            water = KnownWater(seabed, [square + pile for pile in piles], [0.0] * len(piles))
            limits = Limits.model_validate({"tether": {"length": 1e5} if is_tethered else None})
            planning = ReturnPlanner(spec, limits, water, False).plan_route(history.points)
            durations, route = [], None
            while route is None:
                start_time = time.thread_time()
                try:
                    for _ in range(PLANNING_STEPS_PER_TICK):
                        next(planning)
                except StopIteration as stop:
                    route = stop.value
                durations.append(time.thread_time() - start_time)
            print(
                f"{history.length:6.0f}  {is_stated!s:6}  {is_tethered!s:6}  {route.length:7.0f}  "
                f"{len(durations):5}  {1e3 * max(durations):15.1f}"
            )


if __name__ == "__main__":
    main()

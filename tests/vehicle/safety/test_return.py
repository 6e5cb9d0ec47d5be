import math
import subprocess
import sys

import numpy as np
import pytest
import shapely

from mission import Scenario, check_scenario, run_scenario
from vehicle import load_vehicle
from vehicle.safety.free_space import KnownWater
from vehicle.safety.limits import Limits
from vehicle.safety.return_planner import ReturnPlanner, finish_planning

SPEC = load_vehicle("bluerov2")
SQUARE = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
WALL = {"wall": {"path": [[-6, 3], [4, 3]]}}
ROUND_THE_WALL = [{"path": [[7, 0], [7, 8], [0, 8]]}]


def build_scenario(mission, **sections):
    settings = {"vehicle": "bluerov2", "skill": "pid", "start": {"depth": 3}, "mission": mission}
    return Scenario.model_validate(settings | sections)


def get_flat_bottom(north, _):
    return np.full(np.shape(north), 8.0)


def draw_site(seed):
    """Return square piles, and a random walk that keeps 1.2 m from them."""
    rng = np.random.default_rng(seed)
    centres = [c for c in rng.uniform(-15, 15, (12, 2)) if np.linalg.norm(c) > 4]
    piles = [SQUARE * rng.uniform(0.1, 1.5, 2) + centre for centre in centres]
    solids, corners = shapely.union_all([shapely.Polygon(pile) for pile in piles]), [np.zeros(2)]
    while len(corners) < 10:
        corner = rng.uniform(-15, 15, 2)
        if solids.distance(shapely.LineString([corners[-1], corner])) > 1.2:
            corners.append(corner)
    points = shapely.get_coordinates(shapely.segmentize(shapely.LineString(corners), 0.5))
    return piles, solids, points


def compute_winding(points, centre):
    return np.ptp(np.unwrap(np.angle((points - centre) @ (1, 1j)))[[0, -1]])


@pytest.mark.parametrize("is_tethered", [False, True])
@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_route_clears_every_obstacle_and_leaves_a_tether_unwound(seed, is_stated, is_tethered):
    piles, solids, points = draw_site(seed)
    water = KnownWater(get_flat_bottom, piles, [0.0] * len(piles)) if is_stated else KnownWater()
    limits = Limits.model_validate({"tether": {"length": 99} if is_tethered else None})
    planner = ReturnPlanner(SPEC, limits, water, has_overhead=False)
    route = finish_planning(planner.plan_route([(*point, 3.0) for point in points]))
    waypoints = np.array(route.waypoints)
    assert waypoints[[0, -1], :2] == pytest.approx(points[[-1, 0]], abs=1e-5)
    assert waypoints[:, 2] == pytest.approx(3)
    line = shapely.LineString(waypoints[:, :2])
    assert solids.distance(line) > SPEC.hull.reach + 0.25
    assert route.length <= shapely.LineString(points).length
    if is_tethered:
        dense = shapely.get_coordinates(shapely.segmentize(line, 0.2))
        for centre in (pile.mean(axis=0) for pile in piles):
            assert compute_winding(dense, centre) == pytest.approx(compute_winding(points, centre))
    elif is_stated:
        assert route.length < np.linalg.norm(points[-1]) + 5


@pytest.mark.parametrize("seabed", [{"depth": 5}, {}])
def test_a_battery_return_goes_round_a_wall(seabed):
    faults = [{"battery": {"at": 65, "level": 0.19}}]
    world = seabed | {"obstacles": [WALL]}
    scenario = build_scenario([*ROUND_THE_WALL, {"hold": 60}], world=world, faults=faults)
    summary = run_scenario(scenario)
    assert (summary.reason, summary.collisions) == ("battery", 0)
    assert np.hypot(*summary.final[:2]) < 0.8 and summary.final.depth < 0.4


def test_return_home_goes_round_a_stated_wall_as_check_expects():
    scenario = build_scenario([*ROUND_THE_WALL, "return_home"], world={"obstacles": [WALL]})
    review, summary = check_scenario(scenario), run_scenario(scenario)
    assert not review.findings and summary.as_expected and not summary.safety_events
    assert summary.distance == pytest.approx(review.likely.route.length, abs=2)


@pytest.mark.parametrize("overhead", [None, "return"])
def test_a_return_over_a_rising_reef_keeps_a_safe_altitude(overhead):
    ticks, faults = [], [{"battery": {"at": 50, "level": 0.15}}]
    scenario = build_scenario(
        [{"goto": {"north": 14, "east": 0, "altitude": 1.5}}, {"hold": 60}],
        world={"depth": 4.5, "slope": {"north": 0.4}},
        failsafes={"overhead": overhead},
        faults=faults,
    )
    summary = run_scenario(scenario, observers=[ticks.append])
    assert min(tick.truth.altitude for tick in ticks if tick.state.time > 50) > 1.15
    assert np.hypot(*summary.final[:2]) < 0.8


@pytest.mark.parametrize(("spacing", "outcome"), [(1, "success"), (2.6, "aborted")])
def test_check_predicts_whether_a_tethered_survey_has_the_charge_to_return(spacing, outcome):
    spec = SPEC.model_copy(update={"battery": SPEC.battery.model_copy(update={"capacity": 17})})
    area = [[1, 0], [11, 0], [11, 8 * spacing**0.7], [1, 8 * spacing**0.7]]
    mission = [{"lawnmower": {"area": area, "spacing": spacing}}, "return_home"]
    scenario = build_scenario(mission, vehicle=spec, limits={"tether": {"length": 50}})
    assert check_scenario(scenario).passed == (outcome == "success")
    assert run_scenario(scenario).outcome == outcome


def test_a_tether_starts_at_the_launch_point_unless_its_anchor_is_stated():
    def check_tether(**anchor):
        limits = {"tether": {"length": 25, **anchor}}
        scenario = build_scenario([{"goto": [20, 0]}], start={"north": -15}, limits=limits)
        return check_scenario(Scenario.model_validate(scenario.written())).passed

    assert not check_tether() and check_tether(anchor={"north": 0, "east": 0})


def test_a_surface_step_under_ice_is_refused_and_does_not_rise():
    ticks = []
    scenario = build_scenario([{"goto": [6, 0]}, "surface"], failsafes={"overhead": "return"})
    assert [error.subject for error in check_scenario(scenario).errors] == ["overhead"]
    assert run_scenario(scenario, observers=[ticks.append]).outcome == "failure"
    assert all(tick.truth.position[2] > 2.5 for tick in ticks if tick.truth.position[0] > 1)


def test_the_planner_loads_no_compiler():
    code = "import sys, vehicle.safety.return_planner; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_return_and_an_ascent_import_and_compile_nothing_once_armed():
    world = {"depth": 5, "obstacles": [WALL]}
    faults = [{"battery": {"at": 65, "level": 0.19}}, {"depth_stale": {"at": 75}}]
    scenario = build_scenario([*ROUND_THE_WALL, {"hold": 60}], world=world, faults=faults)
    code = f"""
import sys
from numba.core.dispatcher import Dispatcher
from mission import Scenario, run_scenario
loads, compile_function = [], Dispatcher.compile
Dispatcher.compile = lambda *arguments: loads.append(None) or compile_function(*arguments)
counts = set()
observers = [lambda _: counts.add((len(sys.modules), len(loads)))]
summary = run_scenario(Scenario.model_validate({scenario.written()!r}), observers=observers)
print(len(counts), *(event.action for event in summary.safety_events if event.action != "wait"))
"""
    output = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    assert output.startswith(b"1 return") and b"ascend" in output


def test_a_return_turns_the_other_way_when_max_turns_blocks_the_shorter_turn(dive):
    # Heading east is 0.25 turns. The way home needs 0.6 by starboard, or -0.4 by port.
    sections = {
        "world": {"depth": 6},
        "limits": {"tether": {"length": 30, "max_turns": 0.45}},
        "faults": [{"battery": {"at": 32, "level": 0.15}}],
    }
    flight = dive("bluerov2", [(6, 0, 2), (6, 30, 2)], **sections).fly()
    headings = np.unwrap([tick.truth.attitude[2] for tick in flight.ticks]) / math.tau
    assert headings.max() < 0.47 and headings.min() < -0.3
    assert flight.surfaced and math.hypot(*flight.track[-1, :2]) < 1

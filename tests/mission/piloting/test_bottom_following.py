import pytest
from pytest import approx

import physics.scene.simulated
from mission.preview.review import review
from physics.scene.world import World

BANK = {"spacing": 2, "depths": [[7, 7], [7, 7], [5, 5], [5, 5]]}
STEP = {"spacing": 0.5, "north": -2, "east": -2, "depths": [[6] * 3] * 11 + [[4] * 3] * 17}


def goto(north, **level):
    return {"goto": {"north": north, "east": 0, **level}}


@pytest.mark.parametrize(
    ("vehicle", "bearings", "grid", "altitude"),
    [("kelpie", (), BANK, 1.5), ("bluerov2", (-20, 0, 20), STEP, 1), ("nessie", (), STEP, 1)],
)
def test_a_stated_bank_is_climbed_and_descended_without_contact(
    build_scenario, run_dive, vehicle, bearings, grid, altitude
):
    start = {"depth": grid["depths"][0][0] - altitude}
    mission = [goto(7, altitude=altitude), goto(0)]
    scenario = build_scenario(vehicle, mission, bearings, world={"grid": grid}, start=start)
    summary, _ = run_dive(scenario)
    assert review(scenario).passed
    assert (summary.outcome, summary.collisions) == ("success", 0)
    assert not [event for event in summary.safety_events if event.action != "warn"]
    assert summary.min_altitude > altitude - 0.3


def test_an_altitude_is_not_reached_before_the_drop_under_it_is_believed(build_scenario, run_dive):
    start = {"north": 6, "depth": 2, "heading": 180}
    mission = [goto(1.7, altitude=2)]
    summary, _ = run_dive(build_scenario("bluerov2", mission, world={"grid": STEP}, start=start))
    assert summary.outcome == "success"
    assert summary.final.depth == approx(4, abs=0.15)


def replace_simulated_world(monkeypatch, world):
    """Simulate `world`, while guidance still reads the scenario's."""
    simulated = physics.scene.simulated.SimulatedVehicle

    def build_vehicle(spec, _, *arguments, **options):
        return simulated(spec, World.model_validate(world), *arguments, **options)

    monkeypatch.setattr(physics.scene.simulated, "SimulatedVehicle", build_vehicle)


@pytest.mark.parametrize(
    ("vehicle", "bearings", "grid", "depth"),
    [("kelpie", (), BANK, 5.5), ("bluerov2_heavy", (0,), STEP, 4.5)],
)
def test_an_unstated_bank_is_climbed_by_its_slope_or_its_echoes(
    build_scenario, run_dive, monkeypatch, vehicle, bearings, grid, depth
):
    replace_simulated_world(monkeypatch, {"grid": grid})
    scenario = build_scenario(vehicle, [goto(7, altitude=1.5)], bearings, start={"depth": depth})
    summary, _ = run_dive(scenario)
    assert (summary.outcome, summary.collisions) == ("success", 0)


def test_a_tide_does_not_change_the_altitude_over_a_stated_seabed(
    build_scenario, run_dive, monkeypatch
):
    replace_simulated_world(monkeypatch, {"depth": 7, "slope": {"north": -0.1}})
    world = {"depth": 5.5, "slope": {"north": -0.1}}
    scenario = build_scenario("kelpie", [goto(5, altitude=1)], world=world, start={"depth": 5.3})
    _, track = run_dive(scenario)
    assert 7 - 0.1 * track[60:, 0] - track[60:, 2] == approx(1, abs=0.2)


@pytest.mark.parametrize(("depth", "succeeds"), [(3.4, True), (3.8, False), (5, False)])
def test_a_leg_at_a_depth_passes_a_step_just_when_check_does(
    build_scenario, run_dive, depth, succeeds
):
    world, start = {"grid": STEP}, {"depth": depth}
    scenario = build_scenario("kelpie", [goto(5)], world=world, start=start)
    summary, _ = run_dive(scenario)
    assert (review(scenario).passed, summary.outcome == "success") == (succeeds, succeeds)
    assert summary.collisions == 0
    assert succeeds or "seabed is in the way" in summary.reason


def test_check_refuses_a_dive_whose_bow_would_meet_a_ledge(build_scenario):
    start = {"north": 2.8, "depth": 2}
    scenario = build_scenario("nessie", [{"dive": 5}], world={"grid": STEP}, start=start)
    assert ["brings its hull" in error.text for error in review(scenario).errors] == [True]

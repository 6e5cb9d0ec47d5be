import numpy as np
import pytest
import shapely
from pytest import approx


def off_by(headings, wanted):
    return np.abs((headings - wanted + 180) % 360 - 180)


def test_goto_keeps_its_line_in_a_cross_current_and_arrives_slowly(fly):
    dive = fly("""
        world: {depth: 10, current: {east: 0.1}}
        mission: [{goto: {north: 10, east: 0, speed: 0.3}}]
    """)
    speeds = [tick.truth.velocity[0] for tick in dive.ticks]
    assert np.abs(dive.track()[100:, 1]).max() < 0.08
    assert np.median(speeds) == approx(0.3, abs=0.02)
    assert speeds[-1] < 0.12
    assert dive.summary.final[:3] == approx((10, 0, 2), abs=0.35)


def test_heading_can_be_independent_of_travel(fly):
    dive = fly("mission: [{turn: 045}, {goto: {north: 0, east: 3, heading: 045}}]")
    # 3° of tolerance at the start, the Munk moment of the crab, and the bias of the compass.
    assert off_by(dive.track("goto")[:, 3], 45).max() < 7
    assert dive.track()[-1, :2] == approx((0, 3), abs=0.21)


def test_a_glide_changes_depth_evenly(fly):
    dive = fly("mission: [{goto: {north: 10, east: 0, depth: 4, glide: true}}]")
    north, _, depth, _ = dive.track().T
    assert np.abs(depth - (2 + 0.2 * north)).max() < 0.2


def test_dive_keeps_to_its_speed(fly):
    dive = fly("mission: [{dive: {altitude: 7, speed: 0.05}}]")
    assert max(tick.reference[2] for tick in dive.ticks) < 0.055
    assert dive.summary.final.depth == approx(3, abs=0.12)


def test_a_turn_by_an_angle_goes_the_long_way_if_told_to(fly):
    dive = fly("mission: [{turn: {by: -270}}]")
    assert np.unwrap(dive.track()[:, 3], period=360)[-1] == approx(-270, abs=5)


def test_hold_counts_from_arrival_and_keeps_station_in_a_current(fly):
    dive = fly("""
        world: {depth: 10, current: {north: -0.1, east: 0.1}}
        mission: [{hold: {north: 2, east: 0, heading: 90, seconds: 30}}]
    """)
    held = dive.track()[-300:]
    assert np.hypot(held[:, 0] - 2, held[:, 1]).max() < 0.25
    assert dive.summary.duration > 36


def test_velocity_sends_its_reference_for_exactly_its_time(fly):
    dive = fly("mission: [{velocity: {surge: -0.3, yaw_rate: 5, seconds: 10}}, {hold: 8}]")
    requested = np.array([tick.requested for tick in dive.during("velocity")])
    assert len(requested) == 100
    assert requested[:, [0, 1, 2, 5]] == approx(np.tile([-0.3, 0, 0, np.radians(5)], (100, 1)))
    assert dive.track()[-1, :2] == approx(dive.scenario.route.track()[-1][:2], abs=0.5)
    assert np.abs(dive.ticks[-1].truth.velocity[:2]).max() < 0.05


def test_a_dense_path_is_flown_without_stopping(fly):
    waypoints = [[round(0.02 * point, 2), 0] for point in range(1, 501)]
    dive = fly(f"mission: [{{path: {waypoints}}}]")
    assert dive.summary.duration < 33
    assert dive.track()[:, 0].max() < 10.1


def test_waypoints_override_their_path(fly):
    dive = fly("""
        mission:
          - path: {depth: 3, waypoints: [[2, 0, 1], {north: 4, east: 0, hold: 10}]}
    """)
    north, _, depth, _ = dive.track().T
    assert depth[np.abs(north - 2) < 0.2].min() == approx(1, abs=0.11)
    assert depth[-100:] == approx(3, abs=0.11)


@pytest.mark.parametrize("skill", ["pid", "learned"])
def test_a_survey_covers_its_area_on_its_lines_in_a_cross_current(fly, skill):
    dive = fly(f"""
        skill: {skill}
        world: {{depth: 10, current: {{east: 0.1}}}}
        mission: [{{lawnmower: {{area: [[0, 0], [8, 0], [8, 3], [0, 3]], spacing: 1}}}}]
    """)
    swath = shapely.LineString(dive.track()[:, :2]).buffer(0.6)
    assert shapely.box(0, 0, 8, 3).difference(swath).area < 0.02 * 24
    assert dive.summary.cross_track_rms < 0.15
    assert dive.summary.duration == approx(dive.scenario.route.seconds, rel=0.15)


def test_altitude_follows_a_slope(fly):
    dive = fly("""
        world: {depth: 4, slope: {north: 0.2}}
        mission: [{goto: {north: 15, east: 0, altitude: 2}}]
    """)
    assert [tick.truth.altitude for tick in dive.ticks[100:]] == approx(
        [2] * len(dive.ticks[100:]), abs=0.2
    )


def test_an_orbit_goes_right_round_facing_its_centre(fly):
    dive = fly("mission: [{orbit: {north: 2, east: 0, radius: 2, direction: anticlockwise}}]")
    north, east, _, heading = dive.track().T
    to_centre = np.degrees(np.arctan2(-east, 2 - north))
    assert np.hypot(north - 2, east) == approx(2, abs=0.15)
    assert off_by(heading, to_centre).max() < 10
    assert np.unwrap(to_centre, period=360)[-1] == approx(-360, abs=10)


def test_a_yoyo_reaches_both_ends_of_its_band(fly):
    dive = fly("mission: [{yoyo: {north: 16, east: 0, top: 2, depth: 3, wavelength: 8}}]")
    north, _, depth, _ = dive.track().T
    assert np.interp([4, 8, 12, 15.7], north, depth) == approx([3, 2, 3, 2], abs=0.2)


def test_a_pop_up_takes_a_fix_and_goes_back_down(fly):
    dive = fly("mission: [{gps_fix: 5}]")
    assert dive.track()[:, 2].min() < 0.3
    assert min(tick.state.fix_age for tick in dive.ticks) < 1
    assert (dive.summary.outcome, dive.summary.final.depth) == ("success", approx(2, abs=0.15))


def test_a_pop_up_without_a_fix_fails(fly):
    dive = fly("{mission: [{gps_fix: {timeout: 5}}], faults: [{fix_loss: {at: 0}}]}")
    assert "no position fix" in dive.summary.reason


@pytest.mark.parametrize(("tether", "retraces"), [("{length: 30}", True), ("null", False)])
def test_a_tether_makes_the_way_home_pass_a_pile_on_the_side_of_the_way_out(fly, tether, retraces):
    dive = fly(f"""
        limits: {{tether: {tether}}}
        world: {{depth: 6, obstacles: [cylinder: {{north: 3, east: 1, radius: 0.05}}]}}
        mission: [{{path: [[4, 0], [4, 4]]}}, return_home]
    """)
    back = dive.track("return_home")
    assert (np.hypot(back[:, 0] - 4, back[:, 1]).min() < 1) == retraces
    assert back[-1, :2] == approx((0, 0), abs=0.25)


def test_positions_may_be_geographic(fly):
    # A ten-thousandth of a degree at 60° north is 11.14 m of latitude and 5.58 m of longitude.
    dive = fly("""
        origin: {lat: 60, lon: 10}
        mission: [{goto: {lat: 60.00002, lon: 9.99995}}]
    """)
    assert dive.track()[-1, :2] == approx((2.228, -2.79), abs=0.21)


@pytest.mark.parametrize(
    "text",
    [
        "{limits: {max_depth: 2.5}, mission: [{dive: 5}]}",
        "{limits: {fence: {radius: 3}}, mission: [{goto: [9, 0]}]}",
        "{world: {depth: 3}, mission: [{dive: 8}]}",
    ],
)
def test_a_step_that_cannot_finish_fails_and_the_vehicle_surfaces(fly, text):
    summary = fly(text).summary
    assert (summary.outcome, summary.collisions) == ("failure", 0)
    assert "no headway" in summary.reason
    assert summary.final.depth < 0.5

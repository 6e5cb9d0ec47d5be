import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from physics.model.dynamics import motion_of
from physics.scene.bullet import pybullet
from physics.scene.fleet import Fleet
from physics.scene.world import Slope, World
from vehicle import load_vehicle
from vehicle.spec import GRAVITY

NESSIE, HEAVY = load_vehicle("nessie"), load_vehicle("bluerov2_heavy")
BOTH = pytest.mark.parametrize("spec", [NESSIE, HEAVY], ids=lambda spec: spec.name)
TANK = World(depth=5, tank={"north": [-6, 6], "east": [-5, 5]})
GRID = {"north": -4, "east": -4, "spacing": 4, "depths": [[5, 6, 4], [7, 5, 6], [4, 8, 5]]}


def launch(spec, position, attitude=(0, 0, 0), velocity=None, world=None, count=1):
    fleet = Fleet(spec, count, world)
    fleet.place(slice(None), motion_of(np.array(position, float), attitude, velocity))
    return fleet


def push(fleet, wrench, seconds):
    """Hold a body wrench, and return the first vehicle's motion after each tick."""
    fleet.hulls["thrust"] = wrench
    rows = []
    for _ in range(round(seconds / fleet.period)):
        fleet.advance()
        rows.append(fleet.motion[0].copy())
    return np.array(rows)


@pytest.mark.parametrize(
    ("axis", "speeds"),
    [
        (0, [0.149, 0.277, 0.489, 0.556, 0.560]),
        (1, [0.053, 0.100, 0.182, 0.210, 0.212]),
        (2, [0.048, 0.090, 0.161, 0.183, 0.185]),
    ],
)
def test_nessie_reaches_the_speeds_of_its_own_simulator(axis, speeds):
    fleet = launch(NESSIE, (0, 0, 50))
    motion = push(fleet, 10 * np.eye(6)[axis], 20)
    assert motion[[9, 19, 49, 99, 199], 7 + axis] == pytest.approx(speeds, rel=0.05)


def skew(a):
    return np.array([[0, -a[2], a[1]], [a[2], 0, -a[0]], [-a[1], a[0], 0]])


def textbook_mass(spec):
    moment = spec.mass * skew(spec.centre_of_gravity)
    rigid = np.block([[spec.mass * np.eye(3), -moment], [moment, np.diag(spec.inertia)]])
    return rigid + np.diag(spec.added_mass)


def textbook_rate(_, state, spec, mass, tau, current):
    """Fossen's equations in matrix form, for the velocity through the water."""
    rotation, nu = state[3:12].reshape(3, 3), state[12:]
    linear, angular = skew(mass[:3] @ nu), skew(mass[3:] @ nu)
    coriolis = np.block([[np.zeros((3, 3)), -linear], [-linear, -angular]])
    drag = (np.array(spec.linear_drag) + spec.quadratic_drag * np.abs(nu)) * nu
    weight, lift = spec.mass * GRAVITY * rotation[2], -spec.buoyancy * rotation[2]
    righting = skew(spec.centre_of_gravity) @ weight + skew(spec.centre_of_buoyancy) @ lift
    forces = tau + np.concatenate([weight + lift, righting]) - coriolis @ nu - drag
    turning = rotation @ skew(nu[3:])
    return np.concatenate(
        [rotation @ nu[:3] + current, turning.ravel(), np.linalg.solve(mass, forces)]
    )


@BOTH
@pytest.mark.parametrize("world", [None, World(depth=200)], ids=["open water", "world"])
def test_coupled_motion_follows_separately_written_equations(spec, world):
    rng, current = np.random.default_rng(3), np.array([0.1, -0.05, 0.0])
    fleet = launch(spec, (0, 0, 100), world=world)
    fleet.hulls["current"] = current
    state = np.concatenate([[0, 0, 100], np.eye(3).ravel(), -current, np.zeros(3)])
    for _ in range(5):
        tau = rng.uniform(-1, 1, 6) * [30, 30, 30, 1, 3, 3]
        settings = (spec, textbook_mass(spec), tau, current)
        state = solve_ivp(textbook_rate, (0, 2), state, args=settings, rtol=1e-7, atol=1e-9).y[
            :, -1
        ]
        motion = push(fleet, tau, 2)[-1]
    rotation = state[3:12].reshape(3, 3)
    assert np.linalg.norm(motion[:3] - [0, 0, 100]) > 0.3
    assert motion[:3] == pytest.approx(state[:3], abs=1e-3)
    assert Rotation.from_quat(motion[3:7]).as_matrix() == pytest.approx(rotation, abs=2e-3)
    assert motion[7:10] == pytest.approx(state[12:15] + current @ rotation, abs=1e-3)


def energy(spec, motion):
    kinetic = 0.5 * np.einsum("ni,ij,nj->n", motion[:, 7:], textbook_mass(spec), motion[:, 7:])
    turned = Rotation.from_quat(motion[:, 3:7])
    weight_depth = motion[:, 2] + turned.apply(spec.centre_of_gravity)[:, 2]
    lift_depth = motion[:, 2] + turned.apply(spec.centre_of_buoyancy)[:, 2]
    return kinetic - spec.mass * GRAVITY * weight_depth + spec.buoyancy * lift_depth


@BOTH
def test_energy_never_grows_without_thrust(spec):
    tumbling = np.array([0.8, -0.5, 0.4, 2.0, -1.0, 1.5])
    motion = push(launch(spec, (0, 0, 50), (0.5, -0.4, 1), tumbling), np.zeros(6), 20)
    assert np.diff(energy(spec, motion)).max() < 0


@BOTH
def test_a_crash_gains_no_energy(spec):
    start = (6 - spec.hull.reach - 0.03, 0, 3)
    fleet = launch(spec, start, (0, 0, 0.4), np.array([1.0, 0, 0, 0, 0, 0]), TANK)
    before = energy(spec, fleet.motion.copy())
    energies = energy(spec, push(fleet, np.zeros(6), 4))
    assert fleet.collisions[0] >= 1
    assert energies.max() < before[0]


@BOTH
def test_a_floating_vehicle_settles_at_its_waterline(spec):
    motion = push(launch(spec, (0, 0, 0.3), (0.2, 0.1, 0), world=TANK), np.zeros(6), 150)
    waterline = spec.hull.height * (spec.mass * GRAVITY / spec.buoyancy - 0.5)
    assert motion[-50:, 2] == pytest.approx(waterline - spec.centre_of_buoyancy[2], abs=0.005)
    assert np.abs(motion[-50:, 9]).max() < 0.002


@BOTH
@pytest.mark.parametrize(("force", "slides"), [(4.0, False), (6.5, True)])
def test_friction_holds_a_grounded_vehicle_up_to_half_its_load(spec, force, slides):
    fleet = launch(spec, (0, 0, 5 - spec.hull.height / 2), world=World(depth=5))
    fleet.hulls["buoyancy"] = spec.mass * GRAVITY - 10
    push(fleet, np.zeros(6), 2)
    motion = push(fleet, force * np.eye(6)[0], 10)
    assert (motion[-1, 0] > 0.2) == slides
    assert slides or abs(motion[-1, 0]) < 0.02
    assert fleet.touching[0]
    assert fleet.collisions[0] == 1


def test_a_vehicle_pressed_to_a_wall_stays_out_of_it_and_reads_no_speed():
    fleet = launch(HEAVY, (4, 0, 2), world=TANK)
    fleet.hulls["buoyancy"] = HEAVY.mass * GRAVITY
    motion = push(fleet, 140 * np.eye(6)[0], 6)
    assert motion[:, 0].max() + HEAVY.hull.length / 2 < 6.04
    assert motion[-1, 0] + HEAVY.hull.length / 2 == pytest.approx(6, abs=0.005)
    assert abs(motion[-1, 7]) < 0.01


@BOTH
@pytest.mark.parametrize(
    "scenery",
    [
        {"depth": 5, "slope": {"north": 0.3, "east": -0.2}},
        {"grid": GRID},
        {"grid": GRID | {"north": 300}},
        {"depth": 5, "obstacles": [{"pipe": {"path": [[0, -5], [0, 5]], "radius": 0.05}}]},
        {
            "depth": 9,
            "obstacles": [{"box": {"north": 0, "east": 0, "length": 3, "width": 3, "top": 5}}],
        },
    ],
    ids=["slope", "grid", "beyond the grid", "pipe", "box"],
)
def test_nothing_falls_through_the_scenery(spec, scenery):
    fleet = launch(spec, (0, 0, 1), world=World(**scenery))
    fleet.hulls["buoyancy"] = spec.mass * GRAVITY - 150
    heights = []
    for _ in range(round(9 / fleet.period)):
        fleet.advance()
        heights.append(fleet.altitude(0))
    assert fleet.collisions[0] >= 1
    assert spec.hull.height / 2 - 0.07 < min(heights) < 0.6
    assert np.isfinite(heights).all()


@pytest.mark.parametrize(
    "bottom", [{"depth": 7, "slope": {"north": 0.1, "east": -0.2}}, {"grid": GRID}]
)
def test_rays_meet_the_bottom_where_the_world_says_it_is(bottom):
    world, places = World(**bottom), np.random.default_rng(0).uniform(-9, 9, (40, 2))
    fleet = Fleet(HEAVY, len(places), world)
    for n, place in enumerate(places):
        fleet.place(np.array([n]), motion_of(np.array([*place, 1.0]), (0.3, 0.2, 1.0)))
    assert fleet.altitudes() + 1 == pytest.approx(world.bottom_depth(*places.T), abs=1e-3)


def test_range_beams_see_walls_and_piles_on_the_right_side():
    obstacles = [
        {"cylinder": {"north": 0, "east": 4, "radius": 0.5}},
        {"wall": {"path": [[3.1, -2], [3.1, 2]]}},
    ]
    fleet = launch(
        NESSIE, (0, 0, 2), (0, 0, np.pi / 2), world=World(depth=5, obstacles=obstacles), count=2
    )
    ranges = dict(zip(NESSIE.sensors.ranges.bearings, fleet.ranges()[1], strict=True))
    assert ranges[0] == pytest.approx(3.5, abs=0.01)
    assert ranges[-90] == pytest.approx(3.0, abs=0.01)
    assert ranges[90] == ranges[180] == np.inf


@pytest.mark.parametrize(("pitch", "ahead"), [(-0.5, 3 / np.sin(0.5)), (-0.1, np.inf)])
def test_range_beams_see_the_bottom_when_the_bow_points_at_it(pitch, ahead):
    fleet = launch(NESSIE, (0, 0, 2), (0, pitch, 2.0), world=World(depth=5))
    assert fleet.ranges()[0, NESSIE.sensors.ranges.bearings.index(0)] == pytest.approx(ahead)


def test_the_current_follows_its_profile():
    profile = [{"depth": 0, "north": 0.4}, {"depth": 10, "north": 0.0, "east": 0.2}]
    fleet = launch(HEAVY, (0, 0, 5), world=World(current={"east": 0.05}, current_profile=profile))
    fleet.hulls["buoyancy"] = HEAVY.mass * GRAVITY
    motion = push(fleet, np.zeros(6), 40)
    assert (motion[-1, :2] - motion[-21, :2]) == pytest.approx([0.2, 0.15], abs=0.01)


def test_pybullet_carries_the_bodies_with_z_up():
    fleet = launch(HEAVY, (1, 2, 3), (0, 0, 0.5), world=TANK)
    motion = push(fleet, 20 * np.eye(6)[0], 2)[-1]
    fleet.sync_bodies()
    position, _ = pybullet.getBasePositionAndOrientation(fleet.ids[0], fleet.client)
    assert position == pytest.approx(motion[:3] * [1, -1, -1])


def test_vehicles_of_a_fleet_pass_through_one_another_and_move_as_they_would_alone():
    sloping = TANK.model_copy(update={"slope": Slope(north=0.1)})
    alone, crowd = (launch(NESSIE, (3, 0, 2), world=sloping, count=count) for count in (1, 20))
    wrench = np.array([40.0, 5, 3, 0, 0, 1])
    push(alone, wrench, 10)
    push(crowd, wrench, 10)
    assert crowd.collisions.tolist() == [alone.collisions[0]] * 20 != [0] * 20
    assert crowd.motion == pytest.approx(np.tile(alone.motion, (20, 1)), abs=1e-6)
    assert crowd.ranges() == pytest.approx(np.tile(alone.ranges(), (20, 1)), abs=1e-3)
    assert crowd.altitudes() == pytest.approx([alone.altitude(0)] * 20)


@pytest.mark.parametrize("world", [None, TANK], ids=["open water", "tank"])
def test_placing_moves_only_the_chosen_vehicles(world):
    fleet = launch(NESSIE, (0, 0, 2), world=world, count=3)
    push(fleet, 20 * np.eye(6)[0], 2)
    fleet.place(np.array([1]), motion_of(np.array([-3.0, 1, 4]), (0, 0, 2.0)))
    fleet.advance()
    assert fleet.motion[1, :3] == pytest.approx([-3, 1, 4], abs=1e-3)
    assert fleet.motion[0, 0] == pytest.approx(fleet.motion[2, 0])
    assert fleet.motion[0, 0] > 0.4


def test_a_fast_spin_is_not_clipped():
    fleet = launch(NESSIE, (0, 0, 50), velocity=np.array([0, 0, 0, 0, 0, 12.0]))
    fleet.hulls["quadratic_drag"] = 0
    motion = push(fleet, np.zeros(6), 0.2)[-1]
    assert Rotation.from_quat(motion[3:7]).magnitude() == pytest.approx(2.4, abs=0.1)


@BOTH
def test_closed_form_distances_equal_those_of_pybullet_rays(spec):
    tank = {"depth": 6, "slope": {"north": 0.2, "east": -0.1}, "tank": TANK.tank}
    distant_pile = {"cylinder": {"north": 0, "east": 50, "radius": 0.1}}  # forces ray casting
    rng = np.random.default_rng(0)
    positions, attitudes = rng.uniform([-5, -4, 0], [5, 4, 4], (16, 3)), rng.uniform(-1, 1, (16, 3))
    motions = np.array([motion_of(*pose) for pose in zip(positions, attitudes, strict=True)])
    fleets = [Fleet(spec, 16, World(**tank, obstacles=piles)) for piles in ([], [distant_pile])]
    for fleet in fleets:
        fleet.place(slice(None), motions)
    assert fleets[0].ranges() == pytest.approx(fleets[1].ranges(), abs=5e-3)
    assert fleets[0].altitudes() == pytest.approx(fleets[1].altitudes(), abs=1e-3)

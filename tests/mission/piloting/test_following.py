import pytest
from pytest import approx

from mission import run_scenario

TORPEDO = """
    name: torpedo
    control_period: 0.1
    hull: {shape: cylinder, length: 0.9, width: 0.2, height: 0.2}
    mass: 14
    buoyancy: 139
    centre_of_gravity: [0, 0, 0.02]
    inertia: [0.1, 0.9, 0.9]
    added_mass: [2, 18, 18, 0.02, 0.7, 0.7]
    linear_drag: [2, 4, 4, 0.1, 0.3, 0.3]
    quadratic_drag: [15, 80, 80, 0.1, 2, 2]
    axes: {surge: 0.6, heave: 0.2, yaw_rate: 30}
    rating: {depth: 30, speed: 1.5}
    battery: {capacity: 200, voltage: 14.8}
    thrusters:
      - {name: port, model: small, position: [-0.3, -0.15, 0], direction: [1, 0, 0]}
      - {name: starboard, model: small, position: [-0.3, 0.15, 0], direction: [1, 0, 0]}
      - {name: vertical, model: small, position: [0, 0, 0], direction: [0, 0, 1]}
    thruster_models:
      small: {lag: 0.1, table: [[-100, -15, 8], [0, 0, 0], [100, 18, 8]]}
"""


@pytest.mark.parametrize("heading", [90, 180])
def test_a_vehicle_without_sway_takes_a_heading_once_it_has_arrived(write_file, heading):
    write_file(TORPEDO, "torpedo.yaml")
    scenario = write_file(f"""
        vehicle: torpedo.yaml
        skill: pid
        start: {{depth: 2}}
        mission: [{{goto: {{north: 4, east: 0, heading: {heading}}}}}]
    """)
    summary = run_scenario(scenario)
    assert summary.outcome == "success"
    assert summary.final[:2] == approx((4, 0), abs=0.35)
    assert summary.final.heading == approx(heading, abs=10)

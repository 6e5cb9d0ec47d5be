import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from vehicle import InputError, load_vehicle
from vehicle.frames import attitude_of, down_in_body, quaternion_of, to_body, to_world
from vehicle.spec import shipped_vehicles
from vehicle.spec.loading import vehicle_path

T200 = load_vehicle("bluerov2").models[0]


@pytest.mark.parametrize("name", shipped_vehicles())
def test_shipped_vehicles_float_when_their_thrusters_stop(name):
    assert 0.5 < load_vehicle(name).net_buoyancy < 3


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("nessie", "direction: [0, 0, 1]", "direction: [1, 0, 0]", "no thruster reaches it"),
        ("bluerov2", "0.0025, -0.1105", "0.0025, 0.1105", "independently of"),
        ("bluerov2", "axes: {", "axes: {pitch_rate: 5, ", "pitch_rate is controlled"),
        ("nessie", "inertia: [0.675", "inertia: [0.1", "not positive definite"),
        ("nessie", "model: lateral_rear,", "model: lateral_rare,", "lateral_rare"),
        ("bluerov2", "[-85, -32.47", "[-85, 32.47", "reverse thrust is negative"),
        ("bluerov2", "    - [0, 1, -1, 0, 0, 0]\n", "", "one per thruster"),
        ("bluerov2", "mass: 11.2", "mas: 11.2", "Did you mean 'mass'"),
        ("bluerov2", "name: motor_2", "name: motor_1", "two thrusters are named 'motor_1'"),
        ("nessie", "direction: [0, 0, 1]", "direction: [0, 0, 1.0e-200]", "cannot be zero"),
        ("nessie", "quadratic_drag: [", "quadratic_drag: [1.0e+11, 1, 1, 1, 1, 1]  # ", "quickly"),
        ("bluerov2", "[-85, -32.47", "[-85%, -32.47", "each row is three plain numbers"),
        ("bluerov2", "0.0025, -0.1105", "2.5, -110.5", "give its position in m"),
        ("bluerov2", "format: 1", "format: 2", "format"),
    ],
)
def test_an_impossible_vehicle_is_refused_with_its_reason(write_file, name, old, new, cause):
    text = vehicle_path(name).read_text(encoding="utf-8")
    path = write_file(text.replace(old, new), "mine.yaml")
    with pytest.raises(InputError, match=cause) as refusal:
        load_vehicle(path)
    assert refusal.value.path == path
    assert refusal.value.line > 1


@given(st.randoms())
def test_a_thrusters_table_may_come_in_any_order(random):
    rows = random.sample(T200.table, len(T200.table))
    assert type(T200).model_validate(T200.model_dump() | {"table": rows}) == T200


def test_a_misspelt_vehicle_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'nessie'"):
        load_vehicle("nesie")


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_rotations_agree_with_scipys(roll, pitch, yaw):
    rotation, vector = Rotation.from_euler("ZYX", [yaw, pitch, roll]), (0.3, -1.0, 2.0)
    q = quaternion_of(roll, pitch, yaw)
    assert to_world(q, vector) == pytest.approx(rotation.apply(vector))
    assert to_body(q, vector) == pytest.approx(rotation.inv().apply(vector))
    assert attitude_of(q) == pytest.approx((roll, pitch, yaw), abs=1e-9)
    assert np.array(down_in_body(roll, pitch)) == pytest.approx(rotation.inv().apply([0, 0, 1]))

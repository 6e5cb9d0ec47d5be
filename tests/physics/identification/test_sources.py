import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mission import Scenario, run_scenario
from mission.report.export import export_log
from physics.identification import Columns, read_recording
from vehicle import InputError, load_vehicle
from vehicle.log.reader import DiveReader
from vehicle.log.writer import DiveLog
from vehicle.navigation.samples import SAMPLE_STATUS, SAMPLE_VALUES, SampleStatus
from vehicle.state import AXES

HEAVY = load_vehicle("bluerov2_heavy")


@pytest.fixture(scope="module")
def dive(record):
    return record(8)


def assert_same(recording, other, tolerance=1e-9):
    for name in ("depth", "velocity", "commands"):
        np.testing.assert_allclose(getattr(recording, name), getattr(other, name), atol=tolerance)
    np.testing.assert_allclose(np.sin(recording.attitude), np.sin(other.attitude), atol=tolerance)
    assert (recording.usable == other.usable).all()


def test_a_log_and_its_export_read_alike_and_hold_each_dvl_sample_once(tmp_path):
    steps = [{"dive": 1.5}, {"velocity": {"surge": 0.3, "yaw_rate": -20, "seconds": 4}}]
    scenario = Scenario.model_validate({"vehicle": HEAVY, "skill": "pid", "mission": steps})
    folder = run_scenario(scenario, tmp_path).folder
    recording = read_recording(folder, HEAVY)
    assert_same(recording, read_recording(export_log(folder), HEAVY), 1e-5)
    assert np.isfinite(recording.velocity[:, 0]).mean() == pytest.approx(0.25, abs=0.04)
    with pytest.raises(InputError, match="8 thrusters, but nessie has 6"):
        read_recording(folder, load_vehicle("nessie"))

    # A file that has been edited since the dive still gets the throttles that were flown.
    reordered = HEAVY.model_copy(update={"thrusters": HEAVY.thrusters[::-1]})
    assert read_recording(folder, reordered).commands == pytest.approx(recording.commands[:, ::-1])
    renamed = [t.model_copy(update={"name": f"{t.name}x"}) for t in reordered.thrusters]
    with pytest.raises(InputError, match="whose thrusters are not other's"):
        read_recording(folder, HEAVY.model_copy(update={"name": "other", "thrusters": renamed}))


def test_a_log_and_its_export_give_the_accepted_samples_and_never_the_estimate(tmp_path):
    steps = [{"velocity": {"surge": 0.3, "seconds": 4}}]
    scenario = Scenario.model_validate({"vehicle": HEAVY, "skill": "pid", "mission": steps})
    ticks = []
    directory = run_scenario(scenario, tmp_path / "dive", observers=[ticks.append]).folder
    with DiveLog(tmp_path / "changed.mcap", DiveReader(directory).header) as log:
        for tick in ticks:
            state = tick.state
            state.velocity, state.attitude = state.velocity + 0.1, state.attitude + 0.1
            outliers = state.samples.copy()
            outliers[:, SAMPLE_VALUES:] += 5
            outliers[:, SAMPLE_STATUS] = SampleStatus.OUTLIER
            state.samples = np.vstack([state.samples, outliers])
            log(tick)

    expected = read_recording(directory, HEAVY)
    assert_same(expected, read_recording(tmp_path / "changed.mcap", HEAVY))
    assert_same(expected, read_recording(export_log(tmp_path / "changed.mcap"), HEAVY), 1e-5)


def test_a_mapping_brings_other_frames_and_units_home(dive, write_csv):
    attitude = np.column_stack([dive[name] for name in ("roll", "pitch", "heading")])
    x, y, z, w = Rotation.from_euler("xyz", attitude, degrees=True).as_quat().T
    theirs = {
        "Stamp (ms)": dive["time"] * 1000,
        "z": -dive["depth"],
        "qx": x,
        "qy": -y,
        "qz": -z,
        "qw": w,
    }
    theirs |= {"u": dive["surge"], "v": -dive["sway"], "w": -dive["heave"]}
    theirs |= {"p": np.radians(dive["roll_rate"]), "q": -np.radians(dive["pitch_rate"])}
    theirs |= {"r": -np.radians(dive["yaw_rate"])}
    theirs |= {f"pwm{n}": 1500 - 400 * dive[f"command_motor_{n}"] for n in range(1, 9)}
    columns = Columns(
        angles="radians",
        time={"column": "Stamp (ms)", "scale": 0.001},
        depth="-z",
        quaternion=["qx", "-qy", "-qz", "qw"],
        **dict(zip(AXES, ["u", "-v", "-w", "p", "-q", "-r"], strict=True)),
        commands=[f"-pwm{n}" for n in range(1, 9)],
        neutral=1500,
        span=400,
    )
    mapped = read_recording(write_csv(theirs, "theirs.csv"), HEAVY, columns)
    assert_same(mapped, read_recording(write_csv(dive), HEAVY))


def upside_down(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *rows[::-1]])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "Tank trial, time 10:30\n\n" + text.replace("\n", "\n\n") + ",,,\n",
        lambda text: text.replace(",", ", "),
        upside_down,
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(dive, write_csv, saved):
    file = write_csv(dive)
    clean = read_recording(file, HEAVY)
    file.write_bytes(saved(file.read_text()).encode())
    assert_same(read_recording(file, HEAVY), clean)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("yaw_rate", lambda values: -values, "times the rate that yaw_rate gives"),
        ("yaw_rate", np.radians, "times the rate that yaw_rate gives"),
        ("depth", lambda values: 40 - values, "depth changes at -"),
        ("time", lambda values: values * 1000, "is time in seconds"),
        ("time", lambda values: values % 5, r"csv:102: time goes back"),
        ("command_motor_2", lambda values: 1500 + 400 * values, r"csv:2: .*`neutral` and `span`"),
        ("sway", lambda values: [*values[:5], "fast", *values[6:]], r"csv:7: sway is 'fast'"),
        (
            "sway",
            lambda values: [*values[:5], '"1,500"', *values[6:]],
            r"csv:7: .*one decimal mark",
        ),
    ],
)
def test_a_mistake_in_the_data_is_named(dive, write_csv, column, change, message):
    with pytest.raises(InputError, match=message):
        read_recording(write_csv(dive | {column: change(dive[column])}), HEAVY)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (Columns(surge="surge_speed"), "Did you mean 'surge'"),
        (Columns(time="t"), "no row of headings has the column 't'"),
        (Columns(commands=["command_motor_1"]), "1 commands, but bluerov2_heavy has 8"),
    ],
)
def test_a_mistake_in_the_mapping_is_named(dive, write_csv, columns, message):
    with pytest.raises(InputError, match=message):
        read_recording(write_csv(dive), HEAVY, columns)

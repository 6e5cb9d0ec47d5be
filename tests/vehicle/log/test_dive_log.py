import json
import math
import os
import resource
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from scipy.spatial.transform import Rotation

from vehicle import VehicleState, load_vehicle
from vehicle.errors import InputError
from vehicle.interfaces import Event, Tick
from vehicle.log import writer
from vehicle.log.header import Header
from vehicle.log.measured import SampleHold
from vehicle.log.reader import DiveReader, read_dive
from vehicle.log.writer import DiveLog
from vehicle.navigation.estimate import HEALTH, RANGES, Estimate
from vehicle.navigation.samples import (
    SAMPLE_SENSOR,
    SAMPLE_STATUS,
    SAMPLE_TIME,
    SAMPLE_VALUES,
    SAMPLE_WIDTH,
    VALUE_NAMES,
    SampleStatus,
    Sensor,
    SensorHealth,
)
from vehicle.state import Detection, Truth

NESSIE = load_vehicle("nessie")


def header(**changes):
    return Header(**{"name": "Test", "simulated": True, "vehicle": NESSIE} | changes)


def tick_at(number, events=(), simulated=True):
    draw = np.random.default_rng(number).uniform
    state = VehicleState(
        number / 10,
        *(draw(-1, 1, size) for size in (3, 3, 6, 6)),
        velocity_age=draw(),
        depth_age=draw(),
        attitude_age=draw(),
        link_age=draw(),
        position_uncertainty=draw(),
        altitude=None if number % 3 else draw(),
        altitude_age=draw(),
        ranges=np.r_[draw(size=9), np.inf],
        ranges_age=draw(),
        detections=() if number % 50 else (Detection("pipe", (1, 2, 3), 0.5),),
        battery=draw(),
        fix_age=draw(),
        leak=number % 2 == 1,
    )
    motion = (draw(-1, 1, size) for size in (3, 3, 6))
    truth = Truth(*motion, draw(), draw(size=6), draw(), number) if simulated else None
    requested, reference, commands = draw(-1, 1, (3, 6))
    node = f"step {number // 100}"
    return Tick(state, truth, requested, reference, commands, "skill", node, events, None, draw())


def logged(path, ticks, **changes):
    with DiveLog(path, header(**changes)) as log:
        for tick in ticks:
            log(tick)
        log.conclude({"outcome": "success"})
    return path


def messages(path, topic=None):
    with path.open("rb") as file:
        found = make_reader(file, validate_crcs=True).iter_messages(topic and [topic])
        return [(schema, channel, json.loads(message.data)) for schema, channel, message in found]


def test_every_field_comes_back_on_its_own_tick(tmp_path):
    leak = Event(70.0, "safety", "leak", "surface", np.float64(1), 0.5, 'wet "bow"\n')
    ticks = [tick_at(n, (leak,) if n == 700 else ()) for n in range(1200)]
    ticks[5].shadow, ticks[6].state.takeover = np.full(6, 0.25), "sticks"
    row = np.random.default_rng(0).normal(size=RANGES)
    row[HEALTH:] = np.arange(len(Sensor)) % len(SensorHealth)
    ticks[7].state.estimate = Estimate(row)
    before = time.time()
    facts = {"seed": 7, "skill_digest": "ab", "autopilot_parameters": {"FS_PILOT_TIMEOUT": 0.5}}
    dive = read_dive(logged(tmp_path / "dive.mcap", ticks, **facts).parent)

    assert dive.header.model_dump(include=set(facts)) == facts
    assert dive.header.vehicle == NESSIE
    assert dive.events == [leak]
    assert dive.summary["outcome"] == "success"
    utc = dive.state.pop("utc")
    assert before <= utc[0] <= time.time() and utc[-1] - utc[0] == pytest.approx(119.9)
    assert dive.control.pop("shadow")[4:6, 0] == pytest.approx([np.nan, 0.25], nan_ok=True)
    for name in "health", "current", "net_buoyancy", "velocity_std":
        column = dive.state.pop(name)
        assert column[7] == pytest.approx(getattr(ticks[7].state.estimate, name), abs=1e-6)
        assert np.isnan(np.delete(column, 7, axis=0)).all()
    sources = [tick.state for tick in ticks], [tick.truth for tick in ticks], ticks
    for columns, source in zip([dive.state, dive.truth, dive.control], sources, strict=True):
        assert columns.pop("time") == pytest.approx(np.arange(1200) / 10)
        for name, column in columns.items():
            given = [getattr(item, name) for item in source]
            if column.dtype == object:
                assert list(column) == [text or "" for text in given]
            else:
                np.testing.assert_allclose(column, np.array(given, float), atol=5e-7, err_msg=name)


def generate_samples(tick_index):
    """Return a random number of rows, of any sensor and status."""
    rng = np.random.default_rng(tick_index)
    rows = np.full((rng.integers(6), SAMPLE_WIDTH), np.nan)
    for row in rows:
        sensor = Sensor(rng.integers(len(Sensor)))
        row[SAMPLE_SENSOR], row[SAMPLE_STATUS] = sensor, rng.integers(len(SampleStatus))
        row[SAMPLE_TIME] = tick_index / 10 - rng.uniform()
        row[SAMPLE_VALUES:][: len(VALUE_NAMES[sensor])] = rng.normal(size=len(VALUE_NAMES[sensor]))
        if sensor is Sensor.RANGES:
            row[-2:] = np.inf, np.nan
    return rows


def build_ticks_with_samples(tick_count):
    ticks = list(map(tick_at, range(tick_count)))
    for index, tick in enumerate(ticks):
        tick.state.samples = generate_samples(index)
    return ticks


def test_every_sample_is_read_back_with_its_status_and_tick(tmp_path):
    ticks = build_ticks_with_samples(1200)
    path = logged(tmp_path / "dive.mcap", ticks)
    dive = read_dive(path)
    rows = np.concatenate([tick.state.samples for tick in ticks])
    received = np.array([tick.state.time for tick in ticks for _ in tick.state.samples])

    for sensor in Sensor:
        selected = rows[:, SAMPLE_SENSOR] == sensor
        expected = {"time": rows[:, SAMPLE_TIME], "received": received}
        expected["status"] = rows[:, SAMPLE_STATUS]
        expected |= zip(VALUE_NAMES[sensor], rows[:, SAMPLE_VALUES:].T, strict=False)
        columns = dive.samples[sensor.name.lower()]
        assert columns.keys() == expected.keys()
        for name, column in columns.items():
            np.testing.assert_allclose(column, expected[name][selected], atol=5e-7, err_msg=name)
    for schema, _, message in messages(path, "/samples/accelerometer"):
        assert fits(message, json.loads(schema.data))


def test_the_held_samples_skip_rejections_and_continue_across_parts(tmp_path):
    ticks = build_ticks_with_samples(1200)
    hold = SampleHold()
    parts = [hold.compute_columns(part) for part in DiveReader(logged(tmp_path / "a.mcap", ticks))]
    expected, latest = [], np.full(SAMPLE_WIDTH, np.nan)
    for tick in ticks:
        for row in tick.state.samples:
            if (
                row[SAMPLE_SENSOR] == Sensor.VELOCITY
                and row[SAMPLE_STATUS] <= SampleStatus.ACCEPTED
            ):
                latest = row
        expected.append([latest[SAMPLE_VALUES], tick.state.time - latest[SAMPLE_TIME]])

    held = [np.column_stack([part["velocity"][:, 0], part["velocity_age"]]) for part in parts]
    assert len(parts) > 1
    np.testing.assert_allclose(np.vstack(held), expected, atol=1e-6)


def fits(value, schema):
    """Validate by the part of JSON Schema that Foxglove accepts, which has no null."""
    if schema["type"] == "object":
        return all(fits(item, schema["properties"][name]) for name, item in value.items())
    if schema["type"] == "array":
        sized = schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", math.inf)
        return sized and all(fits(item, schema["items"]) for item in value)
    kinds = {"number": (int, float), "integer": (int,), "string": (str,), "boolean": (bool,)}
    return type(value) in kinds[schema["type"]]


def test_the_mcap_library_reads_json_that_fits_each_schema(tmp_path):
    ticks = [tick_at(n, (Event(n / 10, "safety", "dvl", "warn", math.inf),)) for n in range(600)]
    ticks[1].state.velocity_age = math.inf
    path = logged(tmp_path / "dive.mcap", ticks, origin=(55.9, -3.3))
    found = messages(path)

    assert {channel.topic: schema.name for schema, channel, _ in found} == {
        "/state": "divetree.State",
        "/control": "divetree.Control",
        "/truth": "divetree.Truth",
        "/events": "divetree.Event",
        "/detections": "divetree.Detection",
        "/pose": "foxglove.PoseInFrame",
        "/truth/pose": "foxglove.PoseInFrame",
        "/tf": "foxglove.FrameTransform",
        "/location": "foxglove.LocationFix",
    }
    for schema, channel, message in found:
        assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
        assert fits(message, json.loads(schema.data))
    with path.open("rb") as file:
        reader = make_reader(file)
        assert reader.get_summary().statistics.message_count == len(found)
        assert [item.name for item in reader.iter_attachments()] == ["header.json", "summary.json"]
        assert next(reader.iter_metadata()).metadata["vehicle"] == "nessie"


def test_foxglove_sees_the_vehicle_east_north_up(tmp_path):
    tick = tick_at(0)
    tick.state.position[:] = 1000, 20, 3
    tick.state.attitude[:] = np.radians([10, 30, 90])  # starboard down, bow up, heading east
    path = logged(tmp_path / "dive.mcap", [tick], origin=(0, 0))

    [(_, _, pose)], [(_, _, fix)] = messages(path, "/pose"), messages(path, "/location")
    assert pose["pose"]["position"] == {"x": 20, "y": 1000, "z": -3}
    turn = Rotation.from_quat(list(pose["pose"]["orientation"].values()))
    assert turn.apply([1, 0, 0]) == pytest.approx([math.sqrt(0.75), 0, 0.5], abs=1e-5)
    _, north, up = turn.apply([0, 1, 0])
    assert north > 0.9 and up > 0.1
    # A degree at the equator is 110,574 m of latitude and 111,319 m of longitude.
    expected = pytest.approx([1000 / 110_574, 20 / 111_319, -3], rel=1e-4)
    assert [fix["latitude"], fix["longitude"], fix["altitude"]] == expected


def test_a_frame_aligned_with_the_launch_heading_is_turned_back():
    ahead = header(origin=(0, 0), north_bearing=90).geographic(np.array([[1113.19, 0, 0]]))
    assert ahead[0] == pytest.approx([0, 0.01, 0], abs=1e-6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(st.characters()), st.lists(st.floats(), min_size=6, max_size=6))
def test_any_text_and_any_number_can_be_logged(tmp_path_factory, text, numbers):
    tick = tick_at(0, (Event(0.0, "operator", "operator", "note", detail=text),))
    tick.node, tick.requested = text, np.array(numbers)
    tick.state.position[:], tick.state.attitude[:] = numbers[:3], numbers[3:]
    path = logged(tmp_path_factory.mktemp("log") / "dive.mcap", [tick], origin=(10, 10))
    dive = read_dive(path)

    assert dive.events[0].detail == text
    assert dive.control["node"][0] == text.encode(errors="replace").decode()
    ordinary = np.abs(numbers) < 1e300
    assert dive.control["requested"][0, ordinary] == pytest.approx(
        tick.requested[ordinary], 1e-12, 1e-6
    )
    assert len(messages(path, "/state")) == 1


def in_another_process(function, *arguments):
    call = f"import runpy, sys; runpy.run_path({__file__!r})[{function.__name__!r}](*sys.argv[1:])"
    return subprocess.Popen([sys.executable, "-c", call, *arguments], stdout=subprocess.PIPE)


def log_until_killed(path):
    log = DiveLog(Path(path), header(simulated=False))
    for number in range(24):
        log(tick_at(number, simulated=False))
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_dive_opens_with_all_but_its_last_second(tmp_path):
    path = tmp_path / "dive.mcap"
    with in_another_process(log_until_killed, path) as process:
        assert process.wait() == -signal.SIGKILL
    dive = read_dive(path)

    assert dive.summary is None and not dive.truth
    assert len(messages(path, "/state")) == len(dive.state["time"]) >= 24 - 20


@pytest.mark.parametrize("zeros", [0, 4096])
def test_a_log_cut_anywhere_gives_its_whole_chunks(tmp_path, zeros):
    whole = logged(tmp_path / "whole.mcap", map(tick_at, range(1100))).read_bytes()
    counts = []
    for size in np.linspace(0, len(whole) - 1, 16).astype(int):
        (tmp_path / "cut.mcap").write_bytes(whole[:size] + bytes(zeros))
        try:
            times = read_dive(tmp_path / "cut.mcap").state["time"]
        except InputError:
            times = np.array([])
        assert times == pytest.approx(np.arange(len(times)) / 10)
        counts.append(len(times))
    assert counts == sorted(counts) and counts[-1] == 1100 and 0 < counts[8] < 1100


def test_a_damaged_chunk_costs_only_its_own_ticks(tmp_path):
    path = tmp_path / "dive.mcap"
    with DiveLog(path, header()) as log:
        for number in range(200):
            log(tick_at(number))
            if number % 50 == 49:
                log.flush()
        log.conclude({"outcome": "success"})
    whole = path.read_bytes()
    with path.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    sizes = [round((c.message_end_time - c.message_start_time) / 1e8) + 1 for c in chunks]
    chunk = chunks[1]
    start, end = chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length
    own = range(sizes[0], sizes[0] + sizes[1])

    for place, rot, lost in [
        ((start + end) // 2, b"rot", own),
        (start, bytes(512), own),  # a blank sector
        (start + 7, b"\xff", own),  # the chunk's length
        (start + 2, bytes([whole[start + 2] + 8]), []),
        (end + 2, b"\x70", []),  # the length of its index
    ]:
        path.write_bytes(whole[:place] + rot + whole[place + len(rot) :])
        reader = DiveReader(path)
        times = np.concatenate([part.state["time"] for part in reader])

        assert reader.damaged and reader.summary["outcome"] == "success"
        assert times.tolist() == [number / 10 for number in range(200) if number not in lost]


def test_damage_to_the_last_chunk_or_to_a_topic_is_told_and_spares_the_summary(tmp_path):
    path = logged(tmp_path / "dive.mcap", map(tick_at, range(60)))
    whole = path.read_bytes()
    for place in (whole.rindex(b"\x28\xb5\x2f\xfd") + 99, whole.index(b"/events")):
        path.write_bytes(whole[:place] + b"rot" + whole[place + 3 :])
        dive = read_dive(path)
        assert dive.damaged and dive.summary["outcome"] == "success"


def test_a_damaged_summary_is_not_believed(tmp_path):
    path = logged(tmp_path / "dive.mcap", [tick_at(0)])
    path.write_bytes(path.read_bytes().replace(b'"success"', b'"failure"'))
    assert read_dive(path).summary is None


def log_through_a_full_disk(path):
    unlimited = resource.RLIM_INFINITY
    with DiveLog(Path(path), header()) as log:
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, unlimited))
        ticks = map(tick_at, range(10**6))
        while log.problem is None:
            log(next(ticks))
        resource.setrlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
        for _ in range(600):
            log(last := next(ticks))
        log.conclude({"outcome": "success"})
    print(json.dumps([log.problem, last.state.time]))


def test_a_full_disk_leaves_a_gap_and_the_log_goes_on(tmp_path):
    path = tmp_path / "dive.mcap"
    with in_another_process(log_through_a_full_disk, path) as process:
        problem, last = json.loads(process.stdout.read())
    dive = read_dive(path)

    assert "incomplete" in problem
    assert dive.state["time"][-1] == last and np.diff(dive.state["time"]).max() > 0.15
    assert dive.summary["outcome"] == "success"
    assert len(messages(path, "/state")) == len(dive.state["time"])


def test_a_real_dive_does_not_wait_for_a_stalled_disk(tmp_path, monkeypatch):
    disk_answers = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: disk_answers.wait(20))
    monkeypatch.setattr(writer, "BACKLOG", 2)
    with DiveLog(tmp_path / "dive.mcap", header(simulated=False)) as log:
        for number in range(2000):
            log(tick_at(number, simulated=False))
        assert "too slow" in log.problem
        disk_answers.set()
    assert 0 < len(read_dive(tmp_path).state["time"]) < 2000


def test_memory_does_not_grow_with_the_dive(tmp_path):
    tick = tick_at(1)
    with DiveLog(tmp_path / "dive.mcap", header()) as log:
        tracemalloc.start()
        for number in range(5001):
            tick.state.time = number / 10
            log(tick)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 500_000  # the ticks' numbers alone are 3 MB


def test_a_log_that_another_tool_has_recompressed_still_reads(tmp_path):
    path = logged(tmp_path / "dive.mcap", build_ticks_with_samples(700))
    with path.open("rb") as source, (tmp_path / "copy.mcap").open("wb") as target:
        reader, copy = make_reader(source), Writer(target, 50_000, CompressionType.LZ4)
        copy.start()
        ids = {
            number: copy.register_channel(channel.topic, "json", 0)
            for number, channel in reader.get_summary().channels.items()
        }
        for attachment in reader.iter_attachments():
            copy.add_attachment(0, 0, attachment.name, attachment.media_type, attachment.data)
        for _, _, message in reader.iter_messages():
            copy.add_message(ids[message.channel_id], message.log_time, message.data, 0)
        copy.finish()
    original, copied = read_dive(path), read_dive(tmp_path / "copy.mcap")
    assert np.array_equal(copied.truth["thrust"], original.truth["thrust"])

    np.testing.assert_equal(copied.samples, original.samples)
    for part in DiveReader(tmp_path / "copy.mcap"):
        assert np.isin(part.samples["depth"]["received"], part.state["time"]).all()

    whole = (tmp_path / "copy.mcap").read_bytes()
    for share in (0.3, 0.4, 0.5):  # its chunks end in the middle of ticks
        (tmp_path / "cut.mcap").write_bytes(whole[: int(share * len(whole))])
        cut = read_dive(tmp_path / "cut.mcap")
        assert (
            cut.state["time"].tolist() == cut.truth["time"].tolist() == cut.control["time"].tolist()
        )
        assert np.array_equal(
            cut.truth["thrust"], original.truth["thrust"][: len(cut.state["utc"])]
        )


def test_unusable_files_are_refused_with_the_cause(tmp_path):
    (tmp_path / "text.mcap").write_text("time,depth\n")
    with (tmp_path / "foreign.mcap").open("wb") as file:
        foreign = Writer(file)
        foreign.start()
        foreign.finish()
    logged(tmp_path / "newer.mcap", [tick_at(0)], format=3)
    logged(tmp_path / "empty.mcap", [])
    causes = {
        "absent": "No such file",
        "text": "not an MCAP file",
        "foreign": "holds no dive",
        "newer": "has format 3",
        "empty": "no ticks",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.mcap: .*{cause}"):
            read_dive(tmp_path / f"{name}.mcap")


def test_a_log_can_be_read_while_it_is_written(tmp_path):
    with DiveLog(tmp_path / "dive.mcap", header()) as log:
        for number in range(7):
            log(tick_at(number))
        log.flush()
        assert len(read_dive(tmp_path).state["time"]) == 7


def test_a_log_never_replaces_another(tmp_path):
    path = logged(tmp_path / "dive.mcap", [tick_at(0)])
    with pytest.raises(InputError, match="exists"):
        DiveLog(path, header())
    assert read_dive(path).summary["outcome"] == "success"

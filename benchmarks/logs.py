"""What the log costs a tick, and what a long one costs to report and to export.

python benchmarks/logs.py ticks
python benchmarks/logs.py long --vehicle bluerov2_heavy --hours 10
"""

import argparse
import copy
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from mcap.reader import make_reader
from mcap.writer import Writer

from mission import Scenario, run_scenario
from vehicle.interfaces import Tick
from vehicle.log.header import Header
from vehicle.log.reader import DiveReader, read_dive
from vehicle.log.writer import DiveLog
from vehicle.navigation.samples import SAMPLE_TIME

PEAK = 9.875  # m of depth, for one tick of the long log

# The command line, which then reports its own cost: getrusage would add its parent's memory.
MEASURED = r"""
import re, time
from mission.cli.app import main
try:
    main()
finally:
    peak = int(re.findall(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[0])
    print(f"{time.process_time():.1f} s of CPU and {peak / 1e3:.0f} MB of memory")
"""


def flown(vehicle: str, folder: Path) -> tuple[Header, list[Tick]]:
    """Fly a square, whose ticks are then logged over and over."""
    corners = [{"goto": {"north": n, "east": e}} for n, e in [(8, 0), (8, 8), (0, 8), (0, 0)]]
    scenario = {
        "vehicle": vehicle,
        "skill": "pid",
        "origin": {"lat": 55.9, "lon": -3.3},
        "world": {"depth": 12, "current": {"north": 0.06, "east": 0.08}},
        "mission": [{"dive": 2}, *corners],
    }
    ticks: list[Tick] = []
    run_scenario(Scenario.model_validate(scenario), folder / "square", observers=[ticks.append])
    return DiveReader(folder / "square").header, ticks


def repeated(header: Header, ticks: list[Tick], count: int) -> Iterator[Tick]:
    quiet = [replace(tick, events=()) for tick in ticks]
    for number, tick in enumerate(islice(cycle(quiet), count)):
        if number == count // 3:
            tick = copy.deepcopy(tick)
            assert tick.truth is not None
            tick.truth.position[2] = PEAK
        assert tick.state.samples is not None
        # The log keeps a reference to the samples, so each tick gets its own.
        tick.state.samples = samples = tick.state.samples.copy()
        samples[:, SAMPLE_TIME] += number * header.vehicle.control_period - tick.state.time
        tick.state.time = number * header.vehicle.control_period
        yield tick


def write_ours(path: Path, header: Header, ticks: Iterator[Tick]) -> None:
    path.unlink(missing_ok=True)
    with DiveLog(path, header) as log:
        for tick in ticks:
            log(tick)
        log.conclude({"outcome": "success"})


def write_plainly(path: Path, ticks: Iterator[Tick]) -> None:
    """The mcap library's writer and json: three topics, none for Foxglove, and no flushing."""

    def fields(item: Any, *omitted: str) -> bytes:
        named = {name: getattr(item, name) for name in item.__slots__ if name not in omitted}
        return json.dumps(named, default=np.ndarray.tolist).encode()

    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        topics = [writer.register_channel(name, "json", 0) for name in ("state", "truth", "tick")]
        for tick in ticks:
            stamp = round(tick.state.time * 1e9)
            bodies = (
                fields(tick.state, "estimate"),
                fields(tick.truth),
                fields(tick, "state", "truth"),
            )
            for topic, body in zip(topics, bodies, strict=True):
                writer.add_message(topic, stamp, body, stamp)
        writer.finish()  # type: ignore[no-untyped-call]


def read_plainly(path: Path) -> None:
    """Parse the same three topics, without even gathering them into arrays."""
    with path.open("rb") as file:
        for _, _, message in make_reader(file).iter_messages(["/state", "/truth", "/control"]):
            json.loads(message.data)


def per_tick(header: Header, ticks: list[Tick], folder: Path, count: int = 20_000) -> None:
    def best(job: Callable[[], object]) -> tuple[float, float]:
        """Microseconds a tick: of all threads, and of the calling one."""
        costs = []
        for _ in range(3):
            total, own = time.process_time(), time.thread_time()
            job()
            costs.append((time.process_time() - total, time.thread_time() - own))
        total, own = min(costs)
        return total / count * 1e6, own / count * 1e6

    overhead, _ = best(lambda: deque(repeated(header, ticks, count), maxlen=0))
    ours, plain = folder / "ours.mcap", folder / "plain.mcap"
    write, in_loop = best(lambda: write_ours(ours, header, repeated(header, ticks, count)))
    baseline, _ = best(lambda: write_plainly(plain, repeated(header, ticks, count)))
    write, in_loop, baseline = write - overhead, in_loop - overhead, baseline - overhead
    print(f"write  {write:.1f} µs a tick, {in_loop:.1f} of them on the loop's thread")
    print(f"       mcap's writer with json: {baseline:.1f} µs, {baseline / write:.1f} times")
    read, baseline = best(lambda: read_dive(ours))[0], best(lambda: read_plainly(ours))[0]
    print(f"read   {read:.1f} µs a tick")
    print(f"       mcap's reader with json: {baseline:.1f} µs, {baseline / read:.1f} times")
    sizes = [path.stat().st_size / count for path in (ours, plain)]
    print("size   {:.0f} bytes a tick; mcap's writer with json: {:.0f}".format(*sizes))


def long_dive(header: Header, ticks: list[Tick], folder: Path, hours: float) -> None:
    count, log = round(hours * 3600 / header.vehicle.control_period), folder / "dive.mcap"
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    write_ours(log, header, repeated(header, ticks, count))
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
    print(f"{count:,} ticks, {log.stat().st_size / 1e6:.0f} MB; memory grew by {growth:.0f} MB")
    for command, name in ("report", "report.html"), ("export", "dive.csv"):
        started, out = time.perf_counter(), folder / name
        arguments = [sys.executable, "-c", MEASURED, command, str(log), "--out", str(out)]
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        print(
            f"{command}: {time.perf_counter() - started:.1f} s, "
            f"{out.stat().st_size / 1e6:.1f} MB; {done.stdout.splitlines()[-1]}"
        )
    page = (folder / "report.html").read_text()
    figures = json.loads(re.findall(r'id="figures">(.*?)</script>', page)[0])
    drawn = any(PEAK in trace.get("y", []) for trace in figures[3]["data"])
    print(f"the peak of one tick is {'drawn' if drawn else 'LOST'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ticks", "long"])
    parser.add_argument("--vehicle", default="nessie")
    parser.add_argument("--hours", type=float, default=10.0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        header, ticks = flown(options.vehicle, Path(scratch))
        if options.what == "ticks":
            per_tick(header, ticks, Path(scratch))
        else:
            long_dive(header, ticks, Path(scratch), options.hours)


if __name__ == "__main__":
    main()

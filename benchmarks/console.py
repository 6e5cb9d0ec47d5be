"""Whether browsers delay ticks, and how many ticks abort and stop take, in real time on loopback.

python benchmarks/console.py
"""

import argparse
import contextlib
import http.client
import multiprocessing
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.synchronize import Event
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

import numpy as np

from mission import Scenario, run_scenario
from mission.running.displays import Displays
from vehicle.controls import Controls
from vehicle.interfaces import Tick

CONNECTIONS = 16

SCENARIO = {
    "vehicle": "bluerov2_heavy",
    "skill": "pid",
    "start": {"depth": 2},
    "mission": [{"velocity": {"surge": 0.3, "heave": 0.1, "seconds": 100}}],
}


def ask(address: SplitResult, method: str, path: str) -> None:
    with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request(method, f"/api/{path}?{address.query}")
        connection.getresponse().read()


def flood(address: SplitResult, started: Event) -> None:
    """Poll and command as fast as the server answers, beside a browser that never reads."""

    def hammer(number: int) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                ask(address, *(("GET", "view") if number % 2 else ("POST", "resume")))

    with socket.create_connection((address.hostname, address.port or 0)) as stuck:
        poll = f"GET /api/view?{address.query} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n"
        stuck.sendall(poll.encode() * 500)
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            pool.map(hammer, range(CONNECTIONS))
            started.set()


class Trial(NamedTuple):
    lateness: list[float]  # ms by which each period was not its proper length
    computation: list[float]  # ms
    ticks_to_act: int  # counting the tick whose command changed


def trial(action: str, seconds: float, flooded: bool) -> Trial:
    scenario, controls, flying = Scenario.model_validate(SCENARIO), Controls(), threading.Event()
    seen: list[tuple[float, Tick]] = []
    asked: list[float] = []

    def operate(address: SplitResult) -> None:
        flying.wait()
        time.sleep(seconds + random.random() / 10)
        asked.append(time.monotonic())
        ask(address, "POST", action)

    def observe(tick: Tick) -> None:
        flying.set()
        if seen and seen[-1][1].requested[2] <= 0 < len(asked):
            controls.stop()
        seen.append((time.monotonic(), tick))

    with contextlib.ExitStack() as stack:

        def connect(line: str) -> None:
            address = urlsplit(line.split()[-1])
            threading.Thread(target=operate, args=[address], daemon=True).start()
            ask(address, "GET", "view")
            if flooded:
                context = multiprocessing.get_context("spawn")
                started = context.Event()
                browsers = context.Process(target=flood, args=[address, started])
                browsers.start()
                stack.callback(browsers.kill)
                started.wait()

        displays = Displays(console=("127.0.0.1", 0), say=connect)
        run_scenario(scenario, controls=controls, observers=[observe], displays=displays)
    after = [tick for moment, tick in seen if moment > asked[0]]
    # The mission goes down: either request ends that.
    acted = next(n for n, tick in enumerate(after, start=1) if tick.requested[2] <= 0)
    periods = np.diff([moment for moment, _ in seen[2:]]) - scenario.spec.control_period
    computation = [tick.computation * 1e3 for _, tick in seen[2:]]
    return Trial((np.abs(periods) * 1e3).tolist(), computation, acted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3, help="of each request in each case")
    parser.add_argument("--seconds", type=float, default=2.5, help="flown before each request")
    options = parser.parse_args()
    for name, flooded in ("quiet", False), ("flooded", True):
        trials = [
            trial(action, options.seconds, flooded) for action in ["abort", "stop"] * options.trials
        ]
        print(f"{name}: ticks to act {[one.ticks_to_act for one in trials]}")
        for figure in ("lateness", "computation"):
            values = np.concatenate([getattr(one, figure) for one in trials])
            median, tail = np.percentile(values, [50, 99])
            print(f"  {figure}: median {median:.2f} ms, 99th percentile {tail:.2f} ms")


if __name__ == "__main__":
    main()

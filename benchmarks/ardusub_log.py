"""Decode a real ArduSub telemetry log with the driver's decoder, beside pymavlink's log reader.

    python benchmarks/ardusub_log.py DATA_FOLDER

The folder holds `ardusub_heavy.tlog`: `testing/small.tlog` of clydemcqueen/ardusub_log_tools.
"""

import math
import random
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from pymavlink import mavutil

from hardware.ardusub.autopilot import Autopilot
from hardware.ardusub.checks import check_parameters
from hardware.ardusub.link import ArduSubLink
from hardware.ardusub.pilot import Pilot
from hardware.ardusub.telemetry import Telemetry
from hardware.sensing.instruments import Instruments
from vehicle import load_vehicle
from vehicle.navigation import Start


def main(folder: Path) -> None:
    spec, log = load_vehicle("bluerov2_heavy"), str(folder / "ardusub_heavy.tlog")
    # The endpoint is never opened.
    link = ArduSubLink(
        driver="ardusub", endpoint="udpin:127.0.0.1:1", velocity="autopilot", write_station_id=True
    )
    autopilot = Autopilot(link.endpoint, link.vehicle_id, link.system_id)
    instruments = Instruments(spec, Start(), link.navigation)
    Telemetry(link, autopilot, instruments)
    takeovers: list[str] = []
    Pilot(autopilot, link, takeovers.append)
    decoded: Counter[str] = Counter()
    autopilot.listeners.append(lambda message, _: decoded.update([message.get_type()]))

    peer, pieces = mavutil.mavlink_connection(log, dialect="ardupilotmega"), random.Random(0)
    expected: Counter[str] = Counter()
    attitude_errors, depths, speed_errors, wrong_arming, offset = [], [], [], 0, None
    armed, spent = False, 0.0
    while (message := peer.recv_msg()) is not None:
        kind, frame = message.get_type(), bytes(message.get_msgbuf())
        expected[kind] += 1
        # Arrivals lie ahead, where they count as now, so that no sample is stale.
        offset = offset or time.monotonic() + 3600 - message._timestamp
        split, started = pieces.randrange(len(frame)), time.perf_counter()
        for piece in frame[:split], frame[split:]:
            autopilot.take(piece, message._timestamp + offset)
        spent += time.perf_counter() - started
        if kind == "HEARTBEAT":
            armed = bool(message.base_mode & 128) if message.autopilot == 3 else armed
            wrong_arming += autopilot.armed != armed
        elif kind == "ATTITUDE":
            state = instruments.state()
            ours = np.concatenate([state.attitude, state.velocity[3:]])
            theirs = [getattr(message, name) for name in message.fieldnames[1:]]
            attitude_errors.append(np.abs(np.sin(ours - theirs)).max())
        elif kind == "SCALED_PRESSURE2" and instruments.located():
            depths.append(instruments.state().position[2])
        elif kind == "LOCAL_POSITION_NED" and instruments.rate("velocity"):
            ours = instruments.state().velocity[:3]
            speed_errors.append(math.hypot(*ours) - math.hypot(message.vx, message.vy, message.vz))

    corrupt = expected.pop("BAD_DATA")
    print(f"messages: {decoded.total()} of {expected.total()}, same by kind: {decoded == expected}")
    print(f"corrupt frames: {autopilot.corrupt_frames} of {corrupt}")
    print(f"parameters: {len(autopilot.parameters)}")
    print(f"heartbeats after which the armed state was wrong: {wrong_arming}")
    print(f"largest attitude or rate difference: {max(attitude_errors):.1e}")
    print(f"largest speed difference: {np.abs(speed_errors).max():.1e} m/s")
    print(f"depth: {min(depths):.2f} to {max(depths):.2f} m")
    print(f"stick messages that take over: {len(takeovers)} of {expected['MANUAL_CONTROL']}")
    print(f"decoding: {1e6 * spent / decoded.total():.0f} µs a message")
    for found in check_parameters(link, spec, autopilot.parameters, (4, 1, 1)):
        print(f"{found.status}: {found.subject}: {found.text}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

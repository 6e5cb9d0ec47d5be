"""Where a driver reports what it hears, and the measured state is made."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np

from hardware.link import BatteryVolts, Navigation
from hardware.sensing.battery import ChargeEstimator
from hardware.sensing.heading import Heading
from vehicle import InputError, VehicleSpec, VehicleState
from vehicle.files.places import LatLon
from vehicle.frames import Vector
from vehicle.navigation import Start
from vehicle.navigation.navigator import Navigator
from vehicle.navigation.predictor import ModelPredictor
from vehicle.state import Array, Detection

RATE_WINDOW = 2.0  # s
DETECTION_LIFE = 1.0  # s
RATE_HISTORY = 64  # samples of turn rate, enough to reach back to a DVL's ping
RELOCATION_SIGMAS = 3.0

# The estimator rejects impossible samples. These limits protect what is computed before it.
MAX_TURN_RATE = 40.0  # rad/s
MAX_VOLTAGE = 2000.0  # V
MAX_CURRENT = 5000.0  # A
MAX_DISTANCE = 12_000.0  # m


class Instruments:
    """Feeds the navigator, from any thread. Units are SI and radians, in forward-right-down axes.

    `at` is when a sample was measured, by `time.monotonic`; it defaults to now. Samples that are
    not finite stand for no reading, and are dropped.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        start: Start,
        settings: Navigation,
        origin: LatLon | None = None,
        predictor: ModelPredictor | None = None,
    ) -> None:
        if origin is not None and settings.aligned:
            raise InputError(
                "the scenario has an `origin`, so its north is true north: the link file cannot "
                "use `align` or `heading: gyro`"
            )
        self.spec, self.start, self.settings = spec, start, settings
        self.origin = origin or (settings.fixes.origin if settings.fixes else None)
        self.heading = Heading(settings, math.radians(start.heading))
        drift = math.radians(settings.gyro_drift) / 60 if settings.heading == "gyro" else 0.0
        self._navigator = Navigator(spec, start, predictor, heading_drift=drift)
        self._navigator.estimator.set_launched(False)
        self._lock = threading.Lock()
        self._epoch = self._heard_at = time.monotonic()
        self._arrivals: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=256))
        self._rates: deque[tuple[float, Sequence[float]]] = deque(maxlen=RATE_HISTORY)
        self._detections: tuple[tuple[Detection, ...], float] = (), 0.0
        self.busy_until = 0.0  # until when the threads that report should give way to a tick
        self.launched = False
        self.battery: float | None = None  # the share of charge left
        self._charge_estimator: ChargeEstimator | None = None
        self._applied_commands = np.zeros(len(spec.thrusters))
        self._last_velocity: tuple[Vector, Vector] | None = None  # as reported, and at the origin
        self._leak = self._fixed = False

    def heard(self, stream: str = "link") -> None:
        """Note a message from the vehicle. Reporting an attitude or a depth does this too."""
        self._heard_at = time.monotonic()
        self.count(stream)

    def count(self, stream: str) -> None:
        now = time.monotonic()
        self._arrivals[stream].append(now)
        # A burst of messages would otherwise take turns with the tick for the interpreter.
        if (left := self.busy_until - now) > 0:
            time.sleep(left)

    def rate(self, stream: str) -> float:
        """Return how often a stream has lately arrived, in Hz."""
        now = time.monotonic()
        recent = [at for at in tuple(self._arrivals[stream]) if now - at < RATE_WINDOW]
        return len(recent) / max(now - recent[0], RATE_WINDOW / 4) if recent else 0.0

    def link_age(self) -> float:
        return time.monotonic() - self._heard_at

    def located(self) -> bool:
        return bool(self._arrivals["attitude"] and self._arrivals["depth"])

    def attitude(
        self, angles: Sequence[float], rates: Sequence[float], at: float | None = None
    ) -> None:
        """Report roll, pitch and the compass's yaw, with p, q and r."""
        if not (_within(angles, 2 * math.tau) and _within(rates, MAX_TURN_RATE)):
            return
        when = self._local(at)
        with self._lock:
            if self._rates and when <= self._rates[-1][0]:
                return
            yaw = self.heading.update(when, angles, rates)
            self._rates.append((when, rates))
            p, q, r = rates
            self._navigator.measure_attitude(when, (angles[0], angles[1], yaw), (p, q, r))
        self.heard("attitude")

    def force(self, force: Sequence[float], at: float | None = None) -> None:
        """Report the accelerometer's specific force, whose z is -9.8 m/s² when level."""
        x, y, z = force
        with self._lock:
            self._navigator.measure_force((x, y, z), self._local(at))
        if math.isfinite(x + y + z):
            self.count("accelerometer")

    def depth(self, depth: float, at: float | None = None) -> None:
        """Report the depth of the body origin."""
        if math.isfinite(depth):
            with self._lock:
                self._navigator.measure_depth(self._local(at), depth)
            self.heard("depth")

    def velocity(
        self,
        velocity: Sequence[float],
        at: float | None = None,
        offset: Sequence[float] = (0.0, 0.0, 0.0),
    ) -> None:
        """Report a valid u, v, w over ground, of a sensor at `offset` from the body origin."""
        if not all(map(math.isfinite, velocity)):
            return
        when = self._local(at)
        (u, v, w), (x, y, z) = velocity, offset
        with self._lock:
            earlier = (rates for then, rates in reversed(self._rates) if then <= when)
            p, q, r = next(earlier, (0.0, 0.0, 0.0))
            at_origin = u - (q * z - r * y), v - (r * x - p * z), w - (p * y - q * x)
            # The rates must not make a stuck sensor seem to move.
            if self._last_velocity and self._last_velocity[0] == (u, v, w):
                at_origin = self._last_velocity[1]
            self._last_velocity = (u, v, w), at_origin
            self._navigator.measure_velocity(when, at_origin)
        self.count("velocity")

    def altitude(self, altitude: float, at: float | None = None) -> None:
        """Report a valid height of the body origin above the bottom."""
        if 0 < altitude < math.inf:
            with self._lock:
                self._navigator.measure_altitude(self._local(at), altitude)
            self.count("altitude")

    def ranges(self, ranges: Sequence[float] | Array, at: float | None = None) -> None:
        """Report the distance along each beam of the vehicle file, infinite for no echo."""
        beams = self.spec.sensors.ranges
        if len(ranges) != (count := len(beams.bearings) if beams else 0):
            raise InputError(f"{self.spec.name} has {count} range beams, not {len(ranges)}")
        with self._lock:
            self._navigator.measure_ranges(self._local(at), np.array(ranges, dtype=float))
        self.count("ranges")

    def fix(self, north: float, east: float, noise: float = 0.0, at: float | None = None) -> None:
        """Report a position in the local frame, with its standard deviation."""
        if self.settings.fixes is None or not _within((north, east, noise), 10 * MAX_DISTANCE):
            return
        noise = max(noise, self.settings.fixes.noise)
        with self._lock:
            away = math.hypot(north - self.start.north, east - self.start.east)
            if not (self.launched or self._fixed) and away > RELOCATION_SIGMAS * noise:
                self._navigator.relocate(north, east, noise)
            else:
                when = self._local(at) - self.settings.fixes.latency
                self._navigator.measure_fix(when, north, east, noise)
            self._fixed = True
        self.count("fixes")

    def geographic_fix(
        self, lat: float, lon: float, noise: float = 0.0, at: float | None = None
    ) -> None:
        """Report a position in degrees, which needs an origin."""
        self.count("geographic fixes")
        if self.origin is None or not _within((lat, lon), 180.0):
            return
        try:
            north, east = self.origin.to_local(lat, lon)
        except ValueError:
            return
        sine, cosine = math.sin(self.heading.rotation), math.cos(self.heading.rotation)
        self.fix(north * cosine + east * sine, east * cosine - north * sine, noise, at)

    def detections(self, detections: Iterable[Detection]) -> None:
        """Report all that is in view now."""
        usable = (
            seen
            for seen in detections
            if _within((*seen.offset, seen.direction or 0.0), MAX_DISTANCE)
        )
        self._detections = tuple(usable), time.monotonic()
        self.count("detections")

    def report_battery(
        self,
        fraction: float = math.nan,
        voltage: float = math.nan,
        current: float = math.nan,
        pack: BatteryVolts | None = None,
    ) -> None:
        """Set `battery` to the lower of the vehicle's own `fraction` and that from the voltage.

        `current` is the A drawn. Each value is NaN if unknown; `voltage` also needs `pack`.
        """
        fractions = [fraction] if 0 <= fraction <= 1 else []
        if pack and 0 <= voltage < MAX_VOLTAGE:
            estimator = self._charge_estimator or ChargeEstimator(pack, self.spec)
            self._charge_estimator = estimator
            current = current if current < MAX_CURRENT else math.nan
            now = time.monotonic()
            fractions.append(estimator.update_charge(now, voltage, current, self._applied_commands))
        # An autopilot takes any pack to be full at power-on, so the voltage may know better.
        if fractions:
            self.battery = min(fractions)

    def leak(self) -> None:
        """Report water in the hull. It stays reported."""
        self._leak = True

    def launch(self) -> None:
        """From now on a sensor that steps is at fault, and no fix moves the position at once."""
        self.launched = True
        self._navigator.estimator.set_launched(True)

    def state(self, applied_commands: Array | None = None) -> VehicleState:
        with self._lock:
            now = time.monotonic()
            # The model does not describe a hull that is held or carried before launch.
            commands = applied_commands if self.launched else None
            state = self._navigator.state(now - self._epoch, commands)
            if not (self.launched or self._fixed or self._arrivals["velocity"]):
                # With nothing to reckon by, the launch point is wherever it is armed.
                self._navigator.relocate(self.start.north, self.start.east, 0.0)
                state.position[:2] = self.start.north, self.start.east
                state.position_uncertainty = 0.0
        state.applied_commands = applied_commands
        if applied_commands is not None:
            self._applied_commands = applied_commands
        detections, seen_at = self._detections
        state.detections = detections if now - seen_at < DETECTION_LIFE else ()
        state.battery, state.leak, state.link_age = self.battery, self._leak, self.link_age()
        return state

    def _local(self, at: float | None) -> float:
        """A sample from the future would hide all others until then, and seem fresh meanwhile."""
        now = time.monotonic()
        return (now if at is None else min(now, at)) - self._epoch


def _within(values: Iterable[float], bound: float) -> bool:
    return all(abs(value) <= bound for value in values)

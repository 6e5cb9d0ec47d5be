"""Monitoring the hull, the battery, the sensors, the link and the clock."""

import math
from collections.abc import Callable

from vehicle.navigation.estimate import HEALTH, RANGES
from vehicle.navigation.samples import Sensor, SensorHealth
from vehicle.safety.energy import charge_per_metre
from vehicle.safety.events import Action, OtherCause, SafetyEventQueue
from vehicle.safety.failsafes import Failsafes
from vehicle.spec import VehicleSpec
from vehicle.state import VehicleState

# Called with a cause, its reading and limit, and any detail.
Alarm = Callable[[str, float | None, float | None, str], None]

DVL_COAST_TIME = 3.0  # s without a DVL through which the mission goes on, on the model
MAX_MEASUREMENT_AGE = 1.2  # s within which a velocity is a measurement, and a link is alive
LINK_OUTAGE_TIME = MAX_MEASUREMENT_AGE / 2  # s: more than the gap between two messages
STALE_FRACTION = 0.75  # of a sensor's `after`, past which nothing is steered by it
BATTERY_DEBOUNCE_TIME = 2.0  # s that a low charge must last
# The health states that are logged as they begin. Silence has its own failsafes.
REPORTED_HEALTH = (SensorHealth.LATE, SensorHealth.STUCK, SensorHealth.JUMPED)
DEAD_MAN = 0.45  # s between ticks after which an autopilot may have stopped the thrusters


class PersistenceTimer:
    """Times a condition, through lapses shorter than `max_lapse` seconds."""

    def __init__(self, max_lapse: float = 0.0) -> None:
        self._max_lapse, self._start_time, self._last_time = max_lapse, math.inf, -math.inf

    def update(self, is_true: bool, time: float) -> float:
        """Return the seconds for which the condition has been true, or -1 if it is false now.

        A tick without a call counts as one on which it is false.
        """
        if not is_true:
            return -1.0
        if time - self._last_time > self._max_lapse:
            self._start_time = time
        self._last_time = time
        return time - self._start_time


class HealthMonitor:
    def __init__(
        self, spec: VehicleSpec, failsafes: Failsafes, events: SafetyEventQueue, alarm: Alarm
    ) -> None:
        self._failsafes, self._alarm, self._period = failsafes, alarm, spec.control_period
        self._per_metre_home, self._per_metre_up = (charge_per_metre(spec, axis) for axis in (0, 2))
        depth_after, attitude_after = failsafes.depth_sensor.after, failsafes.attitude_sensor.after
        # Readings and ticks that are no older than these need no closer look.
        self._prompt = min(
            STALE_FRACTION * depth_after,
            STALE_FRACTION * attitude_after,
            LINK_OUTAGE_TIME,
            failsafes.link_loss.after,
        )
        self._punctual = min(DEAD_MAN + self._period, failsafes.stall.after)
        self._allowed_time = failsafes.mission_time.after or math.inf
        self._allowed_uncertainty = failsafes.lost.uncertainty
        self._low_level, self._reserve = failsafes.battery.level, failsafes.battery_reserve.level
        self._events, max_lapse = events, 1.5 * self._period
        self._low_timer, self._reserve_timer = (
            PersistenceTimer(max_lapse),
            PersistenceTimer(max_lapse),
        )
        self._altitude_timer, self._blind_timer = PersistenceTimer(max_lapse), PersistenceTimer(1.0)
        self._health_codes = [float(SensorHealth.ABSENT)] * len(Sensor)
        self._has_beams = spec.sensors.ranges is not None
        self._outage, self._outage_end = 0.0, -math.inf  # the link's last silence: s, and when
        self.started = self.previous = 0.0
        self.locked = False  # the DVL has found the bottom at least once
        self.blind = False  # depth or attitude cannot be steered by on this tick

    def start(self, time: float) -> None:
        self.started = self.previous = time

    def check(self, state: VehicleState, way_home: float) -> None:
        """Check the vehicle, its sensors and the clock. `way_home` is in metres."""
        time, alarm = state.time, self._alarm
        elapsed, self.previous = time - self.previous, time
        if state.leak:
            alarm("leak", None, None, "")
        if elapsed > self._punctual:
            self._note_stall(elapsed)
        if time - self.started > self._allowed_time:
            alarm("mission_time", time - self.started, self._allowed_time, "")
        if not state.position_uncertainty <= self._allowed_uncertainty:
            alarm("lost", state.position_uncertainty, self._allowed_uncertainty, "")

        self.blind = False
        if state.estimate is not None:
            codes = state.estimate.row[HEALTH:RANGES].tolist()
            if codes != self._health_codes:
                self._report_health(codes)
        if state.link_age + state.depth_age + state.attitude_age > self._prompt:
            self._check_silences(state)
        if state.velocity_age > DVL_COAST_TIME or state.altitude is None or not self.locked:
            self._check_dvl(state)
        if state.ranges is None or state.ranges_age > self._failsafes.ranges_loss.after:
            self._check_ranges(state)

        if (battery := state.battery) is not None:
            reserve = self._reserve + self._per_metre_up * state.position.item(2)
            level = max(self._low_level, reserve + self._per_metre_home * way_home)
            if not battery >= level:  # also true of NaN
                self._check_battery(time, battery, level, reserve)

    def _check_battery(self, time: float, battery: float, level: float, reserve: float) -> None:
        if self._low_timer.update(True, time) >= BATTERY_DEBOUNCE_TIME:
            self._alarm("battery", battery, level, "")
        if self._reserve_timer.update(not battery >= reserve, time) >= BATTERY_DEBOUNCE_TIME:
            self._alarm("battery_reserve", battery, reserve, "")

    def _report_health(self, codes: list[float]) -> None:
        changes = [
            f"{sensor.name.lower()} {SensorHealth(int(code)).name.lower()}"
            for sensor, code, previous in zip(Sensor, codes, self._health_codes, strict=True)
            if code != previous and code in REPORTED_HEALTH
        ]
        self._health_codes = codes
        if changes:
            self._events.add(OtherCause.SENSOR, Action.WARN, detail=", ".join(changes))

    def _describe_fault(self, sensor: Sensor, default: str) -> str:
        health = SensorHealth(int(self._health_codes[sensor]))
        return health.name.lower() if health in REPORTED_HEALTH else default

    def _note_stall(self, elapsed: float) -> None:
        allowed = self._failsafes.stall.after
        if elapsed > allowed:
            self._alarm("stall", elapsed, allowed, "")
        else:
            self._events.add("stall", "warn", elapsed, allowed)

    def _compute_sensor_silence(self, state: VehicleState, age: float) -> float:
        """Return the part of a reading's age that a silent link does not account for.

        When the link comes back, the sensors are heard again one by one.
        """
        outage = self._outage if state.time - age < self._outage_end else 0.0
        return age - max(state.link_age, outage)

    def _check_ranges(self, state: VehicleState) -> None:
        failsafe = self._failsafes.ranges_loss
        if state.ranges is not None:
            age = state.ranges_age
        elif self._has_beams and failsafe.action != "warn":
            age = state.time - self.started  # beams may be left off, unless the dive relies on them
        else:
            return
        if age > failsafe.after and self._compute_sensor_silence(state, age) > failsafe.after:
            self._alarm("ranges_loss", age, failsafe.after, "")

    def _check_silences(self, state: VehicleState) -> None:
        failsafes, alarm = self._failsafes, self._alarm
        depth_after, attitude_after = failsafes.depth_sensor.after, failsafes.attitude_sensor.after
        self.blind = (
            state.depth_age > STALE_FRACTION * depth_after
            or state.attitude_age > STALE_FRACTION * attitude_after
        )
        if state.link_age > failsafes.link_loss.after:
            alarm("link_loss", state.link_age, failsafes.link_loss.after, "")
        if state.link_age > LINK_OUTAGE_TIME:
            self._outage, self._outage_end = state.link_age, state.time
        if not self.blind:
            return
        # A sensor that is always just too late to steer by never reaches its timeout.
        is_heard = state.link_age <= LINK_OUTAGE_TIME and state.time - self._outage_end > 1.0
        blind_time = self._blind_timer.update(is_heard, state.time)
        for cause, sensor, age, after in (
            ("depth_sensor", Sensor.DEPTH, state.depth_age, depth_after),
            ("attitude_sensor", Sensor.ATTITUDE, state.attitude_age, attitude_after),
        ):
            is_late = age > STALE_FRACTION * after and blind_time > 2 * after
            if is_late or self._compute_sensor_silence(state, age) > after:
                alarm(cause, age, after, self._describe_fault(sensor, "stale"))

    def _check_dvl(self, state: VehicleState) -> None:
        age, failsafe = state.velocity_age, self._failsafes.dvl_loss
        self.locked = self.locked or age < DVL_COAST_TIME
        if not self.locked:
            if (waited := state.time - self.started) > failsafe.first_lock:
                self._alarm("dvl_loss", waited, failsafe.first_lock, "no bottom lock since launch")
        elif age > failsafe.after and self._compute_sensor_silence(state, age) > failsafe.after:
            self._alarm("dvl_loss", age, failsafe.after, self._describe_fault(Sensor.VELOCITY, ""))
        if (
            self._altitude_timer.update(
                state.altitude is None and age < MAX_MEASUREMENT_AGE, state.time
            )
            > DVL_COAST_TIME
        ):
            self._events.add("min_altitude", "warn", detail="no altitude is being measured")

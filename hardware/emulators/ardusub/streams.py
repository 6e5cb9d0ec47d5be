"""The telemetry that ArduSub, and the components beside it, send."""

import math
from collections.abc import Callable, Iterator

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.emulators.ardusub.firmware import UPTIME, Firmware, Message
from hardware.emulators.ardusub.parameters import SURFACE_PRESSURE
from hardware.emulators.measurements import (
    AttitudeSample,
    DistanceSample,
    Fix,
    Measurements,
    VectorSample,
)
from hardware.emulators.schedule import Schedule
from vehicle import VehicleSpec, VehicleState
from vehicle.frames import quaternion_of, to_world

AUTOPILOT, CAMERA, COMPANION = 1, 100, 194  # components of system 1
DEFAULT_INTERVAL = 0.5  # s, until another is asked for; a heartbeat's is a second
UNKNOWN = 65535  # of a cell's voltage
# A 4S lithium pack, for a vehicle file that does not describe its battery's discharge.
FULL_VOLTAGE, EMPTY_VOLTAGE = 16.8, 13.2
PACK_RESISTANCE = 0.05  # Ω
SOUNDER_RANGE = 5000  # cm
AIDING_TIMEOUT = 1.0  # s without a DVL sample, after which the estimator has no velocity
BAROMETER_TIMEOUT = 0.5  # s without a sample, after which it is unhealthy


class Streams:
    def __init__(
        self,
        spec: VehicleSpec,
        firmware: Firmware,
        geographic: Callable[[Fix], tuple[float, float]],
        read_power: Callable[[], tuple[float, float]],
    ) -> None:
        self._read_power = read_power
        self._spec, self._firmware, self._geographic = spec, firmware, geographic
        self._schedule = Schedule()
        self._unsent: AttitudeSample | None = None
        self._attitude = 0.0, 0.0, 0.0
        self._unsent_velocity: VectorSample | None = None
        self._depth: DistanceSample | None = None
        self._velocity_arrival = self._depth_arrival = -math.inf
        self._fix: Fix | None = None

    def due(self, new: Measurements, state: VehicleState) -> Iterator[tuple[int, Message]]:
        """Yield each message that is due, with its component."""
        firmware = self._firmware
        self._keep(new)
        if self._is_due(mavlink.MAVLINK_MSG_ID_HEARTBEAT, 1.0):
            yield AUTOPILOT, firmware.heartbeat()
        if self._is_due(-1, 1.0):
            # BlueOS's companion sets the armed bit, always.
            yield CAMERA, mavlink.MAVLink_heartbeat_message(30, 8, 0, 0, 3, 3)
            yield COMPANION, mavlink.MAVLink_heartbeat_message(18, 8, 128, 0, 3, 3)
        if self._unsent and self._is_due(mavlink.MAVLINK_MSG_ID_ATTITUDE):
            (at, angles, rates), self._unsent = self._unsent, None
            yield AUTOPILOT, mavlink.MAVLink_attitude_message(_boot_ms(at), *angles, *rates)
        now = _boot_ms(firmware.now)
        if new.force and self._is_due(mavlink.MAVLINK_MSG_ID_RAW_IMU):
            force_time, force = new.force
            milli_g = (max(-16_000, min(16_000, round(part / 9.80665e-3))) for part in force)
            message = mavlink.MAVLink_raw_imu_message
            yield AUTOPILOT, message(1000 * _boot_ms(force_time), *milli_g, *[0] * 6)
        yield from self._barometer()
        if self._is_due(mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW):
            message = mavlink.MAVLink_servo_output_raw_message
            yield AUTOPILOT, message(now * 1000 % 2**32, 0, *firmware.pulses)
        if self._is_due(mavlink.MAVLINK_MSG_ID_RC_CHANNELS):
            message = mavlink.MAVLink_rc_channels_message
            yield AUTOPILOT, message(now, 0, *firmware.channels, 0, 0, 0)
        if state.battery is not None and self._is_due(mavlink.MAVLINK_MSG_ID_BATTERY_STATUS):
            yield AUTOPILOT, self._build_battery_status(state.battery)
        yield from self._navigation()
        yield from self._distances(new, now)

    def _keep(self, new: Measurements) -> None:
        self._unsent, self._depth = new.attitude or self._unsent, new.depth or self._depth
        if new.attitude:
            self._attitude = new.attitude.attitude
        if new.velocity:
            self._unsent_velocity, self._velocity_arrival = new.velocity, self._firmware.now
        if new.depth:
            self._depth_arrival = self._firmware.now
        self._fix = new.fixes[-1] if new.fixes else self._fix

    def _is_due(self, number: int, default: float = DEFAULT_INTERVAL) -> bool:
        interval = self._firmware.intervals.get(number, default)
        return self._schedule.is_due(number, self._firmware.now, interval)

    def _build_battery_status(self, charge: float) -> Message:
        voltage, current = self._read_power()
        has_current = math.isfinite(current)
        if self._spec.battery.full_voltage is None or not math.isfinite(voltage):
            sag = PACK_RESISTANCE * current if has_current else 0.0
            voltage = max(0.0, EMPTY_VOLTAGE + charge * (FULL_VOLTAGE - EMPTY_VOLTAGE) - sag)
        cells = [min(UNKNOWN - 1, round(1000 * voltage))] + [UNKNOWN] * 9
        centiamps = min(32_767, round(100 * current)) if has_current else -1
        fields = 0, 0, 0, 32767, cells, centiamps, -1, -1, round(100 * charge)
        return mavlink.MAVLink_battery_status_message(*fields)

    def _barometer(self) -> Iterator[tuple[int, Message]]:
        """A dead sensor's last pressure is sent on as new, and only its status tells."""
        if self._depth is None:
            return
        sample_time, depth = self._depth
        silence = self._firmware.now - self._depth_arrival
        if self._is_due(mavlink.MAVLINK_MSG_ID_SCALED_PRESSURE2):
            hectopascals = (SURFACE_PRESSURE + 9.8 * self._spec.water_density * depth) / 100
            stamp = _boot_ms(sample_time + silence)
            yield AUTOPILOT, mavlink.MAVLink_scaled_pressure2_message(stamp, hectopascals, 0, 1200)
        if self._is_due(mavlink.MAVLINK_MSG_ID_SYS_STATUS):
            fitted = mavlink.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
            healthy = fitted * (silence < BAROMETER_TIMEOUT)
            yield AUTOPILOT, mavlink.MAVLink_sys_status_message(fitted, fitted, healthy, *[0] * 10)

    def _navigation(self) -> Iterator[tuple[int, Message]]:
        """The estimator here only passes each DVL sample on, in the earth frame."""
        aided = self._firmware.now - self._velocity_arrival < AIDING_TIMEOUT
        if self._unsent_velocity and self._is_due(mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED):
            (sample_time, body_velocity), self._unsent_velocity = self._unsent_velocity, None
            velocity = to_world(quaternion_of(*self._attitude), body_velocity)
            message = mavlink.MAVLink_local_position_ned_message
            yield AUTOPILOT, message(_boot_ms(sample_time), 0, 0, 0, *velocity)
        if self._is_due(mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT):
            flags = 831 if aided else 167
            yield AUTOPILOT, mavlink.MAVLink_ekf_status_report_message(flags, 0, 0, 0, 0, 0)
        if (fix := self._fix) and self._is_due(mavlink.MAVLINK_MSG_ID_GPS_RAW_INT):
            lat, lon = (round(degrees * 1e7) for degrees in self._geographic(fix))
            message = mavlink.MAVLink_gps_raw_int_message
            place = 1000 * _boot_ms(fix.time), 3, lat, lon, 0
            yield AUTOPILOT, message(*place, 100, 65535, 0, 0, 12, h_acc=round(1000 * fix.noise))

    def _distances(self, new: Measurements, now: int) -> Iterator[tuple[int, Message]]:
        message = mavlink.MAVLink_distance_sensor_message
        if new.altitude:
            distance = min(SOUNDER_RANGE, round(100 * new.altitude.metres))
            yield COMPANION, message(now, 5, SOUNDER_RANGE, max(0, distance), 1, 0, 25, 255)
        if new.ranges and (beams := self._spec.sensors.ranges):
            reach = min(65_000, round(100 * beams.max_range))
            for beam, bearing in enumerate(beams.bearings):
                distance = round(min(reach + 1, max(0, 100 * new.ranges.ranges[beam])))
                x, y, z, w = quaternion_of(0.0, 0.0, math.radians(bearing))
                fields = now, 0, reach, distance, 1, beam + 1, 100, 255
                yield COMPANION, message(*fields, quaternion=[w, x, y, z])


def _boot_ms(seconds: float) -> int:
    return round(1000 * (UPTIME + seconds))

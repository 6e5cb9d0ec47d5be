"""From ArduSub's messages to readings."""

import math
from collections import defaultdict

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.autopilot import Autopilot, Message
from hardware.ardusub.link import ArduSubLink
from hardware.sensing.instruments import Instruments
from hardware.timing import RemoteClock
from vehicle.frames import Vector, attitude_of, down_in_body, quaternion_of, to_body

PRESSURE_MESSAGES = {1: "SCALED_PRESSURE", 2: "SCALED_PRESSURE2", 3: "SCALED_PRESSURE3"}
FRESH_WATER = 9800.0  # Pa per metre, as ArduPilot takes it
MILLI_G = 9.80665e-3  # m/s²
UNKNOWN = 65535
BEAM_TOLERANCE = 5.0  # degrees between a sensor and the vehicle file's beam
INVALID_SIGNAL = 1  # of `signal_quality`, where 0 is unknown
REQUEST_PERIOD = 1.0  # s
ESTIMATE_LIFE = 2.0  # s for which the estimator's status is believed


class Telemetry:
    def __init__(self, link: ArduSubLink, autopilot: Autopilot, instruments: Instruments) -> None:
        self._link, self._autopilot, self._instruments = link, autopilot, instruments
        self._clocks: dict[int, RemoteClock] = defaultdict(RemoteClock)  # by component
        self._attitude = 0.0, 0.0, 0.0
        self._imu_clock = RemoteClock()  # MAVLink lets RAW_IMU count from boot or from 1970
        self._last_estimate: tuple[Vector, Vector] | None = None  # in the earth and body frames
        self._sounding = math.nan, math.nan  # the last depths of the sensor and the body origin
        self._fix_stamp = None
        beams = instruments.spec.sensors.ranges
        self._bearings = beams.bearings if beams else []
        self._sweep: dict[int, tuple[float, float]] = {}  # by beam: its range, and when
        self._beams_heard: set[int] = set()
        self._requested_at = -math.inf
        self._pressure = PRESSURE_MESSAGES[link.depth.barometer]
        self._readers = {
            "ATTITUDE": self._read_attitude,
            "RAW_IMU": self._read_force,
            self._pressure: self._read_pressure,
            "BATTERY_STATUS": self._read_battery,
            "GPS_RAW_INT": self._read_fix,
            "STATUSTEXT": self._read_text,
        }
        twice_a_tick = min(50.0, 2 / instruments.spec.control_period)
        # Hz. A mode change is seen only in a heartbeat, which comes once a second unless asked for.
        self._rates = {
            "HEARTBEAT": 10.0,
            "ATTITUDE": twice_a_tick,
            "RAW_IMU": twice_a_tick,
            self._pressure: 20.0,
            "SERVO_OUTPUT_RAW": 10.0,
            "RC_CHANNELS": 10.0,
            "DISTANCE_SENSOR": 10.0,
            "SYS_STATUS": 5.0,
            "BATTERY_STATUS": 2.0,
        }
        if link.navigation.fixes:
            self._rates["GPS_RAW_INT"] = 5.0
        if link.velocity == "autopilot":
            self._readers["LOCAL_POSITION_NED"] = self._read_estimate
            self._rates |= {"LOCAL_POSITION_NED": 10.0, "EKF_STATUS_REPORT": 4.0}
        autopilot.listeners.append(self._take)
        autopilot.chores.append(self._request_streams)

    @property
    def missing_bearings(self) -> list[float]:
        """The vehicle file's beams that have not been heard, if any other has."""
        unheard = [at for beam, at in enumerate(self._bearings) if beam not in self._beams_heard]
        return unheard if self._beams_heard else []

    def _take(self, message: Message, arrival: float) -> None:
        kind = message.get_type()
        if self._autopilot.speaks(message):
            self._instruments.heard(kind)
            if kind in self._readers:
                self._readers[kind](message, arrival)
        # A companion computer may speak for an echo sounder.
        if kind == "DISTANCE_SENSOR" and message.get_srcSystem() == self._link.vehicle_id:
            self._read_distance(message, arrival)

    def _request_streams(self, now: float) -> None:
        """Ask again for any stream that is slow: a ground station resets the rates."""
        if now - self._requested_at < REQUEST_PERIOD or self._autopilot.mode is None:
            return
        self._requested_at = now
        for kind, rate in self._rates.items():
            if self._instruments.rate(kind) < 0.7 * rate:
                self._autopilot.request(kind, rate)

    def _time_of(self, message: Message, arrival: float) -> float:
        clock = self._clocks[message.get_srcComponent()]
        return clock.local(message.time_boot_ms / 1000, arrival, message.get_type())

    def _read_attitude(self, message: Message, arrival: float) -> None:
        angles = message.roll, message.pitch, message.yaw
        rates = message.rollspeed, message.pitchspeed, message.yawspeed
        if math.isfinite(sum(angles)):
            self._attitude = angles
        self._instruments.attitude(angles, rates, self._time_of(message, arrival))

    def _read_force(self, message: Message, arrival: float) -> None:
        force = message.xacc, message.yacc, message.zacc
        at = self._imu_clock.local(message.time_usec / 1e6, arrival)
        self._instruments.force([MILLI_G * part for part in force], at)

    def _read_pressure(self, message: Message, arrival: float) -> None:
        sensor, parameters = self._link.depth, self._autopilot.parameters
        calibrated = parameters.get(f"BARO{sensor.barometer}_GND_PRESS")  # Pa
        surface = 100 * sensor.surface_pressure if sensor.surface_pressure else calibrated
        density = parameters.get("BARO_SPEC_GRAV")
        if not (surface and density) or self._autopilot.depth_sensor_failed:
            return
        down = down_in_body(self._attitude[0], self._attitude[1])
        sensed = (100 * message.press_abs - surface) / (FRESH_WATER * density)
        depth = sensed - sum(a * b for a, b in zip(down, sensor.offset, strict=True))
        # The estimator judges a sensor by its repeats and its finest step. So the tilt must not
        # make a frozen one move, nor cancel a coarse one's step down to a sliver.
        last_sensed, last_depth = self._sounding
        step = min(abs(sensed - last_sensed), self._instruments.spec.sensors.depth.noise)
        if sensed == last_sensed or abs(depth - last_depth) < step / 2:
            depth = last_depth
        self._sounding = sensed, depth
        self._instruments.depth(depth, self._time_of(message, arrival))

    def _read_estimate(self, message: Message, arrival: float) -> None:
        """The estimator goes on reporting a velocity after it has lost every source of one."""
        status = self._autopilot.latest("EKF_STATUS_REPORT", since=arrival - ESTIMATE_LIFE)
        flags = status.flags if status else 0
        if flags & mavlink.EKF_VELOCITY_HORIZ and not flags & mavlink.EKF_CONST_POS_MODE:
            earth_velocity = message.vx, message.vy, message.vz
            velocity = to_body(quaternion_of(*self._attitude), earth_velocity)
            # The attitude must not make a stuck estimate seem to move.
            if self._last_estimate and self._last_estimate[0] == earth_velocity:
                velocity = self._last_estimate[1]
            self._last_estimate = earth_velocity, velocity
            self._instruments.velocity(velocity, self._time_of(message, arrival))

    def _read_battery(self, message: Message, arrival: float) -> None:
        if message.id != 0:
            return
        # An unknown charge or current is -1.
        fraction, current = min(1.0, message.battery_remaining / 100), message.current_battery / 100
        voltage = math.nan
        if message.voltages[0] != UNKNOWN:
            voltage = sum(cell for cell in message.voltages if cell != UNKNOWN) / 1000
        self._instruments.report_battery(fraction, voltage, current, self._link.battery)

    def _read_fix(self, message: Message, arrival: float) -> None:
        """The last fix is repeated at the stream's rate, with its own time stamp."""
        if message.fix_type < mavlink.GPS_FIX_TYPE_2D_FIX or message.time_usec == self._fix_stamp:
            return
        self._fix_stamp = message.time_usec
        # Without an accuracy there is only the dilution, which Water Linked's USBL fills in metres.
        noise = message.h_acc / 1000 or (message.eph / 100 if message.eph != UNKNOWN else 0.0)
        self._instruments.geographic_fix(message.lat / 1e7, message.lon / 1e7, noise, arrival)

    def _read_text(self, message: Message, arrival: float) -> None:
        if "leak detected" in message.text.lower():
            self._instruments.leak()

    def _read_distance(self, message: Message, arrival: float) -> None:
        distance = message.current_distance / 100
        echo = (
            message.signal_quality != INVALID_SIGNAL
            and message.current_distance < message.max_distance
        )
        if message.orientation == mavlink.MAV_SENSOR_ROTATION_PITCH_270:
            # Two sensors would make the altitude jump, so a sounder only stands in for the DVL.
            spare = not self._instruments.rate("dvl altitude")
            if spare and echo and message.current_distance >= max(1, message.min_distance):
                self._instruments.altitude(distance + self._link.sounder_offset, arrival)
        elif (beam := self._beam_of(message)) is not None:
            self._beams_heard.add(beam)
            self._sweep[beam] = distance + self._link.beam_offset if echo else math.inf, arrival
            if len(self._sweep) == len(self._bearings):
                ranges, times = zip(*(self._sweep[i] for i in sorted(self._sweep)), strict=True)
                self._instruments.ranges(ranges, min(times))
                self._sweep = {}

    def _beam_of(self, message: Message) -> int | None:
        if message.orientation <= mavlink.MAV_SENSOR_ROTATION_YAW_315:
            bearing = 45.0 * message.orientation
        elif message.orientation == mavlink.MAV_SENSOR_ROTATION_CUSTOM:
            w, x, y, z = message.quaternion
            bearing = math.degrees(attitude_of((x, y, z, w))[2])
        else:
            return None
        gaps = (abs((bearing - beam + 180) % 360 - 180) for beam in self._bearings)
        near = [(gap, beam) for beam, gap in enumerate(gaps) if gap <= BEAM_TOLERANCE]
        return min(near)[1] if near else None

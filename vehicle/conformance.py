"""The checks that every `Vehicle` must pass, for those who write a driver of their own."""

import math
import statistics
import time

import numpy as np

from vehicle.errors import VehicleError
from vehicle.interfaces import Vehicle
from vehicle.mixer import mix, mixer_of
from vehicle.spec import VehicleSpec
from vehicle.state import AXES, Array, VehicleState

SURGE, SWAY, HEAVE, YAW_RATE = 0, 1, 2, 5
SHAPES = {"position": (3,), "attitude": (3,), "velocity": (6,), "acceleration": (6,)}
AGES = ("velocity_age", "depth_age", "attitude_age", "link_age", "altitude_age", "ranges_age")
FRESH = 0.5  # s: the usual age of depth and attitude must be under this
PULSE_SPEED = 0.6  # of an axis's range
COMMAND_TOLERANCE = 0.01  # what a protocol may round a command by


class ConformanceError(VehicleError):
    """A vehicle broke the interface. `failures` lists each way in which it did."""

    def __init__(self, failures: list[str]) -> None:
        super().__init__("the vehicle does not conform:\n- " + "\n- ".join(failures))
        self.failures = failures


def check_vehicle(vehicle: Vehicle) -> None:
    """Run a new vehicle through the interface, close it, and raise `ConformanceError` if it fails.

    This arms it and pushes it gently down, round, ahead and to starboard, for about ten seconds and
    with no supervisor. A real one must be in the water, with DVL lock and 2 m of room all round.
    """
    trial = _Trial(vehicle)
    try:
        trial.check_disarmed()
        vehicle.arm()
        trial.check_commands()
        for axis in (HEAVE, YAW_RATE, SURGE, SWAY):
            if vehicle.spec.controlled[axis]:
                trial.check_motion(axis)
        for payload in vehicle.spec.payloads:
            vehicle.set_payload(payload, 0.0)
        trial.check_disarming()
        trial.check_timing()
    except ConformanceError:
        pass  # the state is too malformed to go on with, and `failures` says how
    finally:
        vehicle.close()
    vehicle.disarm()
    vehicle.close()
    if trial.failures:
        raise ConformanceError(trial.failures)


class _Trial:
    def __init__(self, vehicle: Vehicle) -> None:
        self.failures: list[str] = []
        self._vehicle, self._spec = vehicle, vehicle.spec
        self._neutral = np.zeros(len(self._spec.thrusters))
        self._push = _pulse(self._spec, int(np.argmax(self._spec.controlled)), seconds=1.0)
        self._states: list[VehicleState] = []
        self._quickest_read = math.inf

    def check_disarmed(self) -> None:
        first = self._read()
        for name in SHAPES:
            getattr(first, name)[:] = math.nan
        spoilt = any(np.isnan(getattr(self._vehicle.read(), name)).any() for name in SHAPES)
        self._demand(not spoilt, "read() must return fresh arrays, not ones that it uses again")
        applied = self._fly(self._push, 0.3)
        self._expect(not applied.any(), "command() must return zeros before arm()")
        self._expect_no_thrust("before arm()")

    def check_commands(self) -> None:
        self._vehicle.wait()
        self._expect_no_thrust("between arm() and the first command")
        beyond, broken = self._push.copy(), self._push.copy()
        beyond[0], broken[-1] = 3.0, math.nan
        for commands, rule in (
            (self._push, "return the commands as the mixer applies them"),
            (beyond, "clip commands to [-1, 1] before the mixer"),
            (broken, "return zeros if any command is not finite"),
        ):
            given, wanted = commands.copy(), self._neutral.copy()
            applied = np.array(self._vehicle.command(given))
            self._vehicle.command(self._neutral)  # within the tick, so that nothing moves
            mix(mixer_of(self._spec), commands, wanted)
            self._demand(applied.shape == wanted.shape, "command() must return one per thruster")
            self._expect(
                np.allclose(applied, wanted, 0, COMMAND_TOLERANCE), f"command() must {rule}"
            )
            unchanged = np.array_equal(given, commands, equal_nan=True)
            self._expect(unchanged, "command() must not change the array that it is given")

    def check_motion(self, axis: int) -> None:
        """Push along one axis: its velocity must rise, and the pose must follow that velocity."""
        seconds = max(1.2, self._spec.response_time + self._spec.sensors.dvl.latency)
        first = len(self._states)
        self._fly(_pulse(self._spec, axis, seconds), seconds)
        before, after = self._states[first], self._states[-1]
        gained = after.velocity[axis] - before.velocity[axis]
        self._expect(
            gained > 0.1 * PULSE_SPEED * self._spec.ranges[axis],
            f"a positive push in {AXES[axis]} changed it by {gained:+.3f}: check the thrusters' "
            "order and directions, and that velocity is forward-right-down in SI units",
        )
        flown = self._states[first:]
        yaws = np.unwrap([state.attitude[2] for state in flown])
        north, east, down = np.diff([state.position for state in flown], axis=0).T
        travelled = np.sum((north + 1j * east) * np.exp(-1j * yaws[1:]))  # ahead + i·starboard
        moved, name = {
            SURGE: (travelled.real, "position"),
            SWAY: (travelled.imag, "position"),
            HEAVE: (down.sum(), "depth"),
            YAW_RATE: (yaws[-1] - yaws[0], "yaw"),
        }[axis]
        # A velocity belongs to the time at which it was measured.
        times = [s.time - (s.velocity_age if axis < 3 else 0.0) for s in flown]
        speeds = np.interp([s.time for s in flown], times, [s.velocity[axis] for s in flown])
        summed = speeds.mean() * (after.time - before.time)
        self._expect(
            abs(moved - summed) < 0.04 + 0.6 * abs(summed),
            f"{name} changed by {moved:+.2f} while {AXES[axis]} summed to {summed:+.2f}: the pose "
            "must be north-east-down, in metres and radians",
        )

    def check_disarming(self) -> None:
        self._vehicle.disarm()
        self._vehicle.disarm()
        applied = self._fly(self._push, 0.3)
        self._expect(not applied.any(), "command() must return zeros after disarm()")
        self._expect_no_thrust("after disarm()")
        self._vehicle.arm()
        self._fly(None, 0.4)
        self._expect_no_thrust("after arming again, until a new command")

    def check_timing(self) -> None:
        period, states = self._spec.control_period, self._states
        steps = np.diff([state.time for state in states])
        self._expect(steps.min() > 0, "time must rise with every wait()")
        usual = float(np.median(steps))
        self._expect(
            abs(usual - period) < 0.2 * period,
            f"wait() must take the control period of {period:g} s, not {usual:.3f} s",
        )
        self._expect(self._quickest_read < period / 4, "read() must not block")
        dvl = self._spec.sensors.dvl
        oldest = {"depth_age": FRESH, "attitude_age": FRESH, "link_age": FRESH}
        for name, limit in (oldest | {"velocity_age": FRESH + dvl.latency + 1 / dvl.rate}).items():
            age = statistics.median(getattr(state, name) for state in states)
            self._expect(age < limit, f"{name} must usually be under {limit:g} s, not {age:.2f} s")

    def _fly(self, commands: Array | None, seconds: float) -> Array:
        """Hold the commands, and return the largest that applied to each thruster."""
        largest = self._neutral
        for _ in range(math.ceil(seconds / self._spec.control_period)):
            self._states.append(self._read())
            if commands is not None:
                largest = np.maximum(largest, np.abs(self._vehicle.command(commands.copy())))
            self._vehicle.wait()
        return largest

    def _read(self) -> VehicleState:
        began = time.perf_counter()
        state = self._vehicle.read()
        self._quickest_read = min(self._quickest_read, time.perf_counter() - began)
        self._demand(isinstance(state, VehicleState), "read() must return a VehicleState")
        for name, shape in SHAPES.items():
            value = getattr(state, name)
            formed = isinstance(value, np.ndarray) and (value.shape, value.dtype) == (shape, float)
            self._demand(formed, f"{name} must be an array of {shape[0]} float64")
            self._demand(np.isfinite(value).all(), f"{name} must be finite")
        for name in (*AGES, "position_uncertainty"):
            self._expect(getattr(state, name) >= 0, f"{name} must be a number of at least 0")
        self._expect(np.abs(state.attitude).max() <= math.tau, "attitude must be in radians")
        self._expect(0 <= (state.battery or 0) <= 1, "battery must be a share from 0 to 1")
        self._expect(math.isfinite(state.altitude or 0), "altitude must be None without lock")
        if state.ranges is not None:
            fan = self._spec.sensors.ranges
            formed = fan is not None and state.ranges.shape == (len(fan.bearings),)
            self._expect(formed, "ranges must hold one distance per bearing of the vehicle file")
            self._expect((state.ranges >= 0).all(), "ranges must be positive, and inf for no echo")
        return state

    def _expect_no_thrust(self, when: str) -> None:
        truth = self._vehicle.truth()
        self._expect(truth is None or not truth.thrust.any(), f"thrusters must be still {when}")

    def _expect(self, holds: object, rule: str) -> None:
        if not holds and rule not in self.failures:
            self.failures.append(rule)

    def _demand(self, holds: object, rule: str) -> None:
        self._expect(holds, rule)
        if not holds:
            raise ConformanceError(self.failures)


def _pulse(spec: VehicleSpec, axis: int, seconds: float) -> Array:
    """Return commands that bring one axis to a modest speed in about that time."""
    speed, wrench = PULSE_SPEED * spec.ranges[axis], np.zeros(6)
    resistance = spec.linear_drag[axis] + spec.quadratic_drag[axis] * speed
    wrench[axis] = speed * (resistance + spec.mass_matrix[axis, axis] / seconds)
    wrench[HEAVE] += spec.net_buoyancy
    thrusts = np.linalg.pinv(spec.allocation[spec.controlled]) @ wrench[spec.controlled]
    commands = np.linspace(-1.0, 1.0, 201)
    return np.array(
        [
            np.interp(thrust, thruster.gain * model.thrust_at(commands), commands)
            if abs(thrust) > 1e-6
            else 0.0
            for thrust, thruster, model in zip(thrusts, spec.thrusters, spec.models, strict=True)
        ]
    )

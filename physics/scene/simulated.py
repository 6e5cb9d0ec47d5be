"""The scene as a `Vehicle`."""

import math
from collections.abc import Sequence

import numpy as np

from physics.model.battery import SimulatedBattery
from physics.model.dynamics import motion_of
from physics.scene.bullet import pybullet
from physics.scene.detector import Lookout
from physics.scene.faults import Fault, Leak, LinkLoss, LoopStall, Stuck
from physics.scene.fleet import Fleet
from physics.scene.injection import Injector
from physics.scene.window import Window
from physics.scene.world import World
from physics.sensors import SimulatedSensors
from physics.sensors.fault_effects import compute_max_delay
from physics.sensors.signals import ALTITUDE_SIGNAL, ATTITUDE_SIGNAL
from vehicle.binding import bind_arguments
from vehicle.errors import VehicleError
from vehicle.files import unknown_name
from vehicle.mixer import mix, mixer_of
from vehicle.navigation import Start
from vehicle.navigation.navigator import Navigator
from vehicle.navigation.samples import SampleBuffer
from vehicle.safety.command_watchdog import CommandWatchdog
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Detection, Truth, VehicleState

WATCHDOG = CommandWatchdog()
PREFLIGHT_DURATION = 1.0  # s before time 0 in which the sensors run, with the hull at rest


class SimulatedVehicle:
    """One vehicle in PyBullet, with its sensors, navigation, battery and faults.

    `spec` is what its controllers believe. To make the truth differ, pass that as `actual`.
    With `lazy`, PyBullet may start only at the first contact: that pause must not matter.
    """

    def __init__(
        self,
        spec: VehicleSpec,
        world: World | None = None,
        start: Start | None = None,
        seed: int = 0,
        faults: Sequence[Fault] = (),
        gui: bool = False,
        actual: VehicleSpec | None = None,
        lazy: bool = False,
    ) -> None:
        world, start, actual = world or World(), start or Start(), actual or spec
        world.check_start(start, actual)
        self.spec = spec
        self.payloads = dict.fromkeys(spec.payloads, 0.0)
        sensing, looking, sea = np.random.default_rng(seed).spawn(3)
        self.fleet = fleet = Fleet(actual, 1, world, gui, sea)
        self.battery = SimulatedBattery(fleet)  # with the true charge, voltage and current
        position = np.array([start.north, start.east, start.depth])
        fleet.place(slice(None), motion_of(position, np.radians([0, 0, start.heading])))
        self._window = Window(fleet, world) if gui else None

        max_latency = actual.sensors.dvl.latency + compute_max_delay(faults)
        self._sensors = SimulatedSensors(fleet, world, sensing, max_latency=max_latency)
        self._buffer = SampleBuffer()
        self._faults = Injector(faults, fleet, self._sensors, self.battery)
        detector = actual.sensors.detector
        self._lookout = Lookout(detector, fleet, world, looking) if detector else None
        self._navigator = Navigator(spec, start, samples=self._buffer)

        self._neutral = np.zeros(len(actual.thrusters))
        self._mix = bind_arguments(mix, mixer_of(actual), examples=(self._neutral, self._neutral))
        self._commands = self._applied = self._neutral
        # Views, which follow the fleet.
        self._position, _, self._velocity = np.split(fleet.motion[0], [3, 7])
        self._attitude = self._sensors.signals[0, ATTITUDE_SIGNAL : ATTITUDE_SIGNAL + 3]
        self._thrust = fleet.thrusters["thrust"][0]
        self._armed = self._closed = self._leak = False
        self._ticks, self._nanoseconds = 0, round(1e9 * fleet.period)
        self._time = self._commanded_at = self._heard_at = 0.0
        self._charge, self._is_held = 1.0, True
        self._rest_duration = 0.0  # s spent in `wait_at_rest`
        self._detections: tuple[Detection, ...] = ()
        self._latest: VehicleState | None = None
        self._unread: VehicleState | None = None  # `_latest`, until it has been handed out
        self._samples = self._buffer.copy_rows()
        self._run_preflight()
        # Behind an emulator, a pause to compile in flight would pass for a lost link.
        fleet.warm_up()
        if not lazy:
            fleet.sync_bodies()

    def read(self) -> VehicleState:
        state, self._unread = self._unread or self._measured_state(), None
        return state

    def truth(self) -> Truth:
        sensors, battery = self._sensors, self.battery
        # A ray for the altitude signal is cast only on the ticks on which the DVL samples.
        altitude = (
            self.fleet.altitude(0) if sensors.casts_rays else sensors.signals.item(ALTITUDE_SIGNAL)
        )
        return Truth(
            self._position.copy(),
            self._attitude.copy(),
            self._velocity.copy(),
            0.0 if altitude == math.inf else altitude,  # in the bottom, or beyond the world's edge
            self._thrust.copy(),
            battery.energy,
            self.fleet.collisions.item(),
            battery.voltage,
            battery.current,
        )

    def arm(self) -> None:
        if self._closed:
            raise VehicleError("the simulation has been closed")
        self._armed, self._commands = True, self._neutral

    def command(self, commands: Array) -> Array:
        commands = np.ascontiguousarray(commands, float)
        if commands.shape != self._neutral.shape:
            raise ValueError(f"expected {len(self._neutral)} commands, not {commands.shape}")
        if self._armed and LinkLoss not in self._faults.active:
            self._commands, self._commanded_at = np.empty(commands.shape), self._time
            self._mix(commands, self._commands)
        return self._live_commands().copy()

    def set_payload(self, name: str, value: float) -> None:
        if name not in self.payloads:
            raise ValueError(unknown_name("payload", name, self.payloads))
        self.payloads[name] = value

    def wait(self) -> None:
        if self._closed:
            raise VehicleError("the simulation has been closed")
        try:
            self._tick()
            if LoopStall in self._faults.active:
                self._skip_stalled_ticks()
        except pybullet.error:
            raise VehicleError("the simulation has been closed") from None

    def wait_at_rest(self) -> None:
        """Stop the hull, and advance the sensors by one period, but not the battery or faults."""
        self._velocity[:] = 0.0
        self._ticks += 1
        self._time = self._ticks * self._nanoseconds / 1e9
        self._rest_duration += self.fleet.period
        self._sense()

    def disarm(self) -> None:
        self._armed, self._commands = False, self._neutral
        # Disarming cuts the power, so the thrusters do not run down through their lag.
        for name in ("queue", "filtered", "throttle", "thrust", "amps"):
            self.fleet.thrusters[name] = 0.0

    def close(self) -> None:
        self.disarm()
        self._closed = True
        self.fleet.close()

    def _live_commands(self) -> Array:
        expired = not WATCHDOG.allows_thrust(self._time - self._commanded_at)
        return self._neutral if expired or self.battery.charge <= 0 else self._commands

    def _run_preflight(self) -> None:
        """Run the sensors and the navigator up to time 0. Conditions of faults are not tested."""
        for tick in range(-math.ceil(PREFLIGHT_DURATION / self.fleet.period - 1e-9), 1):
            self._time, self._latest = tick * self._nanoseconds / 1e9, None
            self.fleet.environment["time"] = self._time
            self._sense()
            self._navigator.relocate(self._position.item(0), self._position.item(1), 0.0)

    def _skip_stalled_ticks(self) -> None:
        """Advance to the end of the stall. The next state has the samples of all its ticks."""
        samples = [self._samples]
        while LoopStall in self._faults.active:
            self._tick()
            samples.append(self._samples)
        self._samples = np.concatenate(samples)
        self._latest = self._unread = self._measured_state()

    def _tick(self) -> None:
        fleet, faults = self.fleet, self._faults
        self._applied, self._is_held = self._live_commands(), False
        self.battery.drive_thrusters(self._applied)
        if Stuck in faults.active:
            fleet.environment["time"] += fleet.period
        else:
            fleet.advance()
        self._ticks += 1
        self._time = self._ticks * self._nanoseconds / 1e9  # 0.3, where 3 × 0.1 would not be
        self._sense()
        if self._window:
            self._window.follow()

    def _sense(self) -> None:
        time, faults = self._time, self._faults
        faults.update(time - self._rest_duration, self._latest)
        self._sensors.sample(time, self._buffer)
        if LinkLoss in faults.active:
            self._buffer.lengths[0], self._detections = 0, ()
        else:
            self._heard_at = time
            self._charge, self._leak = self.battery.charge, Leak in faults.active
            self._detections = self._lookout.detect() if self._lookout else ()
        self._latest = self._unread = self._measured_state(has_new_samples=True)

    def _measured_state(self, has_new_samples: bool = False) -> VehicleState:
        if self._is_held:
            # The model does not describe a hull that is held, so it gets no commands.
            state = self._navigator.state(self._time)
            state.applied_commands = self._applied.copy()
        else:
            state = self._navigator.state(self._time, self._applied)
        if has_new_samples and state.samples is not None:
            self._samples = state.samples
        state.samples = self._samples
        state.link_age = self._time - self._heard_at
        state.battery, state.leak, state.detections = self._charge, self._leak, self._detections
        return state

"""What a gap in commands or telemetry does, in the simulator, the emulators and the drivers.

After `command_timeout` the thrusters are neutral, and the vehicle stays armed: the dive can go on.
After `disarm_timeout` the dive is over. Nothing ever arms a vehicle again.
"""

from dataclasses import dataclass

from vehicle.safety.failsafes import DEFAULT_DISARM_TIMEOUT, FailsafeCause

DEFAULT_COMMAND_TIMEOUT = 0.5  # s


@dataclass(frozen=True, slots=True)
class CommandWatchdog:
    command_timeout: float = DEFAULT_COMMAND_TIMEOUT
    disarm_timeout: float = DEFAULT_DISARM_TIMEOUT

    def allows_thrust(self, age: float) -> bool:
        """`age`, in s, is that of the last command on the vehicle, and of telemetry on the host."""
        return age < self.command_timeout - 1e-9

    def find_timeout(self, command_age: float, link_age: float) -> tuple[FailsafeCause, str] | None:
        """Return the cause and a description, if either gap must end the dive."""
        if command_age > self.disarm_timeout:
            return FailsafeCause.STALL, f"no command was sent for {command_age:.1f} s"
        if link_age > self.disarm_timeout:
            return FailsafeCause.LINK_LOSS, f"the link was silent for {link_age:.1f} s"
        return None

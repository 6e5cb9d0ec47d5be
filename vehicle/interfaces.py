"""The parts that the control loop is handed, and what it reports of each tick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from vehicle.spec import VehicleSpec
from vehicle.state import Array, Truth, VehicleState

Outcome = Literal["success", "failure", "aborted"]


class Vehicle(Protocol):
    """A simulated or real vehicle. Each tick the loop calls `read`, `command`, then `wait`."""

    @property
    def spec(self) -> VehicleSpec: ...

    def read(self) -> VehicleState:
        """Return the latest measured state in fresh arrays, without blocking, armed or not."""

    def truth(self) -> Truth | None:
        """Return the true state, or None on a real vehicle."""

    def arm(self) -> None:
        """Let commands reach the thrusters, starting from neutral; raise `VehicleError` if not."""

    def command(self, commands: Array) -> Array:
        """Send one command in [-1, 1] per thruster, and return those that really apply.

        They differ by the mixer, and are zero while disarmed or if any command is not finite.
        """

    def set_payload(self, name: str, value: float) -> None:
        """Set one of `spec.payloads` to a value from 0 (off, closed) to 1 (on, open)."""

    def wait(self) -> None:
        """Return at the next control instant: a simulator steps, a driver sleeps."""

    def disarm(self) -> None:
        """Stop the thrusters. Safe to call at any time, and more than once."""

    def close(self) -> None:
        """Disarm and release everything. After a takeover, leave the vehicle to its pilot."""


class Skill(Protocol):
    """Turns a velocity reference into thruster commands."""

    def reset(self) -> None:
        """Forget all earlier ticks."""

    def act(self, state: VehicleState, reference: Array) -> Array:
        """Return one command in [-1, 1] per thruster, for six body velocities. Call once a tick."""


@dataclass(slots=True, frozen=True)
class Event:
    """Something worth a line in the log."""

    time: float
    kind: Literal["safety", "mission", "payload", "operator"]
    cause: str
    action: str
    reading: float | None = None
    limit: float | None = None
    detail: str = ""


@dataclass(slots=True)
class Intent:
    """What a mission asks for on one tick."""

    reference: Array  # u v w p q r
    node: str = ""  # the running step, as a path through the tree
    outcome: Outcome | None = None  # set once the mission has ended
    payloads: Mapping[str, float] = field(default_factory=dict)  # outputs to set on this tick
    events: tuple[Event, ...] = ()


class ReferenceSource(Protocol):
    """A mission tree, or the reference generator of on-vehicle learning."""

    def tick(self, state: VehicleState) -> Intent:
        """Return what to do now."""

    def pause(self) -> None:
        """Stop the source's timers: its references are not being followed.

        Ticks stop too, except before the first bottom lock, when depth and heading are followed.
        """

    def resume(self) -> None:
        """Go on after `pause`. The vehicle may have moved."""

    def skip(self) -> None:
        """Give up the running step, at the operator's request, and go on with the next."""


@dataclass(slots=True)
class Tick:
    """One pass of the loop, as handed to the log, the score and the displays."""

    state: VehicleState
    truth: Truth | None
    requested: Array  # the reference that the mission asked for
    reference: Array  # the reference after the supervisor bounded it
    commands: Array  # as applied
    controller: Literal["skill", "fallback", "open_loop", "off"]  # where the commands came from
    node: str
    events: tuple[Event, ...]
    shadow: Array | None = None  # what a skill that is only watching would have commanded
    computation: float = 0.0  # s of host time from reading the state to sending the commands

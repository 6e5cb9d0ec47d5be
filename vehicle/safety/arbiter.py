"""The one arbiter between a skill and its fallback, for missions, tank training and avoidance."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.mixer import mix, mixer_of
from vehicle.safety.envelope.guard import Envelope
from vehicle.safety.envelope.law import NONE, OVERRIDE
from vehicle.safety.envelope.overriding import check_all
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]


class ControlArbiter:
    """Selects the commands of each vehicle of an `Envelope`.

    Each tick: bound the references, write the skill's `commands` and `is_eligible`, and call
    `select_commands`. The fallback runs on every tick, so that its state is ready to take over.
    """

    def __init__(
        self, spec: VehicleSpec, envelope: Envelope, restart_fallback: Callable[[Indices], None]
    ) -> None:
        count, shape = len(envelope.applied), envelope.applied.shape
        self.commands, self._outputs, self._uncapped = np.zeros((3, *shape))
        self.is_eligible = np.ones(count, bool)  # False where the skill must not be in control
        self.uses_fallback = np.ones(count, bool)  # on the last tick
        self.is_overridden = np.zeros(count, bool)  # by the envelope, on the last tick
        self.retreats = np.zeros((count, 6))  # the fallback's references
        self._needs_restart, self._restart_fallback = np.zeros(count, bool), restart_fallback
        mixer = mixer_of(spec)
        self._cap_commands = bind_arguments(
            _cap_commands, envelope.law, mixer, self._uncapped, self.uses_fallback, self._outputs
        )
        self._arbitrate = bind_arguments(
            _arbitrate,
            envelope.law,
            envelope.motions,
            envelope.surroundings,
            envelope.memories,
            envelope.thrusters,
            envelope.sensed,
            envelope.applied,
            envelope.references,
            envelope.verdicts,
            mixer,
            self.commands,
            self.is_eligible,
            self.retreats,
            self._outputs,
            self.uses_fallback,
            self.is_overridden,
            self._needs_restart,
        )

    def restart(self, indices: Indices | slice) -> None:
        self.uses_fallback[indices], self.is_overridden[indices] = True, False

    def select_commands(self, run_fallback: Callable[[Array], Array]) -> Array:
        """Return the commands to send. `run_fallback` maps references to the fallback's."""
        uses_fallback, needs_restart = self._arbitrate()
        if needs_restart:  # its integrator has wound up against the skill
            self._restart_fallback(np.flatnonzero(self._needs_restart))
        fallback_commands = run_fallback(self.retreats)
        if uses_fallback:
            self._uncapped[:] = fallback_commands
            self._cap_commands()
        return self._outputs.copy()

    def cap_commands(self, commands: Array) -> Array:
        """Return commands that bypass both controllers, within `max_thrust`."""
        self._uncapped[:], self.uses_fallback[:] = commands, True
        self._cap_commands()
        return self._outputs.copy()


@compiled
def _cap_row(max_thrust: float, mixer: Records, commands: Array, capped: Array) -> None:
    """Write the nearest commands that are within `max_thrust`, also after the mixer."""
    if max_thrust < 1.0:
        mix(mixer, commands / max_thrust, capped)
    for index in range(len(commands)):
        command = capped[index] * max_thrust if max_thrust < 1.0 else commands[index]
        capped[index] = min(1.0, max(-1.0, command)) if math.isfinite(command) else 0.0


@compiled
def _cap_commands(
    laws: Records, mixer: Records, commands: Array, is_selected: Mask, outputs: Array
) -> None:
    for index in range(len(commands)):
        if is_selected[index]:
            _cap_row(laws[0].max_thrust, mixer, commands[index], outputs[index])


@compiled
def _arbitrate(
    laws: Records,
    motions: Records,
    surroundings: Records,
    memories: Records,
    thrusters: Records,
    sensed: Array,
    applied: Array,
    references: Array,
    verdicts: Array,
    mixer: Records,
    commands: Array,
    is_eligible: Mask,
    retreats: Array,
    outputs: Array,
    uses_fallback: Mask,
    is_overridden: Mask,
    needs_restart: Mask,
) -> tuple[bool, bool]:
    """Return whether any vehicle uses the fallback, and whether any fallback needs a restart."""
    for index in range(len(commands)):
        needs_restart[index] = not uses_fallback[index]
        uses_fallback[index] = not is_eligible[index]
        for command in commands[index]:
            uses_fallback[index] |= not math.isfinite(command)
        # The fallback goes on from the commands last applied, so those are checked in its place.
        candidate = applied[index] if uses_fallback[index] else commands[index]
        _cap_row(laws[0].max_thrust, mixer, candidate, outputs[index])
        for axis in range(6):
            retreats[index, axis] = references[index, axis]
    check_all(laws, motions, surroundings, memories, thrusters, sensed, outputs, retreats, verdicts)
    any_fallback = any_restart = False
    for index in range(len(commands)):
        is_overridden[index] = verdicts[index, OVERRIDE] != NONE
        uses_fallback[index] |= is_overridden[index]
        needs_restart[index] &= is_overridden[index]
        any_fallback |= uses_fallback[index]
        any_restart |= needs_restart[index]
    return any_fallback, any_restart

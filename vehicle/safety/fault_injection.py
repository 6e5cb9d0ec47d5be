"""Skills that misbehave on purpose, for trying the supervisor."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from vehicle.interfaces import Skill
from vehicle.state import Array, VehicleState

Behaviour = Literal["random", "full", "inverted", "nan", "crash"]
MAX_HOLD_TIME = 4.0  # s that random commands may be held: slow thrusters ignore quick changes


class FaultInjectingSkill:
    """Flies as `skill` does, except while `active` says otherwise."""

    def __init__(
        self,
        skill: Skill,
        behaviour: Behaviour,
        seed: int,
        active: Callable[[VehicleState], bool] = lambda _: True,
    ) -> None:
        self._skill, self._behaviour, self._seed, self._active = skill, behaviour, seed, active
        self.reset()

    def reset(self) -> None:
        self._skill.reset()
        self._rng = np.random.default_rng(self._seed)
        self._held_commands, self._hold_end_time = np.zeros(0), -np.inf

    def act(self, state: VehicleState, reference: Array) -> Array:
        commands = self._skill.act(state, reference)
        if not self._active(state):
            return commands
        if self._behaviour == "crash":
            raise RuntimeError("an injected fault")
        if self._behaviour == "nan":
            return np.full_like(commands, np.nan)
        if self._behaviour == "inverted":
            return -commands
        if state.time >= self._hold_end_time:
            self._held_commands = self._rng.uniform(-1.0, 1.0, len(commands))
            self._hold_end_time = state.time + MAX_HOLD_TIME * self._rng.random() ** 3
            if self._behaviour == "full":
                self._held_commands, self._hold_end_time = (
                    np.sign(self._held_commands),
                    state.time + 5 * MAX_HOLD_TIME,
                )
        return self._held_commands.copy()

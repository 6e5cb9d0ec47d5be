"""What the vehicle is asked to do, in place of a mission: practise, fly the trial, and surface."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from skills.adaptation.settings import Adaptation
from skills.adaptation.trainee import Trainee
from skills.adaptation.trial import (
    HALF_SECONDS,
    PAIR_SECONDS,
    SETTLING_SECONDS,
    Contender,
    Errors,
    Pair,
    errors_of,
)
from skills.batch import READINGS, readings_of
from skills.learned.observation import error_weights
from skills.tank.goals import Room
from skills.task.references import References
from vehicle.guidance import Guidance
from vehicle.interfaces import Event, Intent
from vehicle.safety.supervisor import Supervisor
from vehicle.spec import VehicleSpec
from vehicle.state import Array, VehicleState

PRACTICE = "practice"  # the first part of a tick's node; the rest changes with each goal
EPISODE_SECONDS = 60.0  # of goals, between returns to the middle
LONGEST_RECENTRING = 30.0  # s
LONGEST_WAIT = 120.0  # s for the learner's last round
LONGEST_ASCENT = 120.0  # s
MOST_BENCHINGS = 5  # in the tries at one leg
TRIAL_REACH = 0.7  # the share of the room that a trial's goal may cross
LEAST_DEPTH_MARGIN = 0.5  # m under a limit on depth that count as having come up to it
ABOVE = -1.0  # m: a depth to aim for, so that the ascent does not slow before the surface


class Practice:
    """A `ReferenceSource`. Its script yields one intent a tick, and reads `_state` in between."""

    def __init__(
        self,
        spec: VehicleSpec,
        settings: Adaptation,
        trainee: Trainee,
        rng: np.random.Generator,
        practised: int,
    ) -> None:
        """`practised` is the number of ticks of practice in earlier dives."""
        self._spec, self.practised = spec, practised
        self.wanted = settings.rounds * settings.round_ticks(spec.control_period)
        self.taught = practised >= self.wanted  # the trainee has the last policy
        self.failure = ""  # set from any thread, to end the dive
        self.pairs: list[Pair] = []
        self._settings, self._trainee = settings, trainee
        goal_rng, trial_rng = rng.spawn(2)
        self._goals = References(spec, 1, goal_rng)
        self._trial_goals = References(spec, 1, trial_rng, "steps")
        self._guidance, self._weights = Guidance(spec), error_weights(spec)
        self._readings = np.zeros((1, READINGS))
        self._interrupted = False
        self._script = self._fly()

    def prepare(self, state: VehicleState, supervisor: Supervisor, room: Room) -> None:
        """Call before arming: compiled code is slow on its first call."""
        self._state, self._supervisor, self._room = state, supervisor, room
        self._next_goal()
        self._to_the_middle()
        self._guidance.hold(state, None, 0.0, 0.0)

    def tick(self, state: VehicleState) -> Intent:
        self._state = state
        if self.failure:
            event = Event(state.time, "mission", "learner", "fail", detail=self.failure)
            return Intent(np.zeros(6), outcome="failure", events=(event,))
        return next(self._script)

    def pause(self) -> None:
        """The script counts ticks, so it has no timer to stop."""

    def resume(self) -> None:
        self._interrupted = True

    def skip(self) -> None:
        """Go back to the middle for a new goal, or to fly the trial's leg again."""
        self._interrupted = True

    def progress(self) -> tuple[float, float]:
        """Return the share that is done, and about how many seconds are left."""
        period, settings = self._spec.control_period, self._settings
        left = max(0, self.wanted - self.practised) * period
        left += (settings.pairs - len(self.pairs)) * PAIR_SECONDS
        return 1 - left / (self.wanted * period + settings.pairs * PAIR_SECONDS), left

    def _fly(self) -> Iterator[Intent]:
        self._trainee.flying, self._trainee.exploring = "new", True
        episodes = self._episodes()
        while self.practised < self.wanted:
            yield next(episodes)
            self.practised += 1
        self._trainee.exploring = False

        for _ in self._ticks(LONGEST_WAIT):
            if self.taught:
                break
            yield Intent(self._to_the_middle(), "waiting for the learner")
        else:
            self.failure = f"the learner's last round took over {LONGEST_WAIT:g} s"
            yield Intent(np.zeros(6))

        for number in range(1, self._settings.pairs + 1):
            goal, flown = self._trial_goal(), {}
            # Taking turns to go first cancels whatever drifts, such as the battery's voltage.
            order: tuple[Contender, ...] = ("old", "new") if number % 2 else ("new", "old")
            for contender in order:
                self._trainee.flying = contender
                flown[contender] = yield from self._leg(goal, f"trial/goal {number}/{contender}")
            self.pairs.append(Pair(goal=goal.tolist(), old=flown["old"], new=flown["new"]))

        self._trainee.flying = "old"
        yield from self._surface()
        while True:
            yield Intent(np.zeros(6), "surface", "success")

    def _episodes(self) -> Iterator[Intent]:
        number = 0
        while True:
            yield from self._recentre(f"{PRACTICE}/to the middle")
            self._goals.restart(slice(None))
            for _ in self._ticks(EPISODE_SECONDS):
                reference = self._next_goal()
                number += int(self._goals.changed[0])
                yield Intent(reference, f"{PRACTICE}/goal {number}")
                # Awash, it is another vehicle, and nothing is learned from it.
                if self._interrupted or self._state.position[2] < self._guidance.surface_depth:
                    break

    def _leg(self, goal: Array, node: str) -> Generator[Intent, None, Errors]:
        """Fly a goal and then its opposite, from the middle, until nothing interrupts that."""
        benchings = 0
        while True:
            if benchings == MOST_BENCHINGS:
                self.failure = "the trial cannot be flown: the PID keeps taking over"
            yield from self._recentre(node, SETTLING_SECONDS)
            errors = []
            for reference in (sign * goal for sign in (1, -1) for _ in self._ticks(HALF_SECONDS)):
                yield Intent(reference, node)
                # The PID's errors must count for neither skill.
                benchings += self._supervisor.fallback_active
                if self._interrupted or self._supervisor.fallback_active:
                    break
                errors.append(np.linalg.norm(self._weights * (self._state.velocity - reference)))
            else:
                return errors_of(np.reshape(errors, (2, -1)), self._spec.control_period)

    def _recentre(self, node: str, at_least: float = 0.0) -> Iterator[Intent]:
        sensed, least = self._supervisor.envelope.sensed, len(self._ticks(at_least))
        for tick in self._ticks(LONGEST_RECENTRING):
            ready = tick >= least and not self._supervisor.fallback_active
            if ready and self._room.in_the_middle(sensed)[0]:
                break
            yield Intent(self._to_the_middle(), node)
        self._interrupted = False

    def _surface(self) -> Iterator[Intent]:
        """Come up as far as the limits let it, unless there is something overhead."""
        if self._supervisor.failsafes.overhead is not None:
            return
        least = self._supervisor.limits.min_depth
        top = self._guidance.surface_depth if least is None else least + LEAST_DEPTH_MARGIN
        heading = float(self._state.attitude[2])
        for _ in self._ticks(LONGEST_ASCENT):
            if self._state.position[2] < top:
                return
            yield Intent(self._guidance.hold(self._state, None, ABOVE, heading), "surface")

    def _next_goal(self) -> Array:
        readings_of(self._state, self._readings[0])
        references = self._goals.next(self._readings)
        self._room.fit(self._goals, self._supervisor.envelope, references)
        return np.asarray(references[0])

    def _to_the_middle(self) -> Array:
        references = np.zeros((1, 6))
        self._room.recentre(self._supervisor.envelope.sensed, np.ones(1, bool), references)
        return np.asarray(references[0])

    def _trial_goal(self) -> Array:
        """Draw one of the benchmark's steps, slowed if it would not fit the tank."""
        self._trial_goals.restart(slice(None))
        goal: Array = self._trial_goals.next(self._readings)[0]
        for axes, room in ((slice(0, 2), self._room.radius), (slice(2, 3), self._room.height)):
            goal[axes] /= max(1, np.linalg.norm(goal[axes]) * HALF_SECONDS / (TRIAL_REACH * room))
        return goal

    def _ticks(self, seconds: float) -> range:
        return range(math.ceil(seconds / self._spec.control_period - 1e-9))

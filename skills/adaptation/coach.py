"""Between the flight and the learner's process: asks for each round, and hands its policy over."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from skills.adaptation.practice import Practice
from skills.adaptation.records import NEW, Records
from skills.adaptation.trainee import Trainee
from skills.learned.policy import LearnedSkill
from skills.learned.saved import SavedSkill
from skills.training.checkpoint import Row
from vehicle.errors import InputError, VehicleError
from vehicle.interfaces import Tick

MOST_MISSING = 20.0  # s of practice


class Lesson(NamedTuple):
    skill: LearnedSkill
    ticks: int  # of practice, in all dives so far
    row: Row  # empty if there was nothing new to learn from


class StudentProcess:
    def __init__(self, records: Records) -> None:
        self._folder = records.folder
        # In a group of its own, so that Ctrl-C reaches only the flight.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skills.adaptation.student", records.folder.resolve()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,
        )

    def learn(self) -> Lesson:
        """Ask for a round, and wait for it."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # it may have said why
            self._process.stdin.write(b"\n")
        if not (line := self._process.stdout.readline()):
            raise VehicleError(f"the learner stopped, with status {self._process.wait()}")
        answer = json.loads(line)
        if "error" in answer:
            raise InputError(answer["error"])
        return Lesson(SavedSkill.read(self._folder / NEW).skill(), answer["ticks"], answer["row"])

    def close(self) -> None:
        """Stop it at once: its files are always whole, and the log keeps what it had to learn."""
        with self._process:
            self._process.kill()


class Coach:
    """An observer, which waits for each round.

    On a real vehicle the loop gives every observer a thread, so no command waits. In the simulator
    the wait stops the clock, so each policy is held back for the round that it could have taken.
    """

    def __init__(
        self,
        records: Records,
        student: StudentProcess,
        practice: Practice,
        trainee: Trainee,
        flush_log: Callable[[], None],
        report: Callable[[Row], None] | None,
    ) -> None:
        plan = records.plan
        self._student, self._practice, self._trainee = student, practice, trainee
        self._simulated, self._flush_log, self._report = plan.simulated, flush_log, report
        self._period = plan.vehicle.control_period
        self._round_ticks = plan.settings.round_ticks(self._period)
        self._asked_at = practice.practised
        self._held: LearnedSkill | None = None
        self._held_for = 0  # more ticks

    def __call__(self, tick: Tick) -> None:
        practice, rounds = self._practice, self._round_ticks
        self._held_for -= 1
        self._hand_over()
        if practice.failure or practice.practised // rounds == self._asked_at // rounds:
            return
        self._asked_at = practice.practised
        if self._simulated:
            self._flush_log()
        try:
            lesson = self._student.learn()
        except (InputError, VehicleError) as error:
            practice.failure = str(error)
            return
        if (missing := (self._asked_at - lesson.ticks) * self._period) > MOST_MISSING:
            practice.failure = f"{missing:.0f} s of practice have not reached the log on disk"
            return
        self._held, self._held_for = lesson.skill, rounds if self._simulated else 0
        self._hand_over()
        if lesson.row and self._report:
            self._report(lesson.row)

    def _hand_over(self) -> None:
        if self._held is not None and self._held_for <= 0:
            self._trainee.new.policy, self._held = self._held.policy, None
            self._practice.taught = self._asked_at >= self._practice.wanted

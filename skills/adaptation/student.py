"""The learner. Each round it refits the model, follows the model's gradients, and then runs DDPG.

As a program it serves one folder: a line on standard input asks for a round, and a line of JSON
answers. It ends when standard input does, so it cannot outlive the flight.
"""

import json
import math
import os
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from physics.identification import identify, read_recording
from physics.model import Dynamics
from skills.adaptation.experience import Experience
from skills.adaptation.records import NEW, OLD, VEHICLE_FILE, Records, training_settings
from skills.learned.observation import make_observation
from skills.learned.policy import LearnedSkill
from skills.learned.saved import SavedSkill
from skills.learned.tensors import prefixed, under
from skills.task.conditions import Conditions
from skills.task.environment import VelocityVectorEnv
from skills.task.scoring import evaluate
from skills.training.checkpoint import Row
from skills.training.ddpg import DdpgStage, Learner
from skills.training.networks import (
    Actor,
    Critic,
    arrays_of,
    follow,
    load_arrays,
    load_optimiser,
    one_thread,
    optimiser_arrays,
    set_rate,
)
from skills.training.replay import Batch
from skills.training.settings import Refinement, WarmStart
from skills.training.shard import Shard
from skills.training.whitening import WhitenedAdam
from vehicle.errors import InputError
from vehicle.spec import VehicleSpec

VEHICLES = 64  # that are simulated at once
SIMULATED_TICKS = 150  # that they fly for the replay in each round
SIMULATED_REPLAY = 50_000  # transitions
EXAM_VEHICLES, EXAM_SEED = 32, 0xADA
FIRST_FIT = 45.0  # s of practice
REFIT_GROWTH = 1.9  # the practice grows by this factor between fits, which are dear
FINAL_SHARE = 0.1  # the learning rate of the model's updates falls to this share
ACTOR_DELAY = 2  # critic updates for each of the actor's
DIVERGED = 2.5  # a policy with this many times the old one's error on the model is never flown
NICENESS = 10


class Student:
    def __init__(self, records: Records) -> None:
        plan, self._records = records.plan, records
        self._settings = settings = plan.settings
        self._old = old = SavedSkill.read(records.folder / OLD)
        trained = training_settings(old)
        ddpg = {"replay": SIMULATED_REPLAY, "noise_reversion": settings.noise_reversion}
        self._task = trained.task.model_copy(update={"conditions": settings.conditions})
        trained = trained.model_copy(update={"ddpg": trained.ddpg.model_copy(update=ddpg)})
        arrays, self.progress = records.checkpoint()
        self._rng = np.random.default_rng([plan.seed, self.progress.ticks])
        self._round_ticks = settings.round_ticks(plan.vehicle.control_period)

        model = self._model
        sizes = make_observation(old.record.observation, model, 1).size, len(model.thrusters)
        actor, critic = Actor(*sizes, trained.networks), Critic(*sizes, trained.networks)
        actor.adopt(old.actor)
        load_arrays(critic, old.critic)
        refinement = Refinement(
            actor_rate=settings.actor_rate, noise=settings.noise, anchor=settings.anchor
        )
        self._learner = Learner(actor, critic, model, trained, refinement)
        self._optimiser = WhitenedAdam(actor)  # of the updates through the model
        if arrays:
            self._learner.load(under("ddpg", arrays))
            load_optimiser(self._optimiser, under("model", arrays))
        # Pauses and trials take up rows too.
        self._experience = Experience(model, trained, 2 * settings.rounds * self._round_ticks)
        self._simulate()

    @property
    def _model(self) -> VehicleSpec:
        """The fitted vehicle, with the ranges by which the old skill scales what it sees."""
        return self.progress.model.model_copy(update={"axes": self._old.record.vehicle.axes})

    def learn(self) -> Row:
        """Learn from the practice that is new, and save the new skill and a checkpoint."""
        progress, experience = self.progress, self._experience
        experience.read(self._records.logs())
        # Practice whose log has been lost or cut short is flown again.
        progress.ticks = min(progress.ticks, len(experience.errors))
        progress.fitted_at = min(progress.fitted_at, progress.ticks)
        # A computer that has fallen behind makes fewer updates, or it would never catch up.
        ticks = min(len(experience.errors) - progress.ticks, self._round_ticks)
        row: Row = {}
        if ticks > 0:
            flown = float(np.nanmean(experience.errors[progress.ticks :]))
            progress.ticks = len(experience.errors)
            row |= self._refit()
            self._follow_the_model(ticks)
            row |= self._run_ddpg(ticks) | self._examine() | {"flown_error": flown}
            finite = all(math.isfinite(float(value)) for value in row.values())
            if not finite or float(row["new_mean"]) > DIVERGED * float(row["old_mean"]):
                raise InputError("learning diverged: begin again with lower rates")
            row = {
                "seconds": round(progress.ticks * progress.model.control_period, 1),
                "transitions": len(experience.replay),
                "updates": progress.updates,
                **{name: float(f"{value:.4g}") for name, value in row.items()},
            }
            progress.rows.append(row)
        self._save()
        return row

    def _simulate(self) -> None:
        """Launch fleets of the model as it now is, and an empty replay: saved skills carry none."""
        model, task = self._model, self._task
        self._shard = Shard(model, task, WarmStart(), VEHICLES, int(self._rng.integers(2**63)))
        env = VelocityVectorEnv(model, VEHICLES, task, Dynamics)
        self._simulation = DdpgStage(self._learner, env, self._rng)

    def _refit(self) -> Row:
        progress, stated = self.progress, self._records.plan.vehicle
        due = max(FIRST_FIT / stated.control_period, REFIT_GROWTH * progress.fitted_at)
        if not self._settings.refit or progress.ticks < due:
            return {}
        recordings = []
        for log in self._experience.logs:
            with suppress(InputError):  # a dive of a tick or two
                recordings.append(read_recording(log, stated))
        try:
            fit = identify(recordings, stated)
        except InputError:
            return {}  # too little of it is usable so far
        progress.fitted_at = progress.ticks
        if fit.trustworthy:
            fit.write(self._records.folder / VEHICLE_FILE)
            progress.model = fit.vehicle
            self._simulate()
        return {"model_error": fit.error_ratio}

    def _follow_the_model(self, ticks: int) -> None:
        settings, learner = self._settings, self._learner
        if settings.refit and not self.progress.fitted_at:
            return  # the stated model has nothing new to say
        done = min(1.0, self.progress.ticks / (settings.rounds * self._round_ticks))
        set_rate(self._optimiser, settings.model_rate * (1 - (1 - FINAL_SHARE) * done))
        for _ in range(round(settings.model_updates * ticks / self._round_ticks)):
            gradients, _ = self._shard.gradients(learner.actor.policy())
            for parameter, gradient in zip(learner.actor.parameters(), gradients, strict=True):
                parameter.grad = torch.from_numpy(gradient)
            self._optimiser.step()

    def _run_ddpg(self, ticks: int) -> Row:
        settings, learner, real = self._settings, self._learner, self._experience.replay
        for network in (learner.first_actor, learner.target_actor):
            follow(network, learner.actor, 1.0)
        if not (settings.updates_per_step and len(real)):
            return {}
        for _ in range(SIMULATED_TICKS):
            self._simulation.fly(1.0)
        from_real = max(1, round(settings.real_share * settings.batch))
        shares = [(real, from_real), (self._simulation.replay, settings.batch - from_real)]
        critic_first, losses = not self.progress.updates, []
        for update in range(ticks * settings.updates_per_step):
            parts = (replay.sample(size, self._rng) for replay, size in shares if size)
            batch = Batch(*map(torch.cat, zip(*parts, strict=True)))
            losses.append(learner.update_critic(batch))
            if not critic_first and update % ACTOR_DELAY == 0:
                learner.update_actor(batch)
        self.progress.updates += len(losses)
        return {"critic_loss": float(np.mean(losses))}

    def _examine(self) -> Row:
        """Score both skills on the model: a forecast of the trial, which alone decides."""
        model = self._model
        row: Row = {}
        new = LearnedSkill(model, self._learner.deployed.policy(), self._old.record.observation)
        for name, skill in (("old", self._old.skill()), ("new", new)):
            score = evaluate(
                skill,
                Conditions(own_sensors=1.0),
                spec=self.progress.model,
                vehicles=EXAM_VEHICLES,
                seed=EXAM_SEED,
                make_fleet=Dynamics,
            )
            row |= {f"{name}_mean": score.mean, f"{name}_steady": score.steady}
        return dict(row)

    def _save(self) -> None:
        learner, records = self._learner, self._records
        changes = {"vehicle": self._model, "seed": records.plan.seed, "stage": "adaptation"}
        record = self._old.record.model_copy(update=changes)
        skill = SavedSkill(record, learner.deployed.exported(), arrays_of(learner.critic))
        skill.write(records.folder / NEW)
        arrays = prefixed("model", optimiser_arrays(self._optimiser))
        records.save_checkpoint(arrays | prefixed("ddpg", learner.arrays()), self.progress)


def serve(folder: Path) -> None:
    with one_thread(), suppress(BrokenPipeError):
        try:
            records = Records.read(folder)
            if not records.plan.simulated:
                os.nice(NICENESS)
            student = Student(records)
            for _ in sys.stdin:
                row = student.learn()
                print(json.dumps({"ticks": student.progress.ticks, "row": row}), flush=True)
        except InputError as error:
            print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))

"""Scoring a policy as it trains, beside the PID."""

from physics.model import Dynamics
from skills.batch import BatchSkill
from skills.pid import PidSkill
from skills.task.conditions import SUITES
from skills.task.scoring import Score, evaluate
from skills.training.checkpoint import Row
from vehicle.spec import VehicleSpec

VEHICLES = 64
SEED = 0x7EA1  # not the seed that `divetree evaluate` scores with


class Examiner:
    """In open water PyBullet only carries the model's motion, so exams use the model alone."""

    def __init__(self, spec: VehicleSpec) -> None:
        self._baseline = self._scores(PidSkill(spec))

    def examine(self, skill: BatchSkill) -> Row:
        """Return each suite's `mean` and `steady` as ratios to the PID's, and one `score`.

        The score is the mean over the suites of (mean + steady), relative to the PID's.
        """
        row: Row = {}
        total = 0.0
        for suite, score in self._scores(skill).items():
            pid = self._baseline[suite]
            row[f"{suite}_mean"] = round(score.mean / pid.mean, 4)
            row[f"{suite}_steady"] = round(score.steady / pid.steady, 4)
            total += (score.mean + score.steady) / (pid.mean + pid.steady)
        return {"score": round(total / len(SUITES), 4)} | row

    @staticmethod
    def _scores(skill: BatchSkill) -> dict[str, Score]:
        return {
            suite: evaluate(skill, conditions, vehicles=VEHICLES, seed=SEED, make_fleet=Dynamics)
            for suite, conditions in SUITES.items()
        }

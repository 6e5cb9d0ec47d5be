"""The paired trial: the old skill and the new fly the same goals, and the new must clearly win."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel

from vehicle.state import Array

Contender = Literal["old", "new"]

SETTLING_SECONDS = 3.0  # in the middle of the tank, before each leg
HALF_SECONDS = 8.0  # a leg flies its goal for this long, and then the opposite, which leads back
STEADY_SECONDS = 3.0  # the end of each half
PAIR_SECONDS = 2 * (SETTLING_SECONDS + 2 * HALF_SECONDS)

CONFIDENCE = 0.95
# A smaller gain may be an accident of the trial's few goals, and is not worth a proven skill.
WORTHWHILE = 0.9


class Errors(BaseModel):
    """Weighted velocity errors in m/s, as the vehicle's own sensors measured them."""

    mean: float
    steady: float


def errors_of(halves: Array, period: float) -> Errors:
    """Score a leg from two rows of errors, one for each half."""
    steady = halves[:, -math.ceil(STEADY_SECONDS / period) :]
    return Errors(mean=float(halves.mean()), steady=float(steady.mean()))


class Pair(BaseModel):
    goal: list[float]
    old: Errors
    new: Errors


class Verdict(BaseModel):
    pairs: list[Pair]
    old: Errors
    new: Errors
    ratio: float  # of mean + steady, new over old: the geometric mean over the pairs
    ratio_at_most: float  # its one-sided confidence bound
    kept: bool
    why: str


def judge(pairs: list[Pair]) -> Verdict:
    from scipy.special import stdtrit

    # Pairs × skills × figures. The least of errors keeps a perfect leg's logarithm finite.
    table = 1e-9 + np.array([[(e.mean, e.steady) for e in (p.old, p.new)] for p in pairs])
    gains = np.diff(np.log(table.sum(axis=2)))
    doubt = stdtrit(len(pairs) - 1, CONFIDENCE) * gains.std(ddof=1) / math.sqrt(len(pairs))
    ratio, at_most = math.exp(gains.mean()), math.exp(gains.mean() + doubt)
    old, new = (Errors(mean=mean, steady=steady) for mean, steady in table.mean(axis=0).tolist())

    objection = ""
    if ratio > WORTHWHILE:
        objection = f", and it must be under {WORTHWHILE:.2f}"
    elif at_most >= 1:
        objection = ", but the pairs disagree too much to be sure of that"
    elif new.mean > old.mean or new.steady > old.steady:
        objection = f", but its {'mean' if new.mean > old.mean else 'steady'} error is larger"
    why = f"Over {len(pairs)} paired goals the new skill's error is {ratio:.2f} times the old one's"
    return Verdict(
        pairs=pairs,
        old=old,
        new=new,
        ratio=ratio,
        ratio_at_most=at_most,
        kept=not objection,
        why=f"{why}{objection}.",
    )

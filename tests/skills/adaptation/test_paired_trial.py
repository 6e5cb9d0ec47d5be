import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.adaptation.settings import Adaptation
from skills.adaptation.trial import PAIR_SECONDS, Errors, Pair, judge


def pairs_with(mean_ratios, steady_ratios=None):
    """Goals of very different difficulty, on which the new skill has these shares of the error."""
    steady_ratios = mean_ratios if steady_ratios is None else steady_ratios
    sizes = np.geomspace(0.02, 0.2, len(mean_ratios))
    return [
        Pair(
            goal=[0.0] * 6,
            old=Errors(mean=size, steady=size / 5),
            new=Errors(mean=size * mean, steady=size / 5 * steady),
        )
        for size, mean, steady in zip(sizes, mean_ratios, steady_ratios, strict=True)
    ]


def test_a_clear_gain_is_kept_however_the_goals_differ():
    verdict = judge(pairs_with([0.7, 0.8, 0.75, 0.72]))
    assert verdict.kept
    assert verdict.ratio == pytest.approx(0.7415, abs=1e-3)
    assert verdict.ratio_at_most == pytest.approx(0.795, abs=2e-3)


@pytest.mark.parametrize(
    ("pairs", "why"),
    [
        (pairs_with([0.95] * 9), "must be under 0.90"),
        (pairs_with([0.2, 1.3, 1.2, 0.9]), "disagree"),
        (pairs_with([0.6] * 9, [1.5] * 9), "steady error is larger"),
    ],
)
def test_a_small_doubtful_or_lopsided_gain_is_not(pairs, why):
    verdict = judge(pairs)
    assert not verdict.kept
    assert why in verdict.why


@given(st.lists(st.floats(0, 5), min_size=3, max_size=16))
def test_a_skill_with_more_error_in_all_is_never_kept(ratios):
    verdict = judge(pairs_with(ratios))
    assert not verdict.kept or verdict.new.mean <= verdict.old.mean


@given(st.floats(4, 120), st.floats(1, 45))
def test_practice_and_the_trial_fit_the_minutes(minutes, round_seconds):
    settings = Adaptation(minutes=minutes, round_seconds=round_seconds)
    assert settings.rounds >= 1
    assert (settings.rounds + 1) * round_seconds + settings.pairs * PAIR_SECONDS < 60 * minutes

"""A subject's successes, and their tests against the chance of each trial."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage, special

from trialflow.analysis.arrays import Flags, Floats, Ints
from trialflow.analysis.choices.chance import habit_chance
from trialflow.analysis.choices.right_answers import trials_with_right_answer
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.analysis.cohorts import evidence
from trialflow.specs.significance import ALPHA

CORRECT, REWARD = "correct", "reward"
SMOOTHING, LEAST_SMOOTHING, MOST_SMOOTHING = 0.01, 10, 200
"""The SD of the kernel that smooths chance for a curve: a share of the trials, within limits."""
_LOGIT_STEP, _SHARE_STEP = 0.1, 0.005
"""Tests and curves take time for each different chance, so those within a step are joined."""


@dataclass(frozen=True)
class Scores:
    """The counted trials that were a success or a failure."""

    scored_by: str
    """`correct` if the subject has that column, and else `reward`."""
    session: Ints
    success: Flags
    chance: Floats | None
    """None if a reward is not known to mean a right answer, or if one option was always right."""

    @classmethod
    def of(cls, trials: ChoiceTrials) -> Self | None:
        """The subject's scores, if it has any."""
        for column, success in ((CORRECT, trials.correct), (REWARD, trials.success)):
            if success is not None and (scored := trials.counted & ~np.isnan(success)).any():
                chance = _chance(trials, column, success, scored)
                return cls(column, trials.session[scored], success[scored] > 0, chance)
        return None

    def tests(self) -> dict[str, Any]:
        """The test of the whole score, and the trial by which it was evidently above chance.

        Each has half of the 5% risk of a false claim, so the p-value is doubled.
        """
        if self.chance is None:
            return {}
        steps = np.round(special.logit(self.chance) / _LOGIT_STEP)
        _, level, counts = np.unique(steps, return_inverse=True, return_counts=True)
        joined = (np.bincount(level, self.chance) / counts)[level]
        evident = evidence.evident_trial(self.success, self.chance, ALPHA / 2)
        whole = evidence.score_test(self.success, joined)
        return whole._asdict() | {"p_value": min(1, 2 * whole.p_value), "evident_trial": evident}

    def baseline(self) -> Floats:
        """The level from which its curve departs: chance, smoothed; or else the mean score."""
        if self.chance is None:
            return in_steps(np.full(len(self.success), self.success.mean()))
        width = np.clip(SMOOTHING * len(self.chance), LEAST_SMOOTHING, MOST_SMOOTHING)
        return in_steps(ndimage.gaussian_filter1d(self.chance, width))


def in_steps(chance: Floats) -> Floats:
    """Chances rounded for a learning curve."""
    return np.asarray(
        ((chance / _SHARE_STEP).round() * _SHARE_STEP).clip(_SHARE_STEP, 1 - _SHARE_STEP)
    )


def _chance(trials: ChoiceTrials, column: str, success: Floats, scored: Flags) -> Floats | None:
    if len(trials.options) < 2 or trials.choice_decides(np.where(scored, success, np.nan)):
        return None
    if column == CORRECT:
        return habit_chance(trials, success, scored)
    if (is_clear := trials_with_right_answer(trials, scored)) is None:
        return None
    chance, unclear = habit_chance(trials, success, scored), success[scored][~is_clear]
    # Trials without a right answer may pay at any rate, so that rate is their chance.
    chance[~is_clear] = (unclear.sum() + 0.5) / (len(unclear) + 1)
    return chance

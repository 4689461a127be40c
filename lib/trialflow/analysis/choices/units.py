"""Take the units out of a subject's stimuli and rewards, so that no fit depends on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from trialflow.analysis.arrays import Floats
from trialflow.analysis.choices.regressors import BIAS, require_distinct
from trialflow.analysis.choices.trials import ChoiceTrials


def _rewards(trials: ChoiceTrials) -> Floats:
    given = trials.correct if trials.reward is None else trials.reward
    if given is None:
        return np.full(len(trials), np.nan)
    return np.where(np.isfinite(given), given, np.nan)


class Units(NamedTuple):
    """The sizes of some stimuli and of the rewards, in the trials that are fitted."""

    means: Mapping[str, float]
    spreads: Mapping[str, float]
    reward: float
    """The root mean square. Rewards are not centred, since 0 means no reward."""

    @classmethod
    def of(cls, trials: ChoiceTrials, stimuli: Sequence[str]) -> Self:
        """It raises `CannotFit` if a stimulus is constant, or follows from the others."""
        columns = {name: trials.stimuli[name] for name in stimuli}
        require_distinct(columns | {BIAS: np.ones(len(trials))}, trials)
        rewards = _rewards(trials)[trials.counted]
        rewards = rewards[~np.isnan(rewards)]
        return cls(
            {name: float(values[trials.counted].mean()) for name, values in columns.items()},
            {name: float(values[trials.counted].std()) for name, values in columns.items()},
            float(np.sqrt(np.mean(rewards**2))) if rewards.any() else 1.0,
        )

    def stimuli(self, trials: ChoiceTrials) -> list[Floats]:
        """Each stimulus, as standard scores."""
        return [
            (trials.stimuli[name] - self.means[name]) / self.spreads[name] for name in self.means
        ]

    def rewards(self, trials: ChoiceTrials) -> Floats:
        """Each trial's reward or, in a subject without rewards, whether it was correct; or NaN."""
        return _rewards(trials) / self.reward

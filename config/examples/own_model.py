"""A plugin with a model of choices: a habit of repeating whatever was chosen lately."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from trialflow.extend import (
    CannotFit,
    ChoiceModel,
    ChoiceModelSpec,
    Count,
    Parameter,
    register,
    spec,
)


@spec
class HabitOptions:
    window: Count = 5
    """How many earlier trials make the habit."""


@dataclass
class Habit(ChoiceModel):
    strength: float
    window: int

    n_parameters = 1

    @classmethod
    def fit(cls, trials, options, rng):
        def loss(strength):  # `log_likelihood` leaves out the trials that are not `counted`
            return -cls(strength, options.window).log_likelihood(trials)

        found = minimize_scalar(loss, bounds=(-20, 20))
        if abs(found.x) > 19:
            raise CannotFit("the habit has no exceptions, so its strength would be infinite")
        return cls(found.x, options.window)

    def parameters(self):
        return [Parameter("strength", self.strength)]

    def probabilities(self, trials):
        lags = range(1, self.window + 1)
        shares = [
            np.mean([trials.earlier(trials.choice == option, lag) for lag in lags], axis=0)
            for option in range(len(trials.options))
        ]
        return softmax(self.strength * np.transpose(shares), axis=1)


register(
    ChoiceModelSpec(
        key="habit",
        summary="Repeats what it has chosen lately",
        implementation=f"{__name__}:Habit",
        options=HabitOptions,
        method="Each option's logit is `strength` times its share of the last `window` choices.",
    )
)

"""Simulated subjects that learn from rewards, a trial at a time."""

import math
from typing import NamedTuple

import numpy as np

from trialflow.analysis.choices.trials import ChoiceTrials


class Learner(NamedTuple):
    """A subject in a task where one port pays on 80% of trials and the others on 20%."""

    alpha: float = 0.3
    beta: float = 3.0
    forgetting: float = 0.0
    perseveration: float = 0.0
    perseveration_rate: float = 1.0
    bias: float = 0.0
    """For the last option, as is the weight of the `stimulus`."""
    stimulus: float | None = None
    is_model_based: bool = False

    def trials(
        self,
        rng: np.random.Generator,
        sessions: int = 10,
        length: int = 200,
        options: int = 2,
        common: float = 1.0,
        payments: tuple[float, float] = (0.0, 1.0),
    ) -> tuple[ChoiceTrials, np.ndarray]:
        """Its trials, and its true probabilities. A share `common` of choices reach their port."""
        rows = [
            row
            for _ in range(sessions)
            for row in self._session(rng, length, options, common, payments)
        ]
        shown, choice, port, reward, probabilities = map(np.array, zip(*rows, strict=True))
        trials = ChoiceTrials(
            options=tuple("abcdefgh"[:options]),
            choice=choice,
            session=np.repeat(np.arange(1, sessions + 1), length),
            counted=np.ones(len(rows), bool),
            stimuli={} if self.stimulus is None else {"stimulus": shown},
            reward=reward,
            outcome=port if common < 1 else None,
        )
        return trials, probabilities

    def _session(
        self,
        rng: np.random.Generator,
        length: int,
        options: int,
        common: float,
        payments: tuple[float, float],
    ) -> list[tuple[float, int, int, float, list[float]]]:
        values, habits, rows = [0.0] * options, [0.0] * options, []
        good = int(rng.integers(options))
        for seen, pick, route, luck, swap in rng.random((length, 5)).tolist():
            logits = [
                self.beta * value + self.perseveration * habit
                for value, habit in zip(values, habits, strict=True)
            ]
            logits[-1] += self.bias + (self.stimulus or 0) * (shown := 3 * seen - 1)
            weights = [math.exp(logit - max(logits)) for logit in logits]
            shares = [weight / sum(weights) for weight in weights]
            choice = sum(pick > sum(shares[:count]) for count in range(1, options))
            port = choice if route < common else (choice + 1) % options
            reward = payments[luck < (0.8 if port == good else 0.2)]
            for option in range(options):
                if option == (port if self.is_model_based else choice):
                    values[option] += self.alpha * (reward - values[option])
                else:
                    values[option] *= 1 - self.forgetting
                habits[option] += self.perseveration_rate * ((option == choice) - habits[option])
            good = (good + 1) % options if swap < 0.02 else good
            rows.append((shown, choice, port, reward, shares))
        return rows

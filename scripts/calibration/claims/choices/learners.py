"""Whether a subject learns from rewards, and the intervals of the models that say so."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from calibration.scenario import Outcome, Scenario
from calibration.subjects.learners import Learner
from trialflow.analysis.choices.learners import ModelBased, QLearning, WinStay
from trialflow.analysis.choices.outcomes import usual_option
from trialflow.specs.catalogue.choice_models.learners import LearnerOptions

LEARNS = "A subject learns from rewards, and its interval"
SESSIONS, LENGTH = 4, 250
"""With so few sessions, no interval is widened."""


def _fitted(
    model: type[QLearning],
    learner: Learner,
    names: Sequence[str],
    generator: np.random.Generator,
    count: int,
) -> Iterator[Outcome]:
    """The claim is that beta is above 0. Coverage is the share of the named parameters."""
    common = 0.8 if learner.is_model_based else 1.0
    for _ in range(count):
        trials, _ = learner.trials(generator, SESSIONS, LENGTH, common=common)
        found = {}
        for each in model.fit(trials, LearnerOptions(), generator).parameters():
            found[each.name] = each
            if found.keys() >= {"beta", *names}:
                break
        covered = [found[n].lower <= getattr(learner, n) <= found[n].upper for n in names]
        has_value = not math.isnan(found["beta"].value)
        yield Outcome(has_value and found["beta"].lower > 0, sum(covered) / len(names))


def _follows(common: float, generator: np.random.Generator, count: int) -> Iterator[Outcome]:
    for _ in range(count):
        choice = (generator.random(100) < 0.7).astype(np.int64)
        outcome = np.where(generator.random(100) < common, choice, 1 - choice)
        yield Outcome(bool((usual_option(choice, outcome) >= 0).any()))


def _scenario(
    truth: str, model: type[QLearning], learner: Learner, names: str, studies: int = 60
) -> Scenario:
    simulate = partial(_fitted, model, learner, names.split())
    power = 0.9 if learner.beta else None
    return Scenario(LEARNS, f"{truth}, in 1,000 trials", simulate, studies, 0, power)


_FOLLOWS = "An outcome follows the choice"
SCENARIOS = [
    _scenario(
        "`q_learning`, of a subject that perseverates and ignores rewards",
        QLearning,
        Learner(beta=0, perseveration=1, perseveration_rate=0.3, bias=0.3),
        "beta",
        studies=200,
    ),
    _scenario("`q_learning`'s alpha and beta", QLearning, Learner(), "alpha beta", studies=100),
    _scenario(
        "those two, beside a slow perseveration that is often too weak to be found",
        QLearning,
        Learner(perseveration=0.8, perseveration_rate=0.15),
        "alpha beta",
    ),
    _scenario(
        "its forgetting and perseveration, where both are 0",
        QLearning,
        Learner(alpha=0.1, beta=4),
        "forgetting perseveration",
        studies=40,
    ),
    _scenario(
        "all seven parameters of `model_based`, with a stimulus",
        ModelBased,
        Learner(0.5, 2.5, 0.2, 1, 0.3, 0.3, 0.7, is_model_based=True),
        "alpha beta forgetting perseveration perseveration_rate bias stimulus",
    ),
    _scenario(
        "the three parameters of `win_stay`",
        WinStay,
        Learner(1, 1.5, 1, -0.3, 1, 0.2),
        "beta perseveration bias",
        studies=100,
    ),
    Scenario(_FOLLOWS, "it does not, in 100 trials", partial(_follows, 0.5), 1000),
    Scenario(_FOLLOWS, "it does on 80% of 100 trials", partial(_follows, 0.8), 200, 0, 0.9),
]

"""Which of the default models is called best, for subjects that are one of them."""

import functools
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from calibration.scenario import Outcome, Scenario
from calibration.subjects.changing import STATES, USUAL, chain, choosing, walks
from calibration.subjects.learners import Learner
from calibration.subjects.observers import CONTRASTS, observer
from trialflow.analysis.choices.comparison import HeldOut, best_model, cross_validate
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.run.fitting import fit
from trialflow.operations.choices.spec.models import checked_models
from trialflow.specs.faults import Faults

TRIALS, STUDIES = 2_500, 30
Subject = Callable[[np.random.Generator], ChoiceTrials]

SUBJECTS: dict[str, tuple[str | None, Subject]] = {
    "a biased coin": (None, lambda rng: choosing(rng, np.tile([0, 0, 0, 0.3], (TRIALS, 1)))),
    "a psychometric curve with 10% lapses": (
        "psychometric",
        lambda rng: observer(rng, rng.choice(CONTRASTS, TRIALS), (3, 20, 0.1, 0.1), 5),
    ),
    "fixed weights of the stimulus and history": (
        "history",
        lambda rng: choosing(rng, np.tile(USUAL * [1, 2, 2, 1], (TRIALS, 1))),
    ),
    "a Q-learner on a bandit": ("q_learning", lambda rng: Learner().trials(rng, 5, 500)[0]),
    "a model-based learner on two steps": (
        "model_based",
        lambda rng: Learner(is_model_based=True).trials(rng, 5, 500, common=0.8)[0],
    ),
    "3 hidden states": ("glm_hmm", lambda rng: choosing(rng, STATES[chain(rng, TRIALS)])),
    "weights that drift with a log₂σ of −4.5": (
        "drifting",
        lambda rng: choosing(rng, walks(rng, TRIALS, np.full(4, 2**-4.5))),
    ),
    "weights that barely drift, with a log₂σ of −6": (
        "drifting",
        lambda rng: choosing(rng, walks(rng, TRIALS, np.full(4, 2**-6.0))),
    ),
}
"""By what each is, the model that is true of it and a way to simulate it."""


def scores(trials: ChoiceTrials) -> tuple[dict[str, HeldOut], dict[str, int]]:
    """Each default model's held-out bits and number of parameters, as a job finds them."""
    bits, sizes = {}, {}
    for model in checked_models(None, Faults()):
        refit = functools.partial(fit, model, seed=0)
        with suppress(CannotFit):
            sizes[model.name] = refit(trials).n_parameters
            bits[model.name] = cross_validate(refit, trials)
    return bits, sizes


@functools.cache
def _best(truth: str, study: int) -> str | None:
    """Both of a subject's rows judge the same studies, since each takes seconds."""
    rng = np.random.default_rng([zlib.crc32(truth.encode()), study])
    return best_model(*scores(SUBJECTS[truth][1](rng)))


def _wrong(truth: str, rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    return (Outcome(_best(truth, n) not in (None, SUBJECTS[truth][0])) for n in range(studies))


def _right(truth: str, rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
    return (Outcome(_best(truth, n) == SUBJECTS[truth][0]) for n in range(studies))


SCENARIOS = [
    *(
        Scenario("A wrong model is best", truth, functools.partial(_wrong, truth), STUDIES)
        for truth in SUBJECTS
    ),
    *(
        Scenario("The true model is best", truth, functools.partial(_right, truth), STUDIES, 0, 0.5)
        for truth, (model, _) in SUBJECTS.items()
        if model and "barely" not in truth
    ),
]

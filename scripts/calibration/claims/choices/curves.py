"""Claims about how choices follow a stimulus: shares, curves, history weights and diffusions."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from calibration.scenario import Outcome, Scenario
from calibration.subjects.observers import (
    COHERENCES,
    CONTRASTS,
    accumulator,
    creature_of_habit,
    observer,
)
from trialflow.analysis.choices.diffusion import Diffusion
from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.intervals import share_with_ends
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.psychometric import Psychometric
from trialflow.specs.catalogue.choice_models.history import HistoryOptions
from trialflow.specs.catalogue.choice_models.stimulus import DiffusionOptions

Simulation = Callable[[np.random.Generator, int], Iterator[Outcome]]


def _repeated(study: Callable[[np.random.Generator], Outcome]) -> Simulation:
    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            try:
                yield study(rng)
            except CannotFit:
                yield Outcome()

    return simulate


def _share(sessions: int, wander: float) -> Simulation:
    truth = float(special.erfc(-5 / math.hypot(20, math.sqrt(2) * wander))) / 2

    def study(rng: np.random.Generator) -> Outcome:
        trials = observer(rng, np.full(60 * sessions, 5.0), (0, 20, 0, 0), sessions, wander)
        _, lower, upper = share_with_ends(trials.choice.astype(float), trials.session)
        return Outcome(covered=lower <= truth <= upper)

    return _repeated(study)


def _curve(n: int, lapses: tuple[float, float], sessions: int = 1, wander: float = 0) -> Simulation:
    """Over sessions whose bias wanders, the curve is a wider one of the same form."""
    truth = 3, math.hypot(20, math.sqrt(2) * wander), *lapses

    def study(rng: np.random.Generator) -> Outcome:
        trials = observer(rng, rng.choice(CONTRASTS, n), (3, 20, *lapses), sessions, wander)
        found = Psychometric.fit(trials, None, rng).parameters()
        holds = [own.lower <= true <= own.upper for own, true in zip(found, truth, strict=True)]
        return Outcome(covered=holds[0] if wander else float(np.mean(holds)))

    return _repeated(study)


def _follows_stimulus(width: float) -> Simulation:
    def study(rng: np.random.Generator) -> Outcome:
        trials = observer(rng, rng.uniform(-100, 100, 100), (0, width, 0.1, 0.1))
        return Outcome(not Psychometric.fit(trials, None, rng).is_flat)

    return _repeated(study)


def _repeats(habit: float, sessions: int, wander: float = 0) -> Simulation:
    def study(rng: np.random.Generator) -> Outcome:
        trials = creature_of_habit(rng, 1_000, (1.5, habit, 0, 0), sessions, wander)
        _, own, *_ = History.fit(trials, HistoryOptions(), rng).parameters()
        return Outcome(not own.lower <= 0 <= own.upper, own.lower <= habit <= own.upper)

    return _repeated(study)


def _recovers_diffusion(rng: np.random.Generator) -> Outcome:
    truth = 10, 0.75, 0.3
    trials = accumulator(rng, rng.choice(COHERENCES, 2_000), (*truth, 0, 0))
    found = [*Diffusion.fit(trials, DiffusionOptions(), rng).parameters()]
    holds = [own.lower <= true <= own.upper for own, true in zip(found, truth, strict=True)]
    return Outcome(
        np.allclose([own.value for own in found], truth, rtol=0.1), float(np.mean(holds))
    )


_SHARE, _CURVE = "The share of choices at one stimulus", "A psychometric curve's four parameters"
_FOLLOWS, _REPEATS = "Choices follow the stimulus", "The previous choice has a weight"

SCENARIOS = [
    Scenario(_SHARE, "10 sessions of 60 trials, all alike", _share(10, 0), 1_000),
    Scenario(_SHARE, "10 sessions whose bias has an SD of 0.4 widths", _share(10, 8), 1_000, 200),
    Scenario(_CURVE, "400 trials, with lapse rates of 5% and 10%", _curve(400, (0.05, 0.1)), 120),
    Scenario(_CURVE, "400 trials, with no lapses", _curve(400, (0, 0)), 120),
    Scenario(
        "A psychometric curve's bias",
        "4,000 trials in 10 sessions whose bias has an SD of 0.4 widths",
        _curve(4_000, (0.05, 0.05), 10, 8),
        150,
    ),
    Scenario(_FOLLOWS, "100 trials that ignore it", _follows_stimulus(math.inf), 200),
    Scenario(_FOLLOWS, "100 trials, with 10% lapses", _follows_stimulus(50), 50, least_power=0.9),
    Scenario(_REPEATS, "none, in one session of 1,000 trials", _repeats(0, 1), 400),
    Scenario(
        _REPEATS, "0 on average, with an SD of 0.4 over 10 sessions", _repeats(0, 10, 0.4), 400
    ),
    Scenario(
        _REPEATS, "0.4, in 10 sessions of 100 trials", _repeats(0.4, 10), 200, least_power=0.9
    ),
    Scenario(
        "A diffusion's three parameters are each within 10%; their intervals",
        "2,000 trials at six coherences",
        _repeated(_recovers_diffusion),
        100,
        least_power=0.9,
    ),
]

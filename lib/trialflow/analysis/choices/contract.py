"""What every model of choices promises. A plugin's model is held to it whenever it is fitted."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.model import CannotFit, ChoiceModel, Parameter, require_trials
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.faults import invalid
from trialflow.specs.user_code import explain

Fit = Callable[[ChoiceTrials], ChoiceModel]

ROUNDING = 1e-5
"""How far a probability may be off, as it is in single precision."""
PROBES = 20
"""At how many trials a model is tested for using what is not yet known."""
_ANSWERS = ("choice", "reward", "correct", "rt", "outcome")


def _copied(trials: ChoiceTrials) -> ChoiceTrials:
    """Trials whose arrays can be changed without harm."""
    arrays: dict[str, Any] = {
        name: values.copy()
        for name in (*_ANSWERS, "session", "counted")
        if (values := getattr(trials, name)) is not None
    }
    for name in ("stimuli", "variables"):
        arrays[name] = {key: values.copy() for key, values in getattr(trials, name).items()}
    return replace(trials, **arrays)


@contextmanager
def _running(key: str, method: str) -> Iterator[None]:
    try:
        yield
    except (CannotFit, MemoryError):
        raise
    except Exception as error:
        raise invalid(f"the model {key} failed in `{method}`: {explain(error)}") from error


@dataclass(frozen=True)
class Guarded(ChoiceModel):
    """A plugin's fit. It raises `InvalidInput` at an error, or at a result that cannot be right."""

    key: str
    inner: ChoiceModel

    @classmethod
    def fit(cls, trials: ChoiceTrials, options: Any, rng: np.random.Generator) -> Self:
        """Here `options` is a pair: the model's entry, and its own options."""
        entry, own = options
        with _running(entry.key, "fit"):
            fitted = entry.load().fit(_copied(trials), own, rng)
            if not isinstance(fitted, ChoiceModel):
                raise ValueError("it should return the fit, an instance of a `ChoiceModel`")
        return cls(entry.key, fitted)

    @property
    def n_parameters(self) -> int:
        with _running(self.key, "n_parameters"):
            count: Any = self.inner.n_parameters
            if not isinstance(count, int | np.integer) or count < 0:
                raise ValueError("it should be a property that gives a whole number from 0")
            return operator.index(count)

    def parameters(self) -> list[Parameter]:
        with _running(self.key, "parameters"):
            given = [*self.inner.parameters()]
            if not all(isinstance(each, Parameter) for each in given):
                raise ValueError("each should be a `Parameter`, with a name and a value")
            if len({(each.name, each.state) for each in given}) < len(given):
                raise ValueError("two have the same name and state; rename one")
            return [
                Parameter(str(name), float(value), float(lower), float(upper), state)
                for name, value, lower, upper, state in given
            ]

    def probabilities(self, trials: ChoiceTrials) -> Floats:
        with _running(self.key, "probabilities"):
            given = np.asarray(self.inner.probabilities(_copied(trials)), np.float64)
            if given.shape != (shape := (len(trials), len(trials.options))):
                raise ValueError(f"their shape is {given.shape}, not [trial, option] = {shape}")
            if not (np.isfinite(given).all() and (given >= 0).all()):
                raise ValueError("some are negative, or are not finite numbers")
            totals = given.sum(axis=1)
            if abs((worst := totals[abs(totals - 1).argmax()]) - 1) > ROUNDING:
                raise ValueError(f"those of a trial sum to {worst:g}, and should sum to 1")
            return given

    def log_likelihood(self, trials: ChoiceTrials) -> float:
        self.probabilities(trials)
        with _running(self.key, "log_likelihood"), np.errstate(divide="ignore"):
            if not math.isfinite(total := float(self.inner.log_likelihood(_copied(trials)))):
                raise ValueError(f"it is {total}; give every choice a probability above 0")
            return total

    def tables(self, trials: ChoiceTrials) -> Mapping[str, Mapping[str, ArrayLike]]:
        with _running(self.key, "tables"):
            return {name: dict(own) for name, own in self.inner.tables(_copied(trials)).items()}

    def as_agent(self, places: Ints) -> ChoiceModel:
        with _running(self.key, "as_agent"):
            return replace(self, inner=self.inner.as_agent(places))

    def reaction_times(self, trials: ChoiceTrials, rng: np.random.Generator) -> Floats | None:
        with _running(self.key, "reaction_times"):
            if (seconds := self.inner.reaction_times(_copied(trials), rng)) is None:
                return None
            if np.shape(seconds) != (len(trials),):
                raise ValueError("it should give one for each trial")
            return np.asarray(seconds, np.float64)


def _other(values: Any, first: int) -> Any:
    """The values, with each from `first` on exchanged for another that occurs, if there is one."""
    if values is None or not (known := ~np.isnan(values)).any():
        return values
    kinds, changed = np.unique(values[known]), values.copy()
    changed[first:] = kinds[(np.searchsorted(kinds, values[first:]) + len(kinds) // 2) % len(kinds)]
    return changed


def broken_promises(fit: Fit, trials: ChoiceTrials) -> Iterator[str]:
    """The ways in which a model would score too well on held-out trials. It takes two fits."""
    last = int(np.quantile(np.flatnonzero(trials.counted), 0.8))
    training = trials.counting(np.arange(len(trials)) < last)
    fitted = fit(training)
    usual = fitted.probabilities(trials)
    for at in np.linspace(0, len(trials) - 1, PROBES).astype(int).tolist():
        answers = {name: _other(getattr(trials, name), at) for name in _ANSWERS}
        stimuli = {name: _other(values, at + 1) for name, values in trials.stimuli.items()}
        changed = fitted.probabilities(replace(trials, stimuli=stimuli, **answers))
        if abs(changed - usual)[: at + 1].max() > ROUNDING:
            yield (
                "the `probabilities` of a trial change with its own choice, reward, outcome or "
                "reaction time, with later trials, or by chance; use only its stimuli and the "
                "trials before it"
            )
            return
    refitted = fit(replace(training, choice=_other(trials.choice, last)))
    if abs(refitted.probabilities(trials) - usual).max() > ROUNDING:
        yield (
            "its `fit` changes with the choices of held-out trials, or by chance; fit only those "
            "that are `counted`, and draw only from `rng`"
        )


def broken_on_example(entry: ChoiceModelSpec, options: Any) -> Iterator[str]:
    """Try all that a model does on a simulated subject, and yield each promise that it breaks."""

    def fit(trials: ChoiceTrials) -> Guarded:
        return Guarded.fit(trials, (entry, options), np.random.default_rng(0))

    trials = example_trials()
    try:
        fitted = fit(trials)
        require_trials(trials, fitted.n_parameters)
        fitted.parameters()
        fitted.log_likelihood(trials)
        fitted.tables(trials)
        yield from broken_promises(fit, trials)
    except CannotFit as reason:
        yield f"cannot be tried, since it has no fit to a simulated subject: {reason}"


def example_trials(count: int = 1000) -> ChoiceTrials:
    """A simulated subject, in five sessions, that has all that a model may need."""
    rng = np.random.default_rng(0)
    stimulus = rng.choice([-2.0, -1, -0.5, 0, 0.5, 1, 2], count)
    choice, outcome, reward = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    preference = 0.0
    for at in range(count):
        choice[at] = rng.random() < special.expit(stimulus[at] + preference)
        outcome[at] = choice[at] if rng.random() < 0.8 else 1 - choice[at]
        reward[at] = rng.random() < (0.8 if outcome[at] == at // 70 % 2 else 0.2)
        preference = 0.6 * preference + (2 * outcome[at] - 1) * (reward[at] - 0.3)
    return ChoiceTrials(
        options=("left", "right"),
        choice=choice,
        session=1 + np.arange(count) * 5 // count,
        counted=np.ones(count, bool),
        stimuli={"stimulus": stimulus.astype(float)},
        reward=reward,
        correct=1.0 * (choice == (stimulus > 0)),
        rt=0.25 + rng.gamma(3, 0.15 / (1 + abs(stimulus) / 2)),
        outcome=outcome,
    )

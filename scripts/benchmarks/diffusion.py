"""The time that a diffusion takes to fit, against PyDDM on the same trials and core."""

import logging
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.harness import isolated, verdict
from calibration.subjects.observers import COHERENCES, accumulator
from trialflow.analysis.choices.diffusion import Diffusion
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models.stimulus import DiffusionOptions

TRIALS, LEAST_RATIO = 2_600, 5
TRUTHS = {False: (10, 0.75, 0.3, 0, 0), True: (10, 1.5, 0.22, 2, 1.9)}
"""By `collapse`: about those of a monkey judging motion."""
RANGES = {"k": (0, 20), "b": (0.3, 3), "t0": (0, 0.5), "leak": (-10, 10), "rate": (0, 5)}

Timing = tuple[float, list[float]]
"""CPU seconds, and the fitted parameters."""


def _trials(collapse: bool) -> ChoiceTrials:
    rng = np.random.default_rng(0)
    trials = accumulator(rng, rng.choice(COHERENCES, TRIALS), TRUTHS[collapse])
    assert trials.rt is not None
    return trials.counting(trials.rt < 2)


def _ours(collapse: bool) -> Timing:
    """With its compiling."""
    trials, start = _trials(collapse), time.process_time()
    fit = Diffusion.fit(trials, DiffusionOptions(collapse=collapse), np.random.default_rng(0))
    return time.process_time() - start, [each.value for each in fit.parameters()]


def _theirs(collapse: bool) -> Timing:
    """With its default search and its default grid of 5 ms."""
    import pyddm

    logging.disable(logging.WARNING)
    trials = _trials(collapse)
    rows = np.column_stack([np.asarray(trials.rt), trials.choice, trials.stimulus])
    sample = pyddm.Sample.from_numpy_array(rows[trials.counted], ["s"])
    parts: dict[str, str | Callable[..., Any]] = {"drift": lambda k, s: k * s, "bound": "b"}
    if collapse:
        parts["drift"] = lambda k, s, leak, x: k * s - leak * x
        parts["bound"] = lambda b, rate, t: b * np.exp(-rate * t)
    ranges = dict([*RANGES.items()][: 5 if collapse else 3])
    model = pyddm.gddm(**parts, nondecision="t0", parameters=ranges, conditions=["s"])
    start = time.process_time()
    with redirect_stdout(None):
        model.fit(sample, verbose=False)
    found = {name: float(x) for part in model.parameters().values() for name, x in part.items()}
    ours = {"nondectime": "t0", "B": "b"}
    found = {ours.get(name, name): value for name, value in found.items()}
    return time.process_time() - start, [found[name] for name in ranges]


def against_pyddm() -> bool:
    if find_spec("pyddm") is None:
        print("diffusion: NOT MEASURED; install trialflow's extra `benchmark`")
        return False
    met = []
    for collapse in TRUTHS:
        (ours, own), (theirs, other) = (
            isolated(measure, collapse, one_core=True) for measure in (_ours, _theirs)
        )
        print(f"parameters: ours {np.round(own, 3)}, PyDDM's {np.round(other, 3)}")
        line = (
            f"diffusion, {'collapsing' if collapse else 'fixed'} bounds: {theirs / ours:.0f} × "
            f"PyDDM ({ours:.2f} against {theirs:.1f} s)"
        )
        met.append(verdict(line, f"{LEAST_RATIO} ×", theirs / ours >= LEAST_RATIO))
    return all(met)

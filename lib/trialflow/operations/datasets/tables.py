"""The tables that show whether a data set is sound: its balance, and what can be read from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialflow.analysis import readout
from trialflow.analysis.trial_scores import TrialScores, fingerprints, first_copies
from trialflow.operations.trials import typed

MAX_LEVELS = 12
BINS = 20
MAX_PHASES, MAX_ANSWERS = 40, 4
TELLING_LEVEL = 1e-4
"""Of the test against chance: 5% over both methods, every phase and every answer, rounded down."""

_SCORE = {
    "n": "int64",
    "distinct_trials": "int64",
    **dict.fromkeys(("score", "ci_lower", "ci_upper"), "float64"),
}
_BALANCE = {"variable": "str", "low": "float64", "high": "float64", "trials": "int64"}
_READOUT = {
    "answer": "str",
    "phase": "str",
    "method": "str",
    "measure": "str",
    **_SCORE,
    "chance": "float64",
    "tells": "bool",
    "copied_trials": "int64",
}
_BY_VARIABLE = {"answer": "str", "variable": "str", "value": "float64", **_SCORE}


def _decimal(value: Any) -> float:
    """6.4 rather than the 6.400000095 that its float32 widens to."""
    return float(str(value + 0 if isinstance(value, np.bool_) else value))


def balance(name: str, values: NDArray[Any]) -> pd.DataFrame:
    """The trials at each value of a variable or, if it has many, in each of some bins."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) <= (2 * BINS if values.dtype.kind in "iu" else MAX_LEVELS):
        lows = highs = [*map(_decimal, levels)]
    else:
        edges: NDArray[Any] = np.linspace(float(levels[0]), float(levels[-1]), BINS + 1)
        if values.dtype.kind in "iu":  # equally many whole numbers in each bin
            width = -(-(int(levels[-1]) - int(levels[0]) + 1) // BINS)
            edges = np.arange(int(levels[0]), int(levels[-1]) + width + 1, width)
        counts = np.histogram(levels, edges, weights=counts)[0]
        lows, highs = edges[:-1].tolist(), edges[1:].tolist()
    return pd.DataFrame({"variable": name, "low": lows, "high": highs, "trials": counts}).astype(
        _BALANCE
    )


def _estimate(scores: TrialScores, answer: readout.Answer) -> dict[str, Any]:
    e = scores.interval(best_of=len(readout.METHODS))
    return {
        "answer": answer.phase,
        "n": len(scores.scores),
        "distinct_trials": e.n,
        "score": e.mean,
        "ci_lower": e.lower,
        "ci_upper": e.upper,
    }


def readout_tables(
    arrays: list[NDArray[Any]], variables: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Two tables, and warnings of what they leave out. `arrays` are as `Series.read` gives them."""
    inputs, targets, mask, names, onsets = arrays
    codes, found = pd.factorize(names.ravel())
    phases = readout.phase_passes(codes.reshape(names.shape), [*found], onsets)
    copy_of = first_copies(fingerprints(inputs, targets, mask))
    # Where each branch has a fixed label, only the end of the trial shows what was asked.
    ending = {
        "the last step": (np.arange(1, mask.shape[1] + 1) == mask.sum(1)[:, None]).astype(np.int32)
    }
    answers = [*readout.answers(targets, phases)] or [*readout.answers(targets, ending)]
    features = {name: readout.phase_features(inputs, passes) for name, passes in phases.items()}
    rows: list[dict[str, Any]] = []
    by_variable: list[dict[str, Any]] = []
    for answer in answers[-MAX_ANSWERS:]:
        for phase, own in [*features.items()][:MAX_PHASES]:
            rows += _read(own, answer, phase, copy_of)[0]
        whole, best = _read(np.hstack([*features.values()]), answer, None, copy_of)
        rows += whole
        by_variable += _by_variable(best, answer, variables[answer.trials].iloc[1::2])
    notes = []
    if len(answers) > MAX_ANSWERS:
        notes.append(
            f"Only the last {MAX_ANSWERS} of a trial's {len(answers)} targets were read out."
        )
    if answers and len(phases) > MAX_PHASES:
        notes.append(f"Only the first {MAX_PHASES} of {len(phases)} phases were tested alone.")
    return {
        "readout": typed(rows, _READOUT),
        "readout_by_variable": typed(by_variable, _BY_VARIABLE),
    }, notes


def _read(
    features: NDArray[Any], answer: readout.Answer, phase: str | None, copy_of: NDArray[np.int64]
) -> tuple[list[dict[str, Any]], TrialScores]:
    """A row for each method, and the better one's scores.

    Whether a phase tells the target is a statement about the trials that the task has, and not
    about new ones, so there every copy counts.
    """
    scores = {m: readout.held_out_scores(features, answer, m, copy_of) for m in readout.METHODS}
    copies = copy_of[answer.trials]
    shared = {"phase": phase, "chance": answer.chance}
    shared["copied_trials"] = int(np.isin(copies[1::2], copies[::2]).sum())
    rows = [
        _estimate(own, answer)
        | shared
        | {"method": method, "measure": own.measure}
        | {"tells": own.as_draws().p_above(answer.chance) < TELLING_LEVEL}
        for method, own in scores.items()
    ]
    return rows, max(scores.values(), key=lambda each: each.mean)


def _by_variable(
    scores: TrialScores, answer: readout.Answer, variables: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    for name, column in variables.items():
        if 1 < len(levels := np.unique(column)) <= MAX_LEVELS:
            for level in levels:
                place = {"variable": name, "value": _decimal(level)}
                yield _estimate(scores.among(np.asarray(column == level)), answer) | place

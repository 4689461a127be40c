"""A subject's rows of `sessions`, `learning` and `learning_curves`."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.choices.scores import REWARD, Scores
from trialflow.analysis.cohorts.evidence import learning_trial
from trialflow.analysis.cohorts.learning import learning_curve
from trialflow.operations.choices.run.fitting import TableRows
from trialflow.operations.choices.run.subjects import Subject
from trialflow.operations.choices.spec.subjects import ANALYSED, STATUSES

CURVE_POINTS = 500
"""A longer curve is given at so many of its trials, evenly spaced."""
NO_CHANCE = (
    "Its trials do not show that a reward means a right answer, so nothing is tested against "
    "chance. If one option was right in each trial, give a column `correct`, as in "
    "`derive: {correct: reward > 0}`."
)
ONE_ANSWER = (
    "The same option was right in every trial, as when the choice is correctness itself. Skill "
    "cannot then be told from a bias, so nothing is tested against chance."
)


def learning_rows(subject: Subject) -> Iterator[TableRows]:
    """Without `correct` or `reward`, a subject has only its `sessions`."""
    scores = Scores.of(subject.trials)
    yield "sessions", _sessions(subject.rows, scores)
    if scores is None:
        return
    success, baseline = scores.success, scores.baseline()
    curve = learning_curve(success, baseline)
    tenth = math.ceil(len(success) / 10)
    row: dict[str, Any] = scores.tests() | {
        "scored_by": scores.scored_by,
        "trials": len(success),
        "correct": success.sum(),
        "score": success.mean(),
        "variance": curve.variance,
        "first_score": success[:tenth].mean(),
        "last_score": success[-tenth:].mean(),
        "final_estimate": curve.estimate[-1],
    }
    if evident := row.get("evident_trial"):
        row["learning_trial"] = learning_trial(curve.lower, baseline, evident)
    points: dict[str, Any] = {"trial": np.arange(len(success)) + 1, "session": scores.session}
    points |= {key: getattr(curve, key) for key in ("estimate", "lower", "upper")}
    if scores.chance is None:
        row["note"] = NO_CHANCE if scores.scored_by == REWARD else ONE_ANSWER
    else:
        row["chance"], points["chance"] = scores.chance.mean(), baseline
    shown = np.linspace(0, len(success) - 1, min(len(success), CURVE_POINTS)).round().astype(int)
    yield "learning", pd.DataFrame([row])
    yield "learning_curves", pd.DataFrame(points).take(shown)


def _sessions(rows: pd.DataFrame, scores: Scores | None) -> pd.DataFrame:
    counts = rows.groupby(["session", "status"]).size().unstack(fill_value=0)
    table = counts.reindex(columns=STATUSES, fill_value=0).rename_axis(columns=None)
    table = table.assign(trials=table.sum(axis=1), status=ANALYSED)
    if scores:
        own = pd.DataFrame({"score": scores.success, "chance": scores.chance}, dtype=float)
        by_session = own.groupby(scores.session)
        table = table.join(by_session.mean()).assign(successes=by_session["score"].sum())
    return table.reset_index()

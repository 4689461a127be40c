"""A task's trials become rows of the trial table, and fitted models mirror their subject's."""

import numpy as np
import pytest

from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.operations.choices.run.agents import mirrored_sessions
from trialflow.operations.choices.run.subjects import Design
from trialflow.operations.choices.run.task_rows import trial_rows
from trialflow.operations.choices.spec.tasks.columns import TaskColumns, clauses_within
from trialflow.operations.choices.spec.tasks.fitted import LONGEST_SESSION, TRIALS
from trialflow.operations.cognitive.precision import as_written

PLAYED = {
    "session": np.array([1, 1, 1]),
    "trial": np.array([1, 2, 3]),
    "choice": np.array([1, 0, 1]),
    "reward": np.float32([0.7, 0, 0]).astype(float),
    "correct": np.array([True, True, False]),
    "rt": np.array([240, np.nan, 20]),
    "size": np.float32([0.2, 0.1, np.nan]),
    "side": np.array([0, 1, 1]),
    "group": np.array([2, 0, 1]),
}
COLUMNS = TaskColumns(
    first_label=1,
    has_labels=True,
    variables=["variable_group", "signed_size"],
    signed={"signed_size": ("size", "side", 1)},
    recoded={"variable_group": [(0, None), (1, "a"), (2, "b")]},
    texts=["variable_group"],
    where=None,
)


def rows_of(**changes):
    design = Design(("a", "b"), ["signed_size"], [], None, 0)
    rows = trial_rows(PLAYED, COLUMNS._replace(**changes), design)
    return rows.astype(object).where(rows.notna(), None).to_dict("list")


def test_labels_times_and_variables_become_those_of_a_file():
    assert rows_of() == {
        "session": [1, 1, 1],
        "trial": [1, 2, 3],
        "status": ["analysed", "no_answer", "no_stimulus"],
        "choice": ["a", None, "a"],
        "reward": [0.7, 0, 0],
        "correct": [1, None, 0],
        "rt": [0.24, None, 0.02],
        "variable_group": ["b", None, "a"],
        "signed_size": [-0.2, 0.1, None],
    }


def test_label_0_is_the_first_option_where_it_can_be_due():
    rows = rows_of(first_label=0)
    assert (rows["choice"], rows["correct"]) == (["b", "a", "b"], [1, 1, 0])


def test_a_label_that_has_no_option_is_no_answer():
    played, design = PLAYED | {"choice": np.array([0, 2, 1])}, Design(("a", "b"), [], [], None, 0)
    rows = trial_rows(played, COLUMNS._replace(first_label=0), design)
    assert rows["choice"].fillna("").tolist() == ["a", "", "b"]


def test_where_counts_through_all_sessions():
    played = PLAYED | {"session": np.array([1, 1, 2]), "trial": np.array([1, 2, 1])}
    columns = COLUMNS._replace(where="overall_trial > 1")
    rows = trial_rows(played, columns, Design(("a", "b"), [], [], None, 0))
    assert rows["status"].tolist() == ["where", "no_answer", "analysed"]


def test_a_task_that_only_pays_has_nothing_correct():
    assert rows_of(has_labels=False)["correct"] == [None] * 3


def test_single_precision_leaves_no_trace():
    single = np.float32([0.2, 6.25, -12.8, 3e-9, 2e7, -0.0, np.inf])
    single[0] = np.float32(1) - np.float32(0.8)
    assert as_written(single).tolist() == [0.2, 6.25, -12.8, 3e-9, 2e7, 0, np.inf]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("x > 0 or y > 0", "x > 0 or y > 0"),
        ("x > 0 or rt > 0", None),
        ("rt > 0.1", None),
        ("0 < rt < 2 and x == 'a'", "x == 'a'"),
        ("(x or y) and rt and y < 2", "(x or y) and y < 2"),
    ],
)
def test_only_whole_clauses_of_where_are_dropped(where, kept):
    assert clauses_within(where, {"x", "y"}) == kept


@pytest.mark.parametrize("lengths", [[30], [3] * 50, [700, 200, 1_300], [100_000], [400] * 300])
def test_a_fitted_models_sessions_cover_its_subjects_at_a_fixed_cost(lengths):
    session = np.repeat(np.arange(len(lengths)), lengths)
    counted = np.arange(len(session)) % 10 > 0
    mirrored = mirrored_sessions(ChoiceTrials(("a", "b"), 0 * session, session, counted))
    places = np.concatenate(mirrored)
    assert 0.6 * TRIALS < len(places) < 1.4 * TRIALS
    assert max(map(len, mirrored)) <= LONGEST_SESSION
    assert all(np.ptp(session[own]) == 0 and (np.diff(own) > 0).all() for own in mirrored)
    assert counted[places].all()
    assert places.mean() == pytest.approx(np.flatnonzero(counted).mean(), rel=0.01)

"""The sentences that a `behaviour` report leads with."""

from pathlib import Path

import pandas as pd
import pytest

from support.behaviour import analysed, session
from trialflow.operations.behaviour.columns import COLUMNS
from trialflow.operations.behaviour.gathering import unused_chances
from trialflow.operations.behaviour.groups import group_tables
from trialflow.operations.behaviour.histories import Rule
from trialflow.operations.trials import typed
from trialflow.records.reading import Record
from trialflow.report.behaviour import findings
from trialflow.specs.maze.protocols import Protocol

W = Rule("w", Protocol("w_alternation", start="home"))
LINEAR = Rule("linear", Protocol("linear"))
RIGHT, OFTEN_WRONG = [2, 1, 2, 3], [2, 1, 3, 2, 1, 2, 1, 2, 3, 1]


def record_of(*subjects):
    parts = [each.tables() for each in subjects]
    tables = {
        name: pd.concat([typed([], columns), *(p[name].astype(columns) for p in parts if name in p)])
        for name, columns in COLUMNS.items()
    }
    summary = {"sessions": {"analysed": len(tables["sessions"])}}
    return Record(Path(), tables | group_tables(tables, 0), summary, {}, {})


def rat(arms, rule=W, **keys):
    return analysed([session(1, rule, arms)], **keys)


@pytest.mark.parametrize(
    ("rule", "arms", "given", "remedy"),
    [
        (W, RIGHT, {"all": 0.4, "outbound": 0.4}, None),
        (LINEAR, [1, 2, 1, 2], {"all": 0.5}, "`repeats: reentries`"),
        (LINEAR, [1, 2, 1, 2], {"all": None, "outbound": 0.5}, "give one number"),
    ],
)
def test_a_chance_that_no_trial_took_is_pointed_out(rule, arms, given, remedy):
    warnings = [*unused_chances({"chance": given}, rat(arms, rule).tables()["learning"])]
    assert [remedy in text for text in warnings] == [True] * bool(remedy)

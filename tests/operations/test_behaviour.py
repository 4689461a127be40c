"""Subjects analysed in process, under protocols with clocks, phases or nothing to learn."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from trialflow.operations.behaviour.columns import COLUMNS
from trialflow.operations.behaviour.groups import group_tables
from trialflow.operations.behaviour.histories import History, Rule, Session
from trialflow.operations.behaviour.rescoring import Rulebook, rescore
from trialflow.operations.behaviour.subjects import SubjectAnalysis
from trialflow.rig.referee import Referee
from trialflow.sequence import TICK
from trialflow.specs.behaviour.section import BehaviourSection
from trialflow.specs.maze.protocols import Protocol

RULEBOOK = Rulebook([])
LEVELS = Rule(
    "levels",
    Protocol("incremental", (3, 1, 4, 2, 5, 6), total_arms=8, promote_run=None, level_time="1 min"),
)
FREE = Rule("free", Protocol("free", total_arms=3))


def session(number, rule, arms, times=None):
    return Session(number, rule, arms, [np.nan] * len(arms), times)


def analysed(sessions, subject="r", group=None):
    return SubjectAnalysis(
        History("animal", subject, group, sessions), BehaviourSection(strategies=()), RULEBOOK
    )


@pytest.mark.parametrize("start", [0, 50_000])
def test_every_timer_that_ran_out_between_two_visits_counts(start):
    timed = session(1, LEVELS, [3, 1, 3], [start, start + 5, start + 200])
    assert [len(each.open) for each in rescore(timed, LEVELS.protocol, RULEBOOK)] == [2, 2, 5]


@pytest.mark.parametrize("pace", [2, 20])
def test_a_walker_is_at_chance_under_a_timer_at_any_pace(pace):
    rng, sessions, times = np.random.default_rng(0), [], [*range(pace, 101 * pace, pace)]
    for number in range(20):
        with closing(Referee(LEVELS.protocol, RULEBOOK.control(LEVELS.protocol))) as referee:
            arms = [0]
            for time in times:
                while referee.tick_at <= time:
                    referee.judge(TICK, referee.tick_at)
                arms.append(int(rng.choice([arm for arm in referee.open if arm != arms[-1]])))
                referee.judge(arms[-1], time)
        sessions.append(session(number, LEVELS, arms[1:], times))
    tables = analysed(sessions).tables()
    [block] = tables["rule_blocks"].itertuples()
    assert block.score == pytest.approx(block.chance, abs=4 * 0.5 / np.sqrt(2_000))
    assert tables["sessions"]["chance"].mean() == pytest.approx(block.chance)


def test_visits_that_a_protocol_does_not_score_are_pointed_out():
    rule = Rule("shift", Protocol("win_shift", (1, 2, 3, 4)))
    [warning] = analysed([session(1, rule, [2, 1, 4, 3, 5, 6, 7, 8])]).warnings[:1]
    assert "7 of 8 visits came when shift scores none" in warning
    tables = analysed([session(1, rule, [1, 2, 3, 4, 5, 6, 1])]).tables()
    assert tables["sessions"][["choices", "successes"]].to_numpy().tolist() == [[3, 2]]


def test_errors_that_the_old_rule_would_have_rewarded_are_perseverative():
    old, new = (
        Rule(name, Protocol("default", arms, total_arms=3, start="any"))
        for name, arms in (("a", (1, 2, 3)), ("b", (3, 2, 1)))
    )
    sessions = [
        session(1, FREE, [1, 2]),
        session(2, old, [1, 3, 2]),
        session(3, new, [1, 2, 3, 3, 1]),
    ]
    shares = analysed(sessions).tables()["rule_blocks"]["perseverative_share"]
    assert shares.tolist() == pytest.approx([np.nan, np.nan, 3 / 4], nan_ok=True)


def test_groups_with_different_protocols_are_compared_and_habituation_is_not():
    rules = {
        name: Rule(name, Protocol(name, (1, 2, 3), total_arms=3))
        for name in ("default", "error_correction")
    }
    cycles = {"default": [1, 3, 2], "error_correction": [1, 2, 3]}
    subjects = [
        analysed(
            [session(1, FREE, [1, 2, 1]), session(2, rule, [2, 3] * n + cycles[name] * 9)],
            f"{name}{n}",
            name,
        ).tables()
        for name, rule in rules.items()
        for n in range(4)
    ]
    blocks, learning = (
        pd.concat(each[name] for each in subjects).astype(COLUMNS[name])
        for name in ("rule_blocks", "learning")
    )
    [row] = (
        group_tables(blocks, learning, 0)["group_contrasts"]
        .query("measure == 'score'")
        .itertuples()
    )
    assert (row.protocol, row.other_protocol, row.n, row.n_other) == (*rules, 4, 4)
    assert row.p_value == pytest.approx(2 / 70)

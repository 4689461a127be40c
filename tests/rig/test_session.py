"""Food, doors, timers and stopping, as the simulated board saw them."""

import pytest

from support.mazes import CYCLE, LINEAR, Scripted, entries, held

ALL = "12345678"
W = {"control": "w_alternation", "start": "home"}


def food_by_visit(log):
    lines = [e for e in log.entries if e["type"] in ("visit", "food")] + [{}]
    return [b.get("units", 0) for a, b in zip(lines, lines[1:], strict=False) if "reason" in a]  # noqa: RUF007


def test_the_worked_case_of_food_and_doors(tmp_path):
    run = Scripted(tmp_path, CYCLE | {"shut_wrong_arms": True, "food": {"growing": True}})
    doors = run.doors_after(3, 1, 2, 0, 3, 0, 4, 2, 3, 1)
    assert doors == ["1234"] * 3 + ["134", "134", "14"] + ["1234"] * 4
    assert food_by_visit(run.log) == [1, 2, 0, 0, 0, 0, 1, 2, 3, 3]
    assert run.pulses() == [3, 1, 1, 4, 2, 2, 3, 3, 3, 1, 1, 1]
    assert run.open_doors() == [*range(1, 9)]


def test_only_a_change_of_zone_is_a_visit(tmp_path):
    run = Scripted(tmp_path).run(2, "start", 1, 1, 1, 0, 1, 2)
    assert entries(run.log, "visit", "arm", "reason") == [
        (1, "correct"),
        (0, "centre"),
        (1, "reentry"),
        (2, "correct"),
    ]
    assert run.pulses() == [1, 2]
    assert sum(e["role"] == "beam" and e["on"] for e in entries(run.log, "pin")) == 7


def test_the_food_limit_counts_the_operators_food_and_not_priming(tmp_path):
    run = Scripted(tmp_path, LINEAR | {"food": {"units": 2, "max_total": 4}})
    run.run("feed 2", "start", 1, "feed 1", 2, 1)
    assert run.pulses() == [2, 1, 1, 1, 2]
    assert entries(run.log, "food", "cause") == ["priming", "visit", "operator", "visit"]
    assert "food limit" in entries(run.log, "warning", "text")[0]


def test_circling_stops_the_food_at_home(tmp_path):
    run = Scripted(tmp_path, W | {"food": {"circling_limit": 2}})
    run.run("start", 2, 1, 2, 1, 2, 1, 2, 3, 2)
    assert entries(run.log, "visit", "success") == [True] * 3 + [False, True, False] + [True] * 3
    assert food_by_visit(run.log) == [1, 1, 1, 0, 1, 0, 0, 1, 1]


def test_no_door_closes_while_the_position_is_unknown(tmp_path):
    assert Scripted(tmp_path, CYCLE).doors_after(5.0, 0) == [ALL, "1234"]


def test_a_doorway_keeps_its_door_open_until_the_animal_is_seen_elsewhere(tmp_path):
    run = Scripted(tmp_path, CYCLE | {"shut_wrong_arms": True})
    through = [("doorway", 2, True), ("doorway", 2, False)]
    doors = run.doors_after(2, *through, ("beam", 0, True), ("beam", 0, False), *through, 9.0, 3)
    assert doors[-2:] == ["1234", "1234"]
    assert not any(part == ("door", 2) for _, part, _ in run.board.edges)


def test_a_door_shuts_behind_an_animal_whose_tail_was_in_the_doorway(tmp_path):
    run = Scripted(tmp_path, CYCLE | {"shut_wrong_arms": True})
    steps = 2, ("doorway", 2, True), ("beam", 0, True), 3.0, ("doorway", 2, False), 1.1
    assert run.doors_after(*steps)[3:] == ["1234", "1234", "134"]


def test_a_typed_visit_never_shuts_the_animal_in_or_feeds_it_twice(tmp_path):
    run = Scripted(tmp_path, {"control": "win_shift", "sequence": [1, 2], "total_arms": 4})
    assert run.doors_after(1, "3", 2.0, 1) == ["12", "123", "123", "12"]
    assert run.pulses() == [1]
    assert "type 1 if this is a new visit" in run.console.said[-1]


@pytest.mark.parametrize("false_beam", [0, 1])
def test_a_beam_that_the_animal_cannot_have_reached_does_not_shut_it_in(tmp_path, false_beam):
    run = Scripted(tmp_path, CYCLE)
    inside = [("doorway", 7, True), ("doorway", 7, False), *[("beam", 7, True)] * (not false_beam)]
    steps = ("beam", 0, True), ("beam", 0, False), *inside, ("beam", false_beam, True), 5.0
    assert run.doors_after(*steps)[-1] == "12347"
    assert held(run.log) == [false_beam]


def test_an_animal_put_into_an_arm_before_the_start_is_not_shut_in_by_a_slip(tmp_path):
    seen = []
    Scripted(tmp_path, CYCLE).run(7, "start", "0", 3.0, lambda run: seen.extend(run.open_doors()))
    assert seen == [1, 2, 3, 4, 7]


def test_open_holds_the_doors(tmp_path):
    doors = Scripted(tmp_path, CYCLE).doors_after(0, "open", 3, "open off")
    assert doors == ["1234", ALL, ALL, "1234"]


def test_a_broken_doorway_stops_the_start(tmp_path):
    run = Scripted(tmp_path).run(("doorway", 1, True), "start")
    assert "doorway 1 reads broken" in run.console.said[0]
    assert not run.log.parts


def test_win_shift_waits_from_the_centre(tmp_path):
    run = Scripted(tmp_path, {"control": "win_shift", "sequence": [2, 3], "total_arms": 4})
    doors = run.doors_after(0, 2, 0, 3, 20.0, 0, 13.0, 1.0, 1, 0, 4)
    assert doors == ["2", "23", "3", "3", "3", "", "", "1234", "1234", "234"]
    [tick], centre = entries(run.log, "tick", "t"), entries(run.log, "visit", "t")[4]
    assert tick - centre == pytest.approx(15, abs=1e-3)
    assert (run.outcome.ending.reason, run.pulses()) == ("complete", [2, 3, 1, 4])
    assert (run.session.referee.score.choices, run.session.referee.score.scored) == (2, 4)


def test_each_level_has_its_own_time(tmp_path):
    protocol = CYCLE | {"control": "incremental", "promote_run": 2, "level_time": ["9 s", "20 s"]}
    run = Scripted(tmp_path, protocol)
    assert run.doors_after(0, 3, 1, 17.0, 2.0, 60.0) == ["13", "13", "134", "134", "1234", "1234"]
    [tick], promoted = entries(run.log, "tick", "t"), entries(run.log, "visit", "t")[-1]
    assert tick - promoted == pytest.approx(20, abs=1e-3)


@pytest.mark.parametrize(
    ("limits", "reason", "visits", "seconds"),
    [
        ({"max_visits": 2, "food": {"units": 5}}, "max_visits", 3, None),
        ({"max_duration": "4 s"}, "max_duration", 3, 4),
        ({"max_stay": "10 s"}, "max_stay", 4, 15),
        ({}, "operator", 4, None),
    ],
)
def test_stopping(tmp_path, limits, reason, visits, seconds):
    run = Scripted(tmp_path, LINEAR | limits).run("start", 1, 0, 2, 1, 1, 1, 30.0)
    assert (run.log.end["reason"], run.log.end["safe"], run.board.state) == (
        reason,
        True,
        "stopped",
    )
    assert len(entries(run.log, "visit")) == visits
    assert len(run.pulses()) == sum(entries(run.log, "food", "units"))
    assert seconds is None or run.log.end["t"] == pytest.approx(seconds, abs=0.3)


def test_ctrl_c_ends_a_pulse_at_once(tmp_path):
    rig = {"device": "simulated", "timing": {"pulse_ms": 4_000}}
    run = Scripted(tmp_path, rig=rig).run("start", 1, lambda run: run.loop.interrupt("SIGINT"), 9.0)
    on, off = (us for us, (role, _), _ in run.board.edges if role == "feeder")
    assert off - on < 2e6
    assert entries(run.log, "end", "reason", "detail") == [("operator", "Ctrl-C")]


PLUGIN = """
import numpy as np
from trialflow.sequence import TICK, SequenceControl, SequenceStepResult

class Flip(SequenceControl):
    def protocol(self):
        due, success = 1, None
        while True:
            visit = yield SequenceStepResult(success, None, np.array([due]))
            success = np.bool_(visit == due) if visit > 0 else None
            due = 3 - due if visit == TICK else due
            if visit == 4:
                return
            assert visit != 3, "not arm 3"
"""
FLIP = {"control": "Flip", "sequence": [1, 2], "total_arms": 4, "tick_every": "4 s"}


@pytest.mark.parametrize(
    ("last", "reason", "detail"),
    [(4, "complete", ""), (3, "fault", "input 3: mine.py, line 14: AssertionError: not arm 3")],
)
def test_a_users_control_runs_and_is_replayed(tmp_path, last, reason, detail):
    (tmp_path / "mine.py").write_text(PLUGIN)
    first = Scripted(tmp_path, FLIP, plugins=["mine.py"]).run("start", 1, 2, 0, 1)
    assert entries(first.log, "visit", "reason") == ["correct", "wrong", "centre", "wrong"]
    second = Scripted(tmp_path, FLIP, plugins=["mine.py"]).run("start", 2, last)
    assert second.pulses() == [2]
    assert (second.log.end["reason"], second.log.end["safe"]) == (reason, True)
    assert second.log.end["detail"].endswith(detail)

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.mazes import CYCLE, Scripted, entries
from trialflow.rig.commands import HELP


def test_settings_made_before_the_start_head_the_journal(tmp_path):
    typed = ["MODE 1+ 3 4- 5+", "seq 2,5 7", "set food.cap 2", "set max_duration 20 min", "start"]
    run = Scripted(tmp_path, CYCLE).run(*typed, 5, 7, 2)
    protocol = run.log.header["plan"]["protocol"]
    assert (protocol["control"], protocol["sequence"]) == ("default", [2, 5, 7])
    assert (protocol["start"], protocol["max_duration"]) == ("any", "20 min")
    assert run.log.header["scheduled"]["sequence"] == [3, 1, 4, 2]
    assert run.pulses() == [5, 7, 7, 2, 2]
    assert entries(run.log, "command", "text") == [*typed, "end"]
    assert [line[:2] for line in run.console.said[0].splitlines()] == ["1+", "2-", "3+", "4-", "5+"]


def test_only_limits_change_once_it_runs(tmp_path):
    typed = "mode 2+", "seq 1 2", "set 1 2", "set food.units 5", "set max_visits 2"
    run = Scripted(tmp_path, CYCLE).run("start", *typed, 3, 1, 4)
    assert sum("once started, only max_visits" in text for text in run.console.said) == 4
    assert entries(run.log, "setting", "name", "value") == [("max_visits", 2)]
    assert (run.log.end["reason"], run.pulses()) == ("max_visits", [3, 1])


def test_visits_by_digit_and_shortcut_are_manual(tmp_path):
    run = Scripted(tmp_path, CYCLE).run("3", "shortcut a s d f", "start", "3", "3", "A", 4, "visit")
    assert entries(run.log, "visit", "arm", "manual") == [(3, True), (1, True), (4, False)]
    assert (run.pulses(), run.console.said[-1]) == ([3, 1, 4], "3+ 1+ 4+")


def test_notes(tmp_path):
    notes = "note Drank Well", "note -1 slow", "note 1 fast", "note 40 pellets left"
    run = Scripted(tmp_path, CYCLE).run("start", 3, 0, 1, *notes)
    assert entries(run.log, "note", "visit", "text") == [
        (None, "Drank Well"),
        (2, "slow"),
        (1, "fast"),
        (None, "40 pellets left"),
    ]


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("strat", "did you mean start?"),
        ("end now", "end takes nothing"),
        ("33", "the arms are 1 to 8"),
        ("3 1", "is not a command"),
        ("feed", "feed takes one arm"),
        ("feed 3 3", "feed takes one arm"),
        ("get food", "unknown setting"),
        ("set max_stay 5", "with its unit"),
        ("set max_visits 1", "would end the session at once"),
        ("set max_duration 1 s", "would end the session at once"),
        ("mode 6", "switches from 1 to 5"),
        ("shortcut a1", "no digits"),
        ("x" * 3_000, "at most 2,000"),
        ("score", "1 of 1 correct (100%)"),
        ("status", "at: arm 3 | due: 1 | doors: shut 5 6 7 8"),
        ("get max_visits", "max_visits: 250"),
    ],
    ids=lambda text: text[:20],
)
def test_answers(tmp_path, line, answer):
    run = Scripted(tmp_path, CYCLE).run("start", 3, line)
    assert answer in run.console.said[-1]
    assert (run.pulses(), entries(run.log, "command", "text")[-1]) == ([3], "end")


WORDS = [line.split()[0].strip(",") for line in HELP.splitlines() if not line.startswith("start")]
WORDS += ["control", "sequence", "options", "level_time", "total_arms", "win_shift", "arms"]
LINES = st.lists(
    st.sampled_from([*WORDS, "1e999", "nan", "null", "[]", "{}", "-1", "1+", "²", "٣", "\ud800"])
    | st.text(max_size=4),
    max_size=3,
).map(" ".join)


@settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(LINES, max_size=6), st.lists(LINES, max_size=6))
def test_no_line_ends_a_session(tmp_path_factory, before, during):
    run = Scripted(tmp_path_factory.mktemp("typing"), CYCLE).run(*before, "start", *during)
    assert run.outcome.ending == ("operator", "")
    assert not run.log.damage

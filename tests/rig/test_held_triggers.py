"""A beam that the animal cannot have reached is neither scored nor fed until it is confirmed."""

import shutil
from pathlib import Path

import pytest

from support.mazes import CYCLE, LINEAR, Scripted, entries, held, touch
from trialflow.rig.commands import status

OLD_JOURNALS = Path(__file__).parent / "stray_triggers"
"""A simulated session in two parts, written by release 0.1.0, which fed twelve stray triggers."""
STRAYS = [step for arm in (1, 2) * 6 for step in (*touch("beam", arm), 0.3)]


def arms_visited(run):
    return [arm for arm in entries(run.log, "visit", "arm") if arm]


def with_doorways(doorways):
    pins = {"centre": 2, "beams": [3, 4], "feeders": [5, 6], "doorways": doorways}
    return {"device": "simulated", "pins": pins}


@pytest.mark.parametrize("before", [[], [0]], ids=["never seen", "seen in the centre"])
def test_twelve_stray_triggers_give_a_still_animal_nothing(tmp_path, before):
    shown = []
    run = Scripted(tmp_path).run(
        "start", *before, *STRAYS, lambda r: shown.append(status(r.session))
    )
    assert (run.pulses(), arms_visited(run), held(run.log)) == ([], [], [1, 2] * 6)
    assert sum("NOT SCORED OR FED" in text for text in run.console.said) == 2
    assert "HELD, not counted: beam 1 2" in shown[0]


def test_stray_triggers_do_not_make_a_new_visit_of_the_well_where_the_animal_stays(tmp_path):
    strays = *touch("beam", 2), *touch("beam", 1), *touch("beam", 0), *touch("beam", 1)
    run = Scripted(tmp_path).run("start", 1, *strays, 2)
    assert (run.pulses(), entries(run.log, "visit", "arm")) == ([1, 2], [1, 2])
    assert held(run.log) == [2, 0]


def test_stray_triggers_close_no_door(tmp_path):
    run = Scripted(tmp_path, CYCLE)
    assert run.doors_after(*touch("beam", 3), *touch("beam", 3), 3.0)[-1] == "12345678"


@pytest.mark.parametrize("stray", [1, 3], ids=["another well", "the well just left"])
def test_they_neither_shut_the_animal_in_nor_cost_it_its_visit(tmp_path, stray):
    run = Scripted(tmp_path, CYCLE)
    into_7 = "open", 3, *touch("doorway", 3), *touch("doorway", 7), "open off"
    doors = run.doors_after(*into_7, *touch("beam", stray) * 2, 3.0, *touch("beam", 7))
    assert (doors[-3], arms_visited(run)) == ("12347", [3, 7])


def test_the_operator_confirms_a_trigger_once(tmp_path):
    run = Scripted(tmp_path).run("start", 0, *touch("beam", 1), "1", *touch("beam", 1), "1", 0, 2)
    assert (run.pulses(), entries(run.log, "visit", "arm")) == ([1, 2], [0, 1, 0, 2])
    assert entries(run.log, "visit")[1]["confirmed_by"] == "operator"
    assert held(run.log) == [1]


def test_a_doorway_that_is_reported_late_confirms_the_trigger(tmp_path):
    run = Scripted(tmp_path).run("start", 0, *touch("beam", 1), *touch("doorway", 1) * 2, 1.0)
    visit = entries(run.log, "visit")[-1]
    [trigger_us] = [e["board_us"] for e in entries(run.log, "warning")]
    assert (run.pulses(), visit["confirmed_by"], visit["board_us"]) == ([1], "doorway", trigger_us)


def test_an_old_trigger_does_not_feed_a_later_entry_at_the_doorway(tmp_path):
    fed = []
    entry = *touch("doorway", 1), 1.0, lambda run: fed.extend(run.pulses()), *touch("beam", 1)
    run = Scripted(tmp_path).run("start", 0, *touch("beam", 1), 0.6, *entry)
    assert (fed, run.pulses(), arms_visited(run)) == ([], [1], [1])
    assert "confirmed_by" not in entries(run.log, "visit")[-1]


@pytest.mark.parametrize(("between", "visits"), [((), [7]), (touch("beam", 0), [])])
def test_an_animal_that_gets_past_a_shut_door_is_scored_and_let_out(tmp_path, between, visits):
    run = Scripted(tmp_path, CYCLE)
    doors = run.doors_after(0, 4.0, *touch("doorway", 7), *between, *touch("beam", 7), 0.5)
    assert (doors[3], doors[-1], arms_visited(run)) == ("1234", "12347", visits)


@pytest.mark.parametrize(("doorways", "fed"), [([], [1, 2] * 6), ([None, 7], [1])])
def test_an_arm_without_a_doorway_has_nothing_to_be_checked_against(tmp_path, doorways, fed):
    run = Scripted(tmp_path, rig=with_doorways(doorways)).run("start", *STRAYS)
    assert run.pulses() == fed


@pytest.mark.parametrize(
    ("leaving", "fed", "doubted"), [((), [2], [1]), (touch("doorway", 2), [2, 1], [])]
)
def test_but_it_cannot_be_reached_from_behind_another_arms_doorway(tmp_path, leaving, fed, doubted):
    steps = *touch("doorway", 2), *touch("beam", 2), 1.0, *leaving, *touch("beam", 1), 1.0
    run = Scripted(tmp_path, rig=with_doorways([None, 7])).run("start", *steps)
    assert (run.pulses(), held(run.log)) == (fed, doubted)
    assert all("not seen to leave" in text for text in entries(run.log, "warning", "text"))


@pytest.mark.parametrize(
    ("opening", "fed"),
    [
        (["start 1"], [1]),
        ([*touch("doorway", 1), "start"], [1]),
        ([1, "start"], [1]),
        (["start"], []),
        (["start 2"], []),
        ([*touch("beam", 1), "start"], []),
        ([*touch("doorway", 1), *touch("doorway", 2), "start"], []),
    ],
)
def test_an_animal_that_starts_in_an_arm(tmp_path, opening, fed):
    run = Scripted(tmp_path).run(*opening, *touch("beam", 1), 0.5)
    assert (run.pulses(), held(run.log)) == (fed, [] if fed else [1])


def test_start_takes_only_an_arm(tmp_path):
    run = Scripted(tmp_path).run("start 3", "start now")
    assert ["the arm that the animal is in" in text for text in run.console.said] == [True] * 2
    assert not run.log.parts


def test_a_dead_doorway_is_pointed_out_at_every_visit_and_its_door_stays_open(tmp_path):
    unseen = *touch("beam", 2), 1.0, "2", 1.0
    run = Scripted(tmp_path, {"control": "win_shift", "sequence": [1, 2], "total_arms": 4})
    assert run.doors_after(1, 0, *unseen, *touch("beam", 0), 3.0)[-1] == "2"
    again = *touch("doorway", 1), *touch("beam", 1), *touch("doorway", 1), *unseen
    run = Scripted(tmp_path, raw="other").run("start", *again * 3)
    assert (run.pulses(), sum("type 2" in text for text in run.console.said)) == ([1, 2] * 3, 3)


def test_nothing_that_was_held_or_crossed_outlasts_a_reset(tmp_path):
    cut = *touch("beam", 1), *touch("doorway", 2), lambda run: run.board.reset(), 2.0
    Scripted(tmp_path).run("start", 0, *cut)
    run = Scripted(tmp_path).run("start", *touch("doorway", 1), *touch("beam", 2), 1.0)
    assert (arms_visited(run), held(run.log), run.pulses()) == ([], [1, 2], [])


def test_an_old_journal_is_replayed_as_it_ran_and_goes_on_under_the_check(tmp_path):
    shutil.copytree(OLD_JOURNALS, tmp_path / "raw/rat")
    run = Scripted(tmp_path, LINEAR)
    score = run.setup.referee.score
    assert (score.visits, score.food) == ([(arm, True) for arm in [1, 2] * 6 + [1]], 13)
    run.run("start", *touch("beam", 1), *touch("beam", 2), 1.0, 2)
    assert (run.pulses(), held(run.log), len(run.log.parts), run.log.damage) == ([2], [2], 3, [])

"""Sensors that are cut, stuck or wired the other way, on the simulated board."""

import pytest

from support.mazes import CYCLE, SERIAL, Scripted, entries, held, touch
from trialflow import InvalidInput

SHUTS_3 = {"control": "linear", "total_arms": 3}
LOW = SERIAL | {"active": {"doorways": "low"}}


def doors_moved(run):
    return [arm for _, (role, arm), _ in run.board.edges if role == "door"]


def warnings(run):
    return " ".join(entries(run.log, "warning", "text"))


@pytest.mark.parametrize(
    ("rig", "role", "arms", "remedy"),
    [
        (SERIAL, "doorway", [1, 2, 3], "doorway 1 2 3 .* Wire them to pull the pin low while"),
        (SERIAL, "doorway", [2], "doorway 2 .* animal .* leave `active.doorways` as it is"),
        (LOW, "doorway", [1, 2, 3], "remove `active.doorways: low`"),
        (SERIAL, "beam", [1, 2, 3], "every well's beam .* `active.beams: high`"),
    ],
)
def test_sensors_that_read_broken_at_rest_are_refused(tmp_path, rig, role, arms, remedy):
    run = Scripted(tmp_path, SHUTS_3, rig=rig)
    for arm in arms:
        run.board.sense(role, arm, True)
    with pytest.raises(InvalidInput, match=remedy):
        run.run("start", 0, 5.0)
    assert (run.board.state, run.board.edges, run.archive.sessions("rat")) == ("stopped", [], {})


def test_an_animal_in_a_doorway_only_delays_the_start(tmp_path):
    steps = ("doorway", 3, True), "start", 3.0, ("doorway", 3, False), "start", 0, 2.0
    run = Scripted(tmp_path, SHUTS_3, rig=SERIAL).run(*steps)
    assert "type start once it has moved" in run.console.said[0]
    assert (run.log.end["reason"], doors_moved(run)) == ("operator", [3, 3])


def test_an_inverted_doorway_that_the_animal_hid_at_first_is_refused_too(tmp_path):
    steps = ("doorway", 3, True), 11.0, ("doorway", 3, False), "start", "0", 5.0
    run = Scripted(tmp_path, SHUTS_3, rig=SERIAL).run(*steps)
    assert "wired the other way" in run.outcome.ending.detail
    assert (run.log.parts, doors_moved(run)) == ([], [])


def test_with_the_unsafe_level_each_doorway_is_tested_by_hand_first(tmp_path):
    steps = *touch("doorway", 1), "start", *touch("doorway", 2), *touch("doorway", 3), "start"
    run = Scripted(tmp_path, SHUTS_3, rig=LOW).run(*steps, 0, 2.0)
    assert "pass a hand through doorway 2 3." in run.console.said[0]
    assert "can close on the animal" in warnings(run)
    assert doors_moved(run) == [3, 3]


def test_a_doorway_that_sticks_confirms_no_trigger_and_its_door_never_closes_again(tmp_path):
    run = Scripted(tmp_path, CYCLE | {"control": "win_shift", "sequence": [3, 1]})
    steps = ("doorway", 3, True), *touch("beam", 3), 11.0, *touch("doorway", 1), *touch("beam", 1)
    clears = ("doorway", 3, False), *touch("doorway", 3), *touch("doorway", 1), 0, 5.0
    assert run.doors_after(*steps, *touch("beam", 3), 1.0, *clears)[-1] == "3"
    assert "doorway 3 reads broken while the animal is elsewhere" in warnings(run)
    assert (run.pulses(), held(run.log)) == ([3, 1], [3])


def test_an_animal_that_rests_across_a_doorway_and_the_centre_raises_no_alarm(tmp_path):
    rest = ("doorway", 1, True), 20.0, *touch("beam", 0), *touch("beam", 1), ("doorway", 1, False)
    assert warnings(Scripted(tmp_path).run("start", *rest, 0, 2)) == ""


@pytest.mark.parametrize(("zone", "name"), [(0, "the centre's beam"), (1, "beam 1")])
def test_a_stuck_beam_is_named_once(tmp_path, zone, name):
    run = Scripted(tmp_path).run(("beam", zone, True), "start", 11.0, 2, 2)
    assert warnings(run).count(f"{name} reads broken while the animal is elsewhere") == 1


@pytest.mark.parametrize(("stays", "named"), [(2, 0), (3, 1), (5, 1)])
def test_a_well_that_never_sees_the_animal_is_named(tmp_path, stays, named):
    stay = *touch("doorway", 1), 3.0, *touch("doorway", 1), 0
    run = Scripted(tmp_path).run("start", *stay * stays)
    assert warnings(run).count("without breaking beam 1, whose wire may be cut") == named


@pytest.mark.parametrize(("lap", "named"), [((1, 2), True), ((1, 0, 2, 0), False)])
def test_so_is_a_centre_that_never_does(tmp_path, lap, named):
    run = Scripted(tmp_path).run("start", *lap * 7)
    assert ("without breaking the centre's beam" in warnings(run)) == named

"""The real host and the real firmware together, through pyserial. Every time here is the chip's."""

import os
import random
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from support.chip import Chip
from support.mazes import Scripted, entries, held, write_study
from support.projects import CHECKOUT, TRIALFLOW, contents, trialflow
from trialflow.rig.journal.archive import Archive
from trialflow.rig.journal.reading import read_session
from trialflow.rig.link import Link
from trialflow.rig.simulated.board import Board
from trialflow.rig.simulated.maze import VirtualMaze
from trialflow.specs.maze.rigs import Rig
from trialflow.specs.schema import parse

BEAMS, FEEDERS, DOORS, DOORWAYS = [2, 3, 4, 5], [6, 7, 8], [9, 10, 11], [14, 15, 16]
PINS = {"centre": 2, "beams": BEAMS[1:], "feeders": FEEDERS, "doors": DOORS}
PINS |= {"doorways": ["A0", "A1", "A2"]}
W = {"control": "w_alternation", "start": "home", "shut_wrong_arms": True}
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile"]


def write(folder, chip, protocol=W, pins=PINS, **timing):
    """Each doorway gets a sensor that pulls its pin low while it sees light."""
    for pin in DOORWAYS:
        chip.drive(pin, 0)
    rig = {"device": "serial", "port": chip.port, "board": "uno", "pins": pins, "timing": timing}
    write_study(folder, protocol, rig, subject="007")


@contextmanager
def host(folder, *command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        command, cwd=folder, text=True, start_new_session=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def hear(process, text):
    said = ""
    while text not in said:
        said += (line := process.stdout.readline())
        assert line, said


def start(process):
    print("start", file=process.stdin, flush=True)
    hear(process, "Started.")


def poke(chip, pin, ms=60):
    broken = pin in DOORWAYS
    at_us = chip.drive(pin, broken)
    chip.wait(ms)
    chip.drive(pin, not broken)
    chip.wait(60)
    return at_us


def walk(chip, *arms):
    """Through each arm's doorway to its well. Returns when each well's beam broke."""
    times_us = []
    for arm in arms:
        poke(chip, DOORWAYS[arm - 1])
        times_us.append(poke(chip, BEAMS[arm]))
    return times_us


def until(chip, pin, level):
    for _ in range(400):
        if chip.level(pin) == level:
            return chip.edges(pin)[-1][0]
        chip.wait(10)
    pytest.fail(f"pin {pin} never became {level}")


def pulses(chip, pin):
    edges = chip.edges(pin)
    return [(a, b - a) for (a, on), (b, _) in zip(edges, edges[1:], strict=False) if on]  # noqa: RUF007


def log_of(folder):
    return read_session(Archive(folder / "raw").sessions("007")[1])


def test_a_whole_session_through_the_snakemake_rule(tmp_path):
    with Chip("uno") as chip:
        write(tmp_path, chip, W | {"max_visits": 5, "food": {"growing": True}})
        with host(tmp_path, *SNAKEMAKE, "acquire", "--config", "subject=007") as process:
            start(process)
            poked = [*walk(chip, 2), poke(chip, BEAMS[2]), *walk(chip, 1, 3)]
            left_us = poke(chip, DOORWAYS[2]) + 60_000
            poke(chip, BEAMS[0])
            assert until(chip, DOORS[2], 1) - left_us >= 1_000_000
            dash_us = poke(chip, DOORWAYS[2])
            assert 0 < until(chip, DOORS[2], 0) - dash_us < 1_500
            chip.wait(1_500)
            assert chip.level(DOORS[2]) == 0, "it closed behind an animal that had gone in"
            poked += walk(chip, 2, 1)
            hear(process, "reached its number of visits")
            assert process.wait(60) == 0
        assert [chip.level(pin) for pin in FEEDERS + DOORS] == [0] * 6
        given = [pulses(chip, pin) for pin in FEEDERS]
    assert [len(each) for each in given] == [4, 2, 0]
    assert all(50_000 <= width < 51_000 for each in given for _, width in each)
    assert given[0][1][0] - given[0][0][0] == pytest.approx(250_000, abs=2_000)
    assert poked[0] + 5_000 < given[1][0][0] < poked[2]
    log = log_of(tmp_path)
    assert entries(log, "visit", "arm", "success") == [
        *((2, True), (1, True), (3, False), (0, None), (2, True), (1, True))
    ]
    assert entries(log, "end", "reason", "safe") == [("max_visits", True)]
    pins = entries(log, "pin", "role", "arm", "on", "board_us")
    stamps = [us for role, arm, on, us in pins if role == "beam" and arm and on]
    errors = [stamp - true for stamp, true in zip(stamps, poked, strict=True)]
    assert max(errors) - min(errors) < 1_000


@pytest.mark.parametrize(
    ("disaster", "detail", "within_ms"),
    [
        ("kill", None, 1_005),
        ("unplug", "connection to the board was lost", 1_005),
        ("reset", "the board was reset", None),
        ("interrupt", "Ctrl-C", 5),
    ],
)
def test_the_outputs_go_safe_whatever_happens(tmp_path, disaster, detail, within_ms):
    with Chip("uno") as chip:
        write(tmp_path, chip, {"control": "linear", "total_arms": 3}, pulse_ms=5_000)
        with host(tmp_path, TRIALFLOW, "acquire", "007") as process:
            start(process)
            walk(chip, 1)
            until(chip, DOORS[2], 1)
            assert chip.level(FEEDERS[0]) == 1
            actions = {"kill": process.kill, "unplug": chip.unplug, "reset": chip.reset}
            actions.get(disaster, lambda: process.send_signal(signal.SIGINT))()
            process.wait(30)
        for pin in (FEEDERS[0], DOORS[2]):
            off_us = until(chip, pin, None if disaster == "reset" else 0)
            assert not within_ms or off_us - chip.last_received_us() < 1_000 * within_ms
        log = log_of(tmp_path)
        assert detail in log.end["detail"] if detail else not log.end
        if disaster == "kill":
            with host(tmp_path, TRIALFLOW, "acquire", "007", "--continue") as process:
                start(process)
                walk(chip, 1, 2)
                hear(process, "visit 2: arm 2, correct")
                until(chip, FEEDERS[1], 1)
        assert len(pulses(chip, FEEDERS[0])) == 1


def test_the_bench_check(tmp_path):
    pins = {"beams": BEAMS[1:3], "feeders": FEEDERS[:2], "doors": [9], "doorways": ["A0"]}
    with Chip("uno") as chip:
        write(tmp_path, chip, {"control": "linear"}, pins, travel_ms=100)
        with host(tmp_path, TRIALFLOW, "rig", "check", "--yes") as process:
            hear(process, "Break each beam")
            poke(chip, 3), poke(chip, 4), poke(chip, 14)
            hear(process, "The board saw every beam")
        assert [len(pulses(chip, pin)) for pin in (6, 7, 9)] == [1, 1, 1]


SHUTS_3 = {"control": "linear", "total_arms": 3}
CUT = 1
"""The level of a pin whose wire is cut, from the board's pull-up."""


@pytest.mark.parametrize(
    "command", [["acquire", "rat"], ["acquire", "rat", "--continue"], ["rig", "check", "--yes"]]
)
@pytest.mark.parametrize(
    ("sound", "remedy"),
    [([], "Wire them to pull the pin low while they see light"), (DOORWAYS[:2], "from the rest")],
    ids=["all wired the other way", "one cut"],
)
def test_a_doorway_that_is_high_at_rest_is_refused_and_nothing_moves(
    tmp_path, command, sound, remedy
):
    if "--continue" in command:
        Scripted(tmp_path, SHUTS_3).run("start", 1)
    journals = contents(tmp_path / "raw/rat")
    with Chip("uno") as chip:
        for pin in sound:  # the others are left to the pull-up, as a cut wire is
            chip.drive(pin, 0)
        rig = {"device": "serial", "port": chip.port, "board": "uno", "pins": PINS}
        write_study(tmp_path, SHUTS_3, rig)
        done = trialflow(tmp_path, *command, input="start\n0\n", expect=1)
        assert remedy in done.stderr
        assert {level for pin in DOORS + FEEDERS for _, level in chip.edges(pin)} == {0}
    assert contents(tmp_path / "raw/rat") == journals


def test_a_wire_that_is_cut_in_a_session_opens_its_door_and_keeps_it_open(tmp_path):
    with Chip("uno") as chip:
        write(tmp_path, chip, SHUTS_3, travel_ms=60_000)
        with host(tmp_path, TRIALFLOW, "acquire", "007") as process:
            start(process)
            poke(chip, BEAMS[0])
            until(chip, DOORS[2], 1)
            cut_us = chip.drive(DOORWAYS[2], CUT)
            assert 0 < until(chip, DOORS[2], 0) - cut_us < 1_500
            walk(chip, 1, 2)
            hear(process, "visit 2: arm 2, correct")
            chip.wait(1_500)
        assert [level for _, level in chip.edges(DOORS[2])] == [0, 1, 0]


def test_stray_triggers_run_no_feeder(tmp_path):
    with Chip("uno") as chip:
        write(tmp_path, chip, SHUTS_3)
        with host(tmp_path, TRIALFLOW, "acquire", "007") as process:
            start(process)
            for arm in (1, 2) * 6:
                poke(chip, BEAMS[arm], 20)
            print("end", file=process.stdin, flush=True)
            hear(process, "0 of 0 correct")
        assert [pulses(chip, pin) for pin in FEEDERS] == [[], [], []]
    assert held(log_of(tmp_path)) == [1, 2] * 6


class Stepped:
    """A port to a chip that runs only while it is read."""

    name = "chip"

    def __init__(self, chip):
        self.chip, self.write = chip, chip.send

    def now(self):
        return self.chip.now_us() / 1e6

    def read(self, wait_s):
        self.chip.wait(min(2, max(0.05, 1_000 * wait_s)))
        return bytes(byte for _, byte in self.chip.take_output())


def play(port, rig, sense, script):
    """Each part's events, with their times since the script began."""
    link, events = Link(port, rig, 9), {}
    while port.now() < 1.5:  # by when both have had their doorways clear for long enough
        [*link.poll(0.01)]
    zero_s = port.now()
    zero_us = None
    for at_s, action, *arguments in [(0, "sense", "beam", 0, True), *script]:
        while port.now() < zero_s + at_s:
            for edge in link.poll(zero_s + at_s - port.now()):
                zero_us = zero_us or edge.board_us
                events.setdefault(edge[:2], []).append((edge.on, edge.board_us - zero_us))
        if action == "stale":  # a request from a host that has seen no event
            link._command("DOORS", *arguments, 0)
        else:
            {"sense": sense, "feed": link.feed, "shut": link.shut}[action](*arguments)
    return events


def test_the_simulated_board_does_what_the_firmware_does():
    """The steps are 130 ms apart, so that none falls within a few ms of a timer."""
    rng, script, broken = random.Random(0), [], set()
    for step in range(1, 110):
        arm, action = rng.randint(1, 3), rng.choice(["doorway", "beam", "feed", "shut", "stale"])
        action, arm = ("doorway", min(broken)) if broken and step % 2 else (action, arm)
        at_s = 0.13 * step
        if action == "doorway":
            broken ^= {arm}
            script.append((at_s, "sense", action, arm, arm in broken))
        elif action == "beam":
            width_s = rng.choice([0.002, 0.04])
            script += [(at_s + s, "sense", action, arm, not s) for s in (0, width_s)]
        elif action == "feed":
            script.append((at_s, action, arm, rng.randint(1, 3)))
        else:
            script.append((at_s, action, 7 if action == "stale" else {1, 2, 3} - {arm + step % 4}))
    rig = parse(Rig, {"device": "simulated", "board": "uno", "pins": PINS})
    pins = {wire[:2]: wire.pin for wire in rig.wires}
    with Chip("uno", paced=False) as chip:

        def sense(role, arm, broken):
            chip.drive(pins[role, arm], broken == (role == "doorway"))

        for arm in (1, 2, 3):
            sense("doorway", arm, False)
        real = play(Stepped(chip), rig, sense, script)
    twin = play(maze := VirtualMaze(Board("uno")), rig, maze.board.sense, script)
    assert real.keys() == twin.keys() == pins.keys()
    for part, events in real.items():
        assert [on for on, _ in events] == [on for on, _ in twin[part]], part
        assert [us for _, us in events] == pytest.approx([us for _, us in twin[part]], abs=10_000)

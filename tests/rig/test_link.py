"""The host's end of the wire, against boards that are wrong, deaf or old."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.mazes import Scripted, entries
from trialflow import InvalidInput
from trialflow.rig import wire
from trialflow.rig.bench import check_rig
from trialflow.rig.link import Link
from trialflow.rig.simulated.board import Board
from trialflow.rig.simulated.maze import VirtualMaze, wired
from trialflow.specs.maze.rigs import Rig

RIG = wired(Rig("simulated"), 2)


def test_a_frame_has_the_standard_crc():
    assert wire.frame(123456789) == b"$123456789*CBF43926\n"


@given(st.binary(max_size=200), st.integers(1, 30))
def test_a_frame_is_found_after_any_noise_in_any_pieces(noise, size):
    data, deframer = noise + wire.frame("BEAT", 7, "idle"), wire.Deframer()
    found = [w for i in range(0, len(data), size) for w in deframer.take(data[i : i + size])]
    assert [*filter(None, found)] == [["BEAT", 7, "idle"]]


class Stranger:
    name, seconds, heard = "COM7", 0.0, b""

    def __init__(self, says):
        self.says = says

    def now(self):
        return self.seconds

    def read(self, wait_s):
        self.seconds += wait_s
        return self.says

    def write(self, data):
        self.heard += data


@pytest.mark.parametrize(
    ("says", "message"),
    [
        (b"", "COM7 said nothing within 5 s; .* `trialflow rig flash`"),
        (b"$GPGGA,123519,4807.038,N*47\r\n", "did not answer as trialflow's firmware does"),
        (wire.frame("BOOT", 2), "has version 2 of the firmware, .* `trialflow rig flash`"),
        (wire.frame("READY", 1, 2, "mega", "more"), "has version 2 of the firmware"),
        (wire.frame("READY", 7, 1, "uno"), "is of the kind uno, and the rig has `board: mega`"),
    ],
)
def test_a_wrong_device_is_refused_and_left_alone(says, message):
    with pytest.raises(InvalidInput, match=message):
        Link(port := Stranger(says), RIG, 7)
    assert port.heard == b""
    assert port.seconds <= 5.25


def test_a_board_that_was_left_running_starts_afresh():
    maze = VirtualMaze(Board("mega"))
    old = Link(maze, RIG, 1)
    old.feed(1, 20)
    Link(maze, RIG, 2)
    maze.board.advance(maze.board.now_us + 900_000)
    assert [on for _, (role, _), on in maze.board.edges if role == "feeder"] == [True, False]


def test_the_boards_clock_is_unwrapped(tmp_path):
    run = Scripted(tmp_path)
    run.board.now_us = wire.CLOCK_WRAP_US - 3_000_000
    run.board._timers = {("beat", 0): run.board.now_us}
    pins = entries(run.run("start", 1, 2, 1, 2).log, "pin", "t", "board_us")
    offsets = [us / 1e6 - t for t, us in pins]
    assert pins[0][1] < wire.CLOCK_WRAP_US < pins[-1][1]
    assert max(offsets) - min(offsets) < 0.006  # the debounce


def lose(side, word, count):
    """A step that makes the line drop some frames."""

    def step(run):
        passing, left = getattr(run.maze, side), [count]

        def without(data):
            kept = b""
            for line in data.splitlines(keepends=True):
                left[0] -= (hit := line.startswith(b"$" + word))
                kept += b"" if hit and left[0] >= 0 else line
            return kept

        spoilt = {"read": lambda s: without(passing(s)), "write": lambda d: passing(without(d))}
        setattr(run.maze, side, spoilt[side])

    return step


@pytest.mark.parametrize(
    ("side", "word"), [("write", b"FEED"), ("write", b"ACK"), ("read", b"BEAT"), ("read", b"EVENT")]
)
def test_lost_frames_change_nothing(tmp_path, side, word):
    run = Scripted(tmp_path).run("start", lose(side, word, 3), 1, 2)
    assert (run.pulses(), run.outcome) == ([1, 2], (("operator", ""), True))


@pytest.mark.parametrize(
    ("step", "detail", "safe"),
    [
        (lose("write", b"FEED", 99), "did not answer a command", True),
        (lose("read", b"EVENT", 99), "did not get through", True),
        (lose("read", b"", 99), "nothing valid came", False),
        (lose("write", b"", 99), "heard nothing from this computer", True),
        (lambda run: run.board.reset(), "the board was reset", True),
        (lambda run: run.board.reset() or run.board.output.clear(), "the board was reset", True),
    ],
)
def test_a_lasting_fault_ends_the_session(tmp_path, step, detail, safe):
    run = Scripted(tmp_path).run("start", step, 0.5, 1, 30.0)
    assert (run.log.end["reason"], run.log.end["safe"], run.pulses()) == ("fault", safe, [])
    assert detail in run.log.end["detail"]
    assert run.log.end["t"] < 4


def test_the_bench_check_names_what_fails_and_moves_no_door_without_its_doorway(monkeypatch):
    sense, said = Board.sense, []

    def miswired(board, role, arm, broken):
        sense(board, "beam", 3, True)
        if (role, arm) not in (("doorway", 2), ("beam", 3)):
            sense(board, role, arm, broken)

    monkeypatch.setattr(Board, "sense", miswired)
    with pytest.raises(InvalidInput) as error:
        check_rig(Rig("simulated"), 20, said.append)
    assert [fault.message.split(" (")[0] for fault in error.value.faults] == [
        "beam 3",
        "doorway 2",
        "door 2",
    ]
    assert [line.split(" (")[0][6:] for line in said if line.startswith("Watch")] == [
        *("door 1", "door 3", "feeder 1", "feeder 2", "feeder 3")
    ]

"""A computer that speaks the wire protocol to an emulated board, and a small maze for it."""

import re
import zlib
from typing import NamedTuple

WRAP_US = 2**32
BYTE_US = 87

BEAM, DOORWAY, FEEDER, DOOR, SYNC, DOORWAY_2, DOOR_2, FEEDER_2 = range(2, 10)
MAZE = [
    f"beam 1 {BEAM} 0",
    f"doorway 1 {DOORWAY} 0",
    f"feeder 1 {FEEDER} 1",
    f"door 1 {DOOR} 1",
    f"doorway 16 {DOORWAY_2} 0",
    f"door 16 {DOOR_2} 1",
    f"feeder 16 {FEEDER_2} 1",
]
BROKEN, CLEAR = 0, 1


def framed(text):
    return b"$%s*%08X\n" % (text.encode(), zlib.crc32(text.encode()))


class Beat(NamedTuple):
    time: int
    state: str
    id: int
    event: int


class Event(NamedTuple):
    number: int
    time: int
    role: str
    arm: int
    on: int


class Host:
    """The least that can talk to a board. Its times are chip time plus whatever was skipped."""

    def __init__(self, chip):
        self.chip, self.board = chip, chip.board
        self.frames = []  # (time of the first byte, words)
        self.events = []  # each once, in order
        self.id = self.token = 0
        self.acknowledging = True
        self._skips = []
        self._unfinished = []
        self._wrote_us = 0
        self.listen(10)

    def _timeline(self, chip_us):
        return chip_us + sum(amount for when, amount in self._skips if when <= chip_us)

    def now(self):
        return self._timeline(self.chip.now_us())

    def listen(self, ms):
        """Say nothing for a while. Every byte heard must be part of a well-made frame."""
        self.chip.wait(ms)
        for us, byte in self.chip.take_output():
            self._unfinished.append((us, byte))
            if byte == ord("\n"):
                line = bytes(byte for _, byte in self._unfinished)
                text = line[1:-10].decode()
                assert line == framed(text)
                assert len(line) <= 63
                assert re.fullmatch(r"[A-Z]+( (0|[1-9]\d*|[a-z]+))+", text)
                words = [int(word) if word.isdigit() else word for word in text.split()]
                self.frames.append((self._unfinished[0][0], words))
                self._unfinished = []
                if words[:2] == ["EVENT", len(self.events) + 1]:
                    self.events.append(Event(*words[1:]))

    def write(self, data):
        """Return when the last byte has arrived."""
        self.chip.send(data)
        self.listen((len(data) + 1) * BYTE_US / 1000)
        self._wrote_us = self.now()
        return self._wrote_us - BYTE_US

    def say(self, *texts):
        return self.write(b"".join(map(framed, texts)))

    def heard(self, kind, since=0):
        return [words[1:] for _, words in self.frames[since:] if words[0] == kind]

    def times_of(self, *start):
        return [self._timeline(us) for us, words in self.frames if (*words[: len(start)],) == start]

    def answers(self, data):
        """The kinds of frame that follow these bytes."""
        since = len(self.frames)
        self.write(data)
        self.listen(8)
        return [words[0] for _, words in self.frames[since:]]

    def ask(self, text):
        """Send a frame, and return the first BEAT begun after it."""
        self.say(text)
        asked_us = self.chip.now_us()
        for _ in range(100):
            self.listen(2)
            for us, words in self.frames[-3:]:
                if words[0] == "BEAT" and us >= asked_us - BYTE_US:
                    return Beat(*words[1:])
        raise AssertionError(f"no answer to {text}")

    def ping(self):
        return self.ask(f"PING {len(self.events) if self.acknowledging else 0}")

    def attempt(self, command):
        verb, *arguments = command.split(" ")
        beat = self.ask(" ".join([verb, str(self.id + 1), *arguments]))
        self.id = beat.id
        return beat

    def do(self, command):
        before = self.id
        assert self.attempt(command).id == before + 1, command

    def hello(self, token=None):
        self.token = token or self.token + 1
        since = len(self.frames)
        self.say(f"HELLO {self.token}")
        while not self.heard("READY", since):
            assert self.now() - self._wrote_us < 15_000
            self.listen(1)
        self.id, self.events = 0, []

    def begin(self, pins=MAZE, token=None, **settings):
        """Start a new session, and return when its START arrived."""
        self.hello(token)
        for name, value in settings.items():
            self.do(f"SET {name} {value}")
        for pin in pins:
            self.do(f"PIN {pin}")
        self.do("START")
        return self._wrote_us - BYTE_US

    def keep_alive(self):
        self.say(f"ACK {len(self.events) if self.acknowledging else 0}")

    def run(self, ms):
        end_us = self.now() + ms * 1000
        while (left_us := end_us - self.now()) > 0:
            self.listen(min(left_us / 1000, 50))
            if left_us > 55_000:
                self.keep_alive()

    def jump(self, ms):
        when = self.chip.now_us() + 1
        self._skips.append((when, self.chip.skip_clock(ms)))
        self.listen(0.1)

    def skip(self, ms):
        """Let a time in which nothing is due pass quickly, without falling silent."""
        frame = framed(f"ACK {len(self.events)}")
        left_us, when = ms * 1000, self.chip.now_us() + 1
        skipped_us = 0
        while left_us > 5000:
            self.chip.send(frame)
            self.chip.wait(2.5)
            step_us = self.chip.skip_clock(min(left_us - 2500, 990_000) / 1000)
            skipped_us += step_us
            left_us -= step_us + 2500
        self._skips.append((when, skipped_us))
        self.keep_alive()

    def drive(self, pin, level, after_ms=0):
        return self._timeline(self.chip.drive(pin, level, self.chip.now_us() + int(after_ms * 1e3)))

    def cross(self, pin, ms=20):
        """Break a beam for a while, and return when it was broken and when cleared."""
        times = self.drive(pin, BROKEN), self.drive(pin, CLEAR, ms)
        self.run(ms + 20)
        return times

    def edges(self, pin, level):
        """When the pin went to this level, not counting when it was first driven."""
        return [self._timeline(us) for us, to in self.chip.edges(pin)[1:] if to == level]

    def levels(self, pin):
        return [level for _, level in self.chip.edges(pin)]

    def changes(self, role):
        return [(event.arm, event.on) for event in self.events if event.role == role]

    def clock_lag(self):
        """How far the board's clock is behind the test's, modulo the wrap."""
        self.listen(10)
        beat = self.ping()
        return (self.times_of("BEAT", beat.time)[-1] - beat.time) % WRAP_US

    def stamp_errors(self, events, times, lag):
        errors = [event.time + lag - us for event, us in zip(events, times, strict=True)]
        return [(error + WRAP_US // 2) % WRAP_US - WRAP_US // 2 for error in errors]

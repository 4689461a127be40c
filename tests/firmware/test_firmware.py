"""The real firmware against docs/wire.md, on emulated boards that run in step with the test."""

import random
from itertools import pairwise

import pytest
import serial

from support.chip import PINS, Chip
from support.host import (
    BEAM,
    BROKEN,
    CLEAR,
    DOOR,
    DOOR_2,
    DOORWAY,
    DOORWAY_2,
    FEEDER,
    FEEDER_2,
    MAZE,
    SYNC,
    WRAP_US,
    Host,
    framed,
)

LATE_US = 1000
"""How late the board may act or stamp: one pass of its loop, in which it wrote a frame."""
EARLY_US = 100
"""The error with which the test knows the board's clock."""
QUEUE = {"uno": 64, "mega": 256}


@pytest.fixture(params=["uno", "mega"])
def host(request):
    with Chip(request.param, paced=False) as chip:
        yield Host(chip)


def assert_lasts(start_us, end_us, ms, late_us=LATE_US):
    assert 0 <= end_us - start_us - ms * 1000 <= late_us


def assert_stamped(host, events, times, lag, late_us=LATE_US):
    errors = host.stamp_errors(events, times, lag)
    assert min(errors) >= -EARLY_US
    assert max(errors) <= late_us


def usable_pins(board):
    return [pin for pin in range(2, len(PINS[board])) if pin != 13]


def full_map(board):
    """Every role of every arm that fits, as {(role, arm): pin}."""
    lines = [("sync", 0)] if board == "mega" else []
    lines += [("beam", 0)]
    lines += [(role, arm) for arm in range(1, 17) for role in ("beam", "doorway", "feeder", "door")]
    return dict(zip(lines, usable_pins(board), strict=False))


# Frames and greetings


def test_a_reset_board_boots_once_then_beats_in_idle_and_drives_nothing(host):
    host.listen(800)
    assert host.frames[0][1] == ["BOOT", 1]
    assert [words[2:] for _, words in host.frames[1:]] == [["idle", 0, 0]] * 3
    for before, after in pairwise(host.times_of("BEAT")):
        assert_lasts(before, after, 250)
    for text in [f"PIN 1 feeder 1 {FEEDER} 1", "START 1", "NONSENSE 1", "STOP", "PING 0"]:
        assert host.ask(text)[1:] == ("idle", 0, 0)
    assert not any(host.chip.edges(pin) for pin in range(2, len(PINS[host.board])))


def test_each_frame_gets_its_own_kind_of_answer(host):
    assert host.answers(framed("HELLO 4294967295")) == ["READY"]
    assert host.heard("READY") == [[4294967295, 1, host.board]]
    assert host.answers(framed("PING 0")) == ["BEAT"]
    assert host.answers(framed("ACK 0")) == []
    assert host.answers(framed("START 1")) == ["BEAT"]
    for bad in ["HELLO 0", "HELLO", "HELLO 4294967297", "HELLO 5 5"]:
        assert host.answers(framed(bad)) == []
    assert host.ping()[1:] == ("running", 1, 0)


def test_the_same_token_changes_nothing_and_a_new_one_forgets_everything(host):
    host.begin(pulse_ms=5000)
    host.do("FEED 1 3")
    assert host.answers(framed(f"HELLO {host.token}"))[-1] == "READY"
    assert host.ask("PING 0")[1:] == ("running", 10, 1)
    assert host.chip.level(FEEDER) == 1

    host.hello()
    since = len(host.frames)
    host.run(120)
    assert host.levels(FEEDER) == [0, 1, 0]
    assert host.levels(DOOR) == [0]
    assert host.heard("EVENT", since) == []
    assert host.ping()[1:] == ("setup", 0, 0)

    for command in [f"PIN feeder 1 {BEAM} 1", f"PIN beam 1 {DOOR} 0", "START", "FEED 1 1"]:
        host.do(command)
    host.run(60)
    assert_lasts(*host.edges(BEAM, 1)[-1:], *host.edges(BEAM, 0)[-1:], 50)
    assert host.levels(FEEDER) == [0, 1, 0]
    assert host.levels(DOOR) == [0, None]
    assert [event.role for event in host.events] == ["feeder", "feeder"]


def test_a_damaged_frame_is_dropped(host):
    host.begin()
    good = framed(f"FEED {host.id + 1} 1 1")
    rng = random.Random(1)
    damaged = [good[:i] + good[i + 1 :] for i in range(len(good))]
    damaged += [
        good[:i] + bytes([good[i] ^ 1 << rng.randrange(8)]) + good[i + 1 :]
        for i in range(len(good))
    ]
    assert good[-9:] != good[-9:].lower()
    damaged += [good[:-9] + good[-9:].lower(), good[:-1] + b"\r\n", b"$\n", b"$*\n"]
    damaged += [framed(f"FEED {host.id + 1} 1 1\0"), rng.randbytes(600)]
    host.write(b"".join(frame + b"!\n" for frame in damaged))
    assert host.ping()[1:] == ("running", host.id, 0)

    host.write(good[:9] + good)
    assert host.ping()[1:] == ("running", host.id + 1, 1)


def test_the_longest_frame_has_63_bytes(host):
    def padded(size):
        return framed("PING " + "0" * (size - 16))

    assert len(padded(63)) == 63
    assert host.answers(padded(63)) == ["BEAT"]
    assert host.answers(padded(64)) == []
    assert host.answers(padded(63)[:-1] + b"0\n") == []
    assert host.answers(b"$" + b"x" * 256 + framed("PING 0")[1:]) == []
    assert host.answers(framed("PING 0")) == ["BEAT"]


# Commands


def test_a_command_is_done_only_if_it_is_the_next(host):
    host.begin(pulse_ms=5, gap_ms=10)
    first = host.id + 1
    for wrong in [0, first - 1, first + 1, first + 256, first + 65536, first + 2**32, "x", ""]:
        assert host.ask(f"FEED {wrong} 1 1")[1:] == ("running", first - 1, 0)
    assert host.ask(f"NONSENSE {first + 1}").state == "running"
    host.say(*[f"FEED {first} 1 1"] * 3, *[f"FEED {first + 1} 16 1", f"FEED {first} 1 1"] * 2)
    host.run(50)
    assert host.ping()[1:] == ("running", first + 1, 4)
    assert host.levels(FEEDER) == host.levels(FEEDER_2) == [0, 1, 0]


RANGES = {
    "debounce_ms": (1, 1000),
    "pulse_ms": (1, 5000),
    "gap_ms": (10, 5000),
    "clear_ms": (1000, 60000),
    "travel_ms": (100, 60000),
    "sync_mean_ms": (1000, 60000),
    "sync_width_ms": (1, 90),
}


def assert_refused(host, command):
    before = host.id
    assert host.attempt(command)[1:3] == ("refused", before), command


def test_settings_have_their_ranges(host):
    for name, (least, most) in RANGES.items():
        for wrong in [least - 1, most + 1]:
            host.hello()
            assert_refused(host, f"SET {name} {wrong}")
        host.hello()
        host.do(f"SET {name} {least}")
        host.do(f"SET {name} {most}")


def test_a_wrong_command_in_setup_is_refused(host):
    beyond = len(PINS[host.board])
    wrong = ["NONSENSE", "STARTS", "START 1", "START ", "FEED 1 1", "DOORS 0 0", "SET", "PIN"]
    wrong += [f"SET pulse_ms{value}" for value in ["", " -5", " 5x", " 5 5", "  5", "5"]]
    wrong += [f"SET pulse_ms {2**bits + 50}" for bits in (16, 32, 64)] + ["SET pulse 50"]
    wrong += [f"PIN feeder 2 {pin} 1" for pin in (0, 1, 13, beyond, 256 + 5, 2**32 + 5, FEEDER)]
    wrong += [f"PIN {line} 5 1" for line in ["feeder 1", "feeder 0", "door 0", "doorway 0"]]
    wrong += [f"PIN {line} 5 1" for line in ["sync 1", "beam 17", "door 257", "lever 1"]]
    wrong += ["PIN door 1 5 2", "PIN door 1 5 256", "PIN door 1 5", f"PIN beam 1 {FEEDER} 0"]
    for command in wrong:
        host.hello()
        host.do(f"PIN feeder 1 {FEEDER} 1")
        assert_refused(host, command)
    assert [pin for pin in range(2, beyond) if host.chip.edges(pin)] == [FEEDER]
    assert host.levels(FEEDER) == [0]


def test_a_wrong_command_while_running_is_refused(host):
    wrong = ["START", "SET pulse_ms 50", "PIN beam 2 10 0", "FEED 1", "FEED 1 1 1", "DOORS 1"]
    wrong += [f"FEED 1 {units}" for units in (0, 21, 257, 2**32 + 1)]
    wrong += [f"FEED {arm} 1" for arm in (0, 2, 257)]
    wrong += ["DOORS 2 0", "DOORS 65537 0", "DOORS 1 1"]
    for command in wrong:
        host.begin(MAZE[1:4])
        assert_refused(host, command)
    assert host.levels(FEEDER) == [0]


def test_a_door_needs_the_doorway_of_its_own_arm(host):
    host.hello()
    for pin in [f"door 1 {DOOR} 1", f"beam 1 {BEAM} 0", f"doorway 2 {DOORWAY} 0"]:
        host.do(f"PIN {pin}")
    assert_refused(host, "START")


# Feeders


def test_pulses_have_their_length_and_rest_and_are_reported(host):
    host.begin()
    lag = host.clock_lag()
    host.do("FEED 1 2")
    host.do("FEED 16 1")
    host.run(570)
    (on, on_2), (off, off_2) = host.edges(FEEDER, 1), host.edges(FEEDER, 0)
    assert_lasts(on, off, 50)
    assert_lasts(off, on_2, 200)
    assert_lasts(on_2, off_2, 50)
    assert on < host.edges(FEEDER_2, 1)[0] < off
    assert host.changes("feeder") == [(1, 1), (16, 1), (1, 0), (16, 0), (1, 1), (1, 0)]
    events = [event for event in host.events if event.arm == 1]
    assert_stamped(host, events, [on, off, on_2, off_2], lag, late_us=EARLY_US)


def test_a_new_command_waits_for_the_rest(host):
    host.begin(pulse_ms=1, gap_ms=100)
    host.do("FEED 1 1")
    host.run(20)
    host.do("FEED 1 1")
    host.run(100)
    assert_lasts(host.edges(FEEDER, 0)[0], host.edges(FEEDER, 1)[1], 100)


def test_at_most_50_pulses_wait(host):
    host.begin(pulse_ms=1, gap_ms=100)
    host.say(*[f"FEED {host.id + n} 1 20" for n in (1, 2, 3, 4)])
    assert host.ping()[1:3] == ("running", host.id + 4)
    for _ in range(55):
        host.skip(105)
        host.listen(8)
    assert len(host.edges(FEEDER, 1)) == 1 + 50


def test_active_low_outputs_never_glitch(host):
    pins = [f"feeder 1 {FEEDER} 0", f"door 1 {DOOR} 0", f"sync 0 {SYNC} 0", MAZE[1]]
    host.begin(pins)
    host.begin(pins, pulse_ms=10)
    assert [host.levels(pin) for pin in (FEEDER, DOOR, SYNC)] == [[1]] * 3
    host.do("FEED 1 1")
    host.run(20)
    host.do("FEED 1 1")
    host.hello()
    assert host.levels(FEEDER) == [1, 0, 1]


# Inputs and events


def test_a_bouncing_input_gives_one_event_stamped_at_its_first_edge(host):
    host.begin()
    lag = host.clock_lag()
    firsts = []
    for level in (BROKEN, CLEAR):
        times = [host.drive(BEAM, level ^ n % 2, 10 + 3 * n) for n in range(5)]
        host.run(45)
        firsts.append(times[0])
        assert_lasts(times[-1], host.times_of("EVENT", len(firsts))[0], 5)
    assert host.changes("beam") == [(1, 1), (1, 0)]
    assert_stamped(host, host.events, firsts, lag)


@pytest.mark.parametrize(("settings", "ms"), [({}, 5), ({"debounce_ms": 40}, 40)])
def test_a_break_counts_only_if_it_holds(host, settings, ms):
    host.begin(MAZE[:1], **settings)
    lag = host.clock_lag()
    host.cross(BEAM, ms - 1)
    host.run(ms)
    assert host.events == []
    times = host.cross(BEAM, ms + 1)
    host.run(ms)
    assert_stamped(host, host.events, times, lag)


def test_inputs_are_watched_only_while_running(host):
    host.hello()
    host.do(f"PIN {MAZE[0]}")
    host.cross(BEAM)
    host.do("START")
    assert host.ask("STOP").event == 0
    host.cross(BEAM)
    assert host.ping()[1:] == ("stopped", 2, 0)


def test_inputs_broken_at_the_start_are_reported_before_its_answer(host):
    lines = [("beam", arm) for arm in range(17)] + [("doorway", arm) for arm in range(1, 17)]
    pins = dict(zip(lines, usable_pins(host.board), strict=False))
    host.jump(4_000_000)  # with long stamps, a Mega's take longer to send than a resend waits
    host.begin([f"{role} {arm} {pin} 1" for (role, arm), pin in pins.items()])
    kinds = [words[0] for _, words in host.frames if words[0] == "EVENT" or "running" in words]
    assert kinds[: len(pins) + 1] == ["EVENT"] * len(pins) + ["BEAT"]
    assert [event[2:] for event in host.events] == [(*line, 1) for line in pins]


def test_events_are_sent_again_from_the_oldest_until_acknowledged(host):
    host.begin()
    host.acknowledging = False
    host.cross(BEAM)
    host.ask("STOP")
    host.say("ACK 3", f"ACK {2**32 + 2}")  # neither event exists
    host.listen(190)
    assert host.heard("EVENT") == [list(event) for event in host.events] * 3
    assert len(host.events) == 2
    assert_lasts(*host.times_of("EVENT", 1)[:2], 100)

    since = len(host.frames)
    progress = host.say("ACK 1")
    host.say("ACK 0", "ACK 1")
    host.listen(110)
    assert [words[0] for words in host.heard("EVENT", since)] == [2]
    assert_lasts(progress, host.times_of("EVENT", 2)[-1], 100)

    host.ask("PING 2")
    since = len(host.frames)
    host.listen(120)
    assert host.heard("EVENT", since) == []


def fill_queue(host, count):
    """Make this many events, faster than they can be sent, and acknowledge none."""
    host.acknowledging = False
    for n in range(count):
        host.drive(BEAM, n % 2, 2.5 * n)
    host.run(2.5 * count + 5)


def drain_queue(host):
    host.acknowledging = True
    made = host.ping().event
    for _ in range(made):
        if len(host.events) < made:
            host.listen(30)
            host.keep_alive()


def test_a_full_queue_keeps_its_events_and_gives_no_unrecorded_food(host):
    host.begin(debounce_ms=1)
    size = QUEUE[host.board]
    fill_queue(host, size)
    assert host.ping()[1:] == ("running", host.id, size)
    host.do("FEED 1 1")
    assert host.ping()[1:] == ("overflow", host.id, size)
    assert host.levels(FEEDER) == [0]
    drain_queue(host)
    assert host.changes("beam") == [(1, 1), (1, 0)] * (size // 2)
    assert all(1500 < after.time - before.time < 3500 for before, after in pairwise(host.events))
    assert host.ping().state == "overflow"


def test_beats_and_events_do_not_starve_each_other(host):
    host.begin(debounce_ms=1)
    fill_queue(host, 40)
    since = len(host.frames)
    host.say(*["PING 0"] * 60)
    kinds = [words[0] for _, words in host.frames[since + 2 :]]
    assert len(kinds) > 20
    assert all(before != after for before, after in pairwise(kinds))


# The door interlock


def close_door(host, mask=1):
    """Ask for doors to be closed, once their doorways have been clear for long enough."""
    host.skip(1010)
    host.do(f"DOORS {mask} {len(host.events)}")
    host.run(10)
    assert host.chip.level(DOOR) == 1


def test_a_door_closes_only_when_its_doorway_has_been_clear_since_the_start(host):
    host.hello()
    host.skip(2000)
    started = host.begin()
    host.do("DOORS 32768 0")
    host.skip(950)
    host.run(60)
    assert_lasts(started, *host.edges(DOOR_2, 1), 1000, late_us=2 * LATE_US)
    assert host.levels(DOOR) == [0]

    asked = host.say(f"DOORS {host.id + 1} 1 1")
    host.run(20)
    assert_lasts(asked, *host.edges(DOOR, 1), 0)
    assert_lasts(asked, *host.edges(DOOR_2, 0), 0)
    assert host.changes("door") == [(16, 1), (16, 0), (1, 1)]


def test_a_door_waits_while_its_doorway_is_broken(host):
    host.drive(DOORWAY, BROKEN)
    host.begin(clear_ms=3000)
    host.do("DOORS 1 1")
    host.skip(5000)
    cleared = host.drive(DOORWAY, CLEAR)
    host.run(20)
    host.skip(2950)
    host.run(50)
    assert_lasts(cleared, *host.edges(DOOR, 1), 3000)


@pytest.mark.parametrize(("settings", "ms"), [({}, 2000), ({"travel_ms": 300}, 300)])
def test_a_break_opens_a_moving_door_at_once_but_not_a_shut_one(host, settings, ms):
    host.begin(**settings)
    close_door(host)
    host.skip(ms - 60)
    host.listen((host.edges(DOOR, 1)[0] - host.now()) / 1000 + ms - 2)
    broken, cleared = host.cross(DOORWAY, 1)
    assert_lasts(broken, *host.edges(DOOR, 0), 0)
    assert host.changes("doorway") == []

    # That was too short to be an entry, so the request stands.
    host.skip(940)
    host.run(50)
    closing = host.edges(DOOR, 1)[1]
    assert_lasts(cleared, closing, 1000)
    host.skip(ms - 60)
    host.listen((closing - host.now()) / 1000 + ms + 2)
    host.cross(DOORWAY)
    assert host.changes("doorway") == [(1, 1), (1, 0)]
    assert host.levels(DOOR) == [0, 1, 0, 1]

    # A sniff is no entry either, so it does not make an older request stale.
    host.do("DOORS 0 0")
    host.do("DOORS 1 0")
    host.skip(1010)
    assert host.levels(DOOR) == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize("door", ["unasked", "waiting", "moving"])
def test_an_entry_withdraws_the_request_until_the_host_has_seen_it(host, door):
    host.begin()
    if door == "waiting":
        host.do("DOORS 1 0")
    if door == "moving":
        close_door(host)
    host.cross(DOORWAY)
    [entry] = [event.number for event in host.events if event[2:] == ("doorway", 1, 1)]
    host.skip(1100)
    host.do(f"DOORS {1 + 32768} {entry - 1}")
    host.skip(1100)
    assert host.levels(DOOR) == ([0, 1, 0] if door == "moving" else [0])
    assert host.chip.level(DOOR_2) == 1
    host.do(f"DOORS 1 {entry}")
    assert host.chip.level(DOOR) == 1


# Sync pulses


def sync_intervals(host, token, count, step_ms, **settings):
    """Intervals between pulses, each too long by at most a step."""
    before = len(host.edges(SYNC, 1))
    started = host.begin([f"sync 0 {SYNC} 1"], token, **settings)
    while len(host.chip.edges(SYNC)) < 2 * (before + count) + 1:
        assert host.now() - started < count * 200 * step_ms * 1000
        for _ in range(10):
            host.jump(step_ms)
            host.listen(0.3)
        host.keep_alive()
    return [(b - a) / 1000 for a, b in pairwise([started, *host.edges(SYNC, 1)[before:]])][:count]


def test_sync_intervals_are_uniform_about_their_mean(host):
    count, step_ms = 60, 50
    intervals = sorted(sync_intervals(host, 1, count, step_ms, sync_mean_ms=1000))
    assert intervals[0] >= 100
    assert intervals[-1] <= 1900 + step_ms + 5
    shares = [(interval - step_ms / 2 - 100) / 1800 for interval in intervals]
    distance = max(
        max(share - n / count, (n + 1) / count - share) for n, share in enumerate(shares)
    )
    assert distance < 1.36 / count**0.5  # Kolmogorov and Smirnov's test at the 5% level


def test_the_token_seeds_the_sync_intervals(host):
    first, other, again = (sync_intervals(host, token, 4, 90) for token in (1, 2, 1))
    assert again == pytest.approx(first, abs=95)
    assert other != pytest.approx(first, abs=500)
    assert all(500 <= interval <= 9500 + 95 for interval in first + other)
    assert max(first + other) > 5000


def run_until_sync(host):
    for _ in range(400):
        host.keep_alive()
        host.listen(1)
        host.jump(25)
        host.listen(1)
        if host.chip.level(SYNC) == 1:
            return
    raise AssertionError("no sync pulse")


@pytest.mark.parametrize(("settings", "ms"), [({}, 50), ({"sync_width_ms": 90}, 90)])
def test_a_sync_pulse_has_its_width_and_is_reported(host, settings, ms):
    host.begin([f"sync 0 {SYNC} 1"], sync_mean_ms=1000, **settings)
    lag = host.clock_lag()
    run_until_sync(host)
    host.run(ms + 8)
    on, off = host.events
    assert [on[2:], off[2:]] == [("sync", 0, 1), ("sync", 0, 0)]
    assert_lasts(on.time, off.time, ms)
    assert_lasts(*host.edges(SYNC, 1), *host.edges(SYNC, 0), ms)
    assert_stamped(host, [on, off], host.edges(SYNC, 1) + host.edges(SYNC, 0), lag, EARLY_US)


# Safe states


def switch_everything_on(host):
    host.begin([*MAZE, f"sync 0 {SYNC} 1"], pulse_ms=5000, sync_width_ms=90, debounce_ms=1)
    host.do("FEED 1 5")
    close_door(host)


@pytest.mark.parametrize("state", ["stopped", "refused", "silence", "overflow"])
def test_a_safe_state_switches_everything_off_and_lasts(host, state):
    switch_everything_on(host)
    if state == "silence":
        due = host.say("ACK 0") + 1_000_000
        host.listen(2)
        host.jump(900)
        host.write(framed("PING 0")[1:] * 10)  # noise is not a sign of life
        host.listen(100)
    elif state == "overflow":
        host.ping()
        fill_queue(host, QUEUE[host.board])
        due = host.drive(BEAM, BROKEN) + 1000
    else:
        run_until_sync(host)
        due = host.say("STOP" if state == "stopped" else f"FEED {host.id + 1} 1 21")
    host.listen(30)
    for pin in (FEEDER, DOOR):
        assert_lasts(due, *host.edges(pin, 0), 0, late_us=2 * LATE_US)
    assert host.chip.level(SYNC) == 0
    if state != "overflow":
        assert host.changes("feeder") == host.changes("door") == [(1, 1), (1, 0)]
    if state in ("stopped", "refused"):
        assert host.changes("sync")[-1] == (0, 0)

    outputs = [host.levels(pin) for pin in (FEEDER, DOOR, SYNC)]
    before = host.ping()
    host.say(f"HELLO {host.token}", "STOP")
    for command in ["FEED 1 1", "DOORS 1 0", "START", "NONSENSE"]:
        host.attempt(command)
    host.skip(12_000)
    host.jump(1100)
    assert host.ping()[1:] == (state, before.id, before.event)
    assert [host.levels(pin) for pin in (FEEDER, DOOR, SYNC)] == outputs
    host.begin()
    host.run(10)
    assert [host.levels(pin) for pin in (FEEDER, DOOR, SYNC)] == outputs


def test_setup_also_ends_on_silence_or_stop(host):
    host.hello()
    host.jump(980)
    assert host.ping().state == "setup"
    host.jump(1001)
    assert host.ping().state == "silence"
    host.hello()
    assert host.ask("STOP").state == "stopped"


def test_a_new_token_switches_everything_off(host):
    switch_everything_on(host)
    run_until_sync(host)
    greeted = host.say("HELLO 99")
    host.listen(5)
    for pin in (FEEDER, DOOR, SYNC):
        assert_lasts(greeted, host.edges(pin, 0)[-1], 0)
        assert host.chip.level(pin) == 0


def test_the_watchdog_resets_hung_firmware_once(host):
    switch_everything_on(host)
    hung = host.now()
    host.chip.hang()
    host.listen(1100)
    for pin in (FEEDER, DOOR, SYNC):
        assert_lasts(hung, *host.edges(pin, None), 500, late_us=20_000)
    assert host.heard("BOOT") == [[1], [1]]
    assert host.ping()[1:] == ("idle", 0, 0)


# Long sessions and large mazes


def test_timing_holds_across_the_wrap_of_the_clock(host):
    host.jump(WRAP_US / 1000 - 500)
    started = host.begin(debounce_ms=20)
    lag = host.clock_lag()
    host.do("DOORS 1 0")
    host.run((WRAP_US + lag - host.now()) / 1000 - 20)
    host.do("FEED 1 1")
    times = host.cross(BEAM, 40)
    host.run(30)
    assert_lasts(*host.edges(FEEDER, 1), *host.edges(FEEDER, 0), 50)
    broken, cleared = (event for event in host.events if event.role == "beam")
    assert broken.time > WRAP_US - 20_000
    assert cleared.time < 40_000
    assert_stamped(host, [broken, cleared], times, lag)
    host.skip((started - host.now()) / 1000 + 970)
    host.run(40)
    assert_lasts(started, *host.edges(DOOR, 1), 1000, late_us=2 * LATE_US)


def test_a_whole_turn_of_the_clock_in_quiet_is_not_mistaken_for_none(host):
    host.begin(gap_ms=5000, clear_ms=5000, travel_ms=5000)
    host.skip(5010)
    host.cross(DOORWAY_2)
    host.do("FEED 1 1")
    host.do("DOORS 1 2")
    host.run(70)
    host.skip(WRAP_US / 1000 + 500)
    assert 0 < host.now() - host.edges(DOOR, 1)[0] - WRAP_US < 1_000_000

    host.cross(DOORWAY)
    host.do("FEED 1 1")
    host.do(f"DOORS {1 + 32768} 2")
    assert host.levels(DOOR) == host.levels(DOOR_2) == [0, 1]
    assert host.levels(FEEDER) == [0, 1, 0, 1]


def test_a_full_maze_keeps_time_under_load_and_has_stack_to_spare(host):
    pins = full_map(host.board)
    assert len(pins) == {"uno": 17, "mega": 66}[host.board]
    inputs = [line for line in pins if line[0] in ("beam", "doorway")]
    feeders = [line for line in pins if line[0] == "feeder"]
    doors = [line for line in pins if line[0] == "door"]
    host.jump(3_000_000)
    host.begin(
        [
            f"{role} {arm} {pin} {int((role, arm) not in inputs)}"
            for (role, arm), pin in pins.items()
        ],
        sync_mean_ms=60000,
    )
    lag = host.clock_lag()
    host.skip(1010)
    host.do(f"DOORS {2 ** len(doors) - 1} 0")
    host.run(80)
    assert [host.chip.level(pins[door]) for door in doors] == [1] * len(doors)

    rng = random.Random(2)
    starts = {line: rng.uniform(0, 200) for line in inputs}
    driven = {
        line: [host.drive(pins[line], n % 2, start + 97 * n) for n in range(4)]
        for line, start in starts.items()
    }
    host.say(*[f"FEED {host.id + n} {arm} 2" for n, (_, arm) in enumerate(feeders, 1)])
    host.run(550)
    drain_queue(host)

    assert host.ping()[1:3] == ("running", host.id + len(feeders))
    for line, times in driven.items():
        events = [event for event in host.events if event[2:4] == line]
        assert_stamped(host, events, times, lag, late_us=2 * LATE_US)
    for line in feeders:
        ons, offs = host.edges(pins[line], 1), host.edges(pins[line], 0)
        assert len(ons) == 2
        for on, off in zip(ons, offs, strict=True):
            assert_lasts(on, off, 50, late_us=2 * LATE_US)
    for door in doors:
        broken = driven["doorway", door[1]][0]
        assert_lasts(broken, *host.edges(pins[door], 0), 0, late_us=2 * LATE_US)
    assert host.chip.spare_ram() > 400


def test_a_paced_chip_survives_its_port_being_closed_and_goes_safe_when_unplugged():
    with Chip("uno") as chip:
        for token in (1, 2):
            with serial.Serial(chip.port, 115200, timeout=60, exclusive=True) as port:
                port.write(framed(f"HELLO {token}"))
                ready = framed(f"READY {token} 1 uno")
                assert port.read_until(ready).endswith(ready)
        with serial.Serial(chip.port, 115200, timeout=60, exclusive=True) as port:
            commands = [
                "HELLO 3",
                "SET 1 pulse_ms 5000",
                f"PIN 2 {MAZE[2]}",
                "START 3",
                "FEED 4 1 1",
            ]
            port.write(b"".join(map(framed, commands)))
            assert port.read_until(b" feeder 1 1*").endswith(b" feeder 1 1*")
            chip.unplug()
            with pytest.raises(serial.SerialException):
                port.read(100_000)
        chip.wait(1010)
        (_, off), (_, on), (safe_us, safe) = chip.edges(FEEDER)
        assert (off, on, safe) == (0, 1, 0)
        assert_lasts(chip.last_received_us(), safe_us, 1000, late_us=2 * LATE_US)

"""The rig's real firmware on an emulated Arduino, whose pins a test can drive and watch.

Times are the chip's own, in microseconds since it was first powered, and go on through a reset.
"""

import atexit
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from trialflow.rig import flashing

CORE = Path("/usr/share/arduino/hardware/arduino/avr")
MCUS = {"mega": "atmega2560", "uno": "atmega328p"}
TIMER0_OVERFLOW_US = 1024


def _bits(runs):
    return [run[0] + bit for run in runs.split() for bit in run[1:]]


PINS = {
    "mega": _bits(
        "E0145 G5 E3 H3456 B4567 J10 H10 D3210 A01234567 C76543210 D7 G210 L76543210 B3210 "
        "F01234567 K01234567"
    ),
    "uno": _bits("D01234567 B012345 C012345"),
}
"""The port and bit of each of Arduino's pin numbers."""


def require_toolchain():
    """Skip the test if the firmware cannot be built and emulated here, or fail if it must be."""
    tools = ["arduino-builder", "avr-gcc", "avr-nm", "avrdude", "cc"]
    files = [CORE, Path("/usr/include/simavr/sim_avr.h")]
    missing = [tool for tool in tools if not shutil.which(tool)]
    missing += [str(file) for file in files if not file.exists()]
    if missing:
        reason = f"the firmware's toolchain lacks {', '.join(missing)}; .ci/run names its packages"
        if os.environ.get("TRIALFLOW_REQUIRE_FIRMWARE"):
            pytest.fail(reason)
        pytest.skip(reason)


@cache
def _folder():
    folder = Path(tempfile.mkdtemp(prefix="trialflow-chip-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def _emulator():
    source, program = Path(__file__).with_suffix(".c"), _folder() / "chip"
    subprocess.run(["cc", "-O2", "-Wall", "-Wextra", source, "-o", program, "-lsimavr"], check=True)
    return program


@cache
def _firmware(board):
    return flashing.build(board, _folder() / board)


@cache
def _bootloader(board):
    if board == "mega":
        return CORE / "bootloaders/stk500v2/stk500boot_v2_mega2560.hex"
    # Debian's build of Optiboot runs 20 bytes past the end of the flash, so build it lower down.
    elf = _folder() / "optiboot.elf"
    options = "-Os -w -mmcu=atmega328p -DF_CPU=16000000L -DBAUD_RATE=115200 -DLED_START_FLASHES=3"
    layout = "-nostartfiles -nostdlib -Wl,--section-start=.text=0x7c00"
    source = CORE / "bootloaders/optiboot/optiboot.c"
    subprocess.run(["avr-gcc", *options.split(), *layout.split(), source, "-o", elf], check=True)
    image = elf.with_suffix(".hex")
    subprocess.run(["avr-objcopy", "-j", ".text", "-O", "ihex", elf, image], check=True)
    return image


@cache
def _ram_address(board, symbol):
    listing = subprocess.check_output(["avr-nm", _firmware(board)], text=True)
    [address] = [line.split()[0] for line in listing.splitlines() if line.endswith(f" {symbol}")]
    return int(address, 16) & 0xFFFF


class Chip:
    """An emulated `mega` or `uno`, for use in a `with` block. Threads may share it.

    It keeps pace with the wall clock, never faster, and has booted by the time the block starts.
    Its serial port is the pty `port`. Opening that does not reset it.

    With `paced=False` it has no pty, and runs only during `wait`: use `send` and `take_output`.
    With `blank=True` it holds only its bootloader, which starts whenever the port is opened.
    """

    def __init__(self, board, *, paced=True, blank=False):
        self.board = board
        self.port = None
        self._paced = paced
        self._blank = blank
        self._lock = threading.Lock()
        self._edges = defaultdict(list)
        self._output = []

    def __enter__(self):
        require_toolchain()
        image = _bootloader(self.board) if self._blank else _firmware(self.board)
        command = [_emulator(), MCUS[self.board], image.with_suffix(".hex")]
        masters = [self._open_pty()] if self._paced else []
        self._process = subprocess.Popen(
            [*command, str(masters[0] if masters else -1)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=masters,
            start_new_session=True,  # a Ctrl-C meant for the host must not stop its board
        )
        if self._paced:
            os.close(masters[0])
            try:
                self.wait(10)
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def _open_pty(self):
        import tty  # not on Windows, where the tests that get this far are skipped

        master, slave = os.openpty()
        tty.setraw(slave)
        self.port = os.ttyname(slave)
        os.close(slave)
        return master

    def _ask(self, request):
        """Return the time, the time of the last byte received, and the request's result."""
        with self._lock:
            self._process.stdin.write(f"{request}\n")
            self._process.stdin.flush()
            for line in self._process.stdout:
                match line.split():
                    case ["byte", us, value]:
                        self._output.append((int(us), int(value)))
                    case ["edge", us, bit, level]:
                        self._edges[bit].append((int(us), None if level == "-1" else int(level)))
                    case ["ok", *numbers]:
                        return [int(number) for number in numbers]
        raise RuntimeError(f"the emulator ended with status {self._process.wait()}")

    def now_us(self):
        return self._ask("now")[0]

    def last_received_us(self):
        """When the last byte from the host began to arrive."""
        return self._ask("now")[1]

    def wait(self, ms):
        """Return once the chip has run this much longer."""
        if not self._paced:
            self._ask(f"run {round(ms * 1000)}")
            return
        end_us = self.now_us() + ms * 1000
        while (left_us := end_us - self.now_us()) > 0:
            time.sleep(max(left_us, 500) / 1e6)

    def drive(self, pin, level, at_us=0):
        """Hold an input at a level, from now or from `at_us`, and return when that takes effect.

        An input that was never driven reads 1 with its pull-up, and 0 without.
        """
        return self._ask(f"drive {PINS[self.board][pin]} {int(level)} {at_us}")[2]

    def edges(self, pin):
        """Each `(time, level)` to which the chip has driven a pin; None is not driven."""
        self._ask("now")
        return list(self._edges[PINS[self.board][pin]])

    def level(self, pin):
        """The level to which the chip drives a pin, or None."""
        edges = self.edges(pin)
        return edges[-1][1] if edges else None

    def reset(self):
        """Press the reset button."""
        self._ask("reset")

    def unplug(self):
        """Take the port away. The chip runs on, as if it had a power supply of its own."""
        self._ask("unplug")

    def hang(self):
        """Send the firmware into an endless loop."""
        self._ask("hang")

    def skip_clock(self, ms):
        """Put the firmware's `micros()` forward by about this much, and return by how many µs."""
        overflows = round(ms * 1000 / TIMER0_OVERFLOW_US)
        self._ask(f"add {_ram_address(self.board, 'timer0_overflow_count')} {overflows}")
        return overflows * TIMER0_OVERFLOW_US

    def spare_ram(self):
        """How many bytes above the variables the stack has never reached."""
        return self._ask(f"zeros {_ram_address(self.board, '__bss_end')}")[2]

    def send(self, data):
        """Queue bytes, which reach the chip at 115200 baud."""
        self._ask(f"send {data.hex()}")

    def take_output(self):
        """The `(time, byte)` of all that an unpaced chip has sent since the last call."""
        output, self._output = self._output, []
        return output

"""Time `trialflow acquire` from a beam's message to its food command.

The host times itself between its two calls to the serial port. The board's end times the round
trip, which adds the system's waking of two programs; a bare echo shows what that costs here.
"""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import verdict
from trialflow.cli import app
from trialflow.rig.ports import SerialPort
from trialflow.rig.simulated.board import Board

VISITS, INTERVAL_S = 2_000, 0.03
TARGET_MS = 2.0
_HOST_TIMES = "times.json"
STUDY = """\
id: latency
protocols: {track: {control: linear, max_visits: none}}
rigs:
  bench:
    device: serial
    port: %s
    pins: {beams: [2, 3], feeders: [4, 5]}
    timing: {debounce_ms: 1, pulse_ms: 5, gap_ms: 10}
subjects: {rat: {}}
schedule: [{sessions: 1, protocol: track}]
"""


class _Bench:
    """The far ends of the host's serial port and of its terminal."""

    def __init__(self, port: int, terminal: int) -> None:
        self._port, self._terminal = port, terminal
        self.board, self._zero = Board("mega"), time.perf_counter()
        self.delays_ms: list[float] = []
        self._broke_at = 0.0

    def serve(self, seconds: float) -> None:
        board, until = self.board, time.perf_counter() + seconds
        while (now := time.perf_counter()) < until:
            board.advance(int((now - self._zero) * 1e6))
            if board.output:
                if b" beam " in board.output and b" 1*" in board.output:
                    self._broke_at = time.perf_counter()
                os.write(self._port, board.output)
                board.output.clear()
            wait_s = min(until - now, (board.next_us - board.now_us) / 1e6)
            ready = select.select([self._port, self._terminal], [], [], wait_s)[0]
            if self._port in ready:
                data = os.read(self._port, 4_096)
                if b"$FEED" in data:
                    self.delays_ms.append(1e3 * (time.perf_counter() - self._broke_at))
                board.receive(data)
            elif ready:
                screen = os.read(self._terminal, 65_536)
                os.write(self._terminal, b"\x1b[2;1R" * screen.count(b"\x1b[6n"))


def _timed_host() -> None:
    """The real command, with a stopwatch on its port."""
    read, write = SerialPort.read, SerialPort.write
    arrival, delays_ms = [0.0], []

    def timed_read(port: SerialPort, wait_s: float) -> bytes:
        data = read(port, wait_s)
        arrival[0] = time.perf_counter()
        return data

    def timed_write(port: SerialPort, data: bytes) -> None:
        if data.startswith(b"$FEED"):
            delays_ms.append(1e3 * (time.perf_counter() - arrival[0]))
        write(port, data)

    with patch.multiple(SerialPort, read=timed_read, write=timed_write):
        app(["acquire", "rat"], standalone_mode=False)
    Path(_HOST_TIMES).write_text(json.dumps(delays_ms))


def _session(folder: Path) -> tuple[list[float], list[float]]:
    """The host's times and the round trips, with the live display running."""
    (port, host_port), (terminal, host_terminal) = os.openpty(), os.openpty()
    tty.setraw(host_port)
    (folder / "config.yaml").write_text(STUDY % os.ttyname(host_port))
    bench = _Bench(port, terminal)
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=folder,
        env=os.environ | {"TERM": "xterm", "PYTHONPATH": str(Path(__file__).parents[1])},
        stdin=host_terminal,
        stdout=host_terminal,
    ) as host:
        try:
            while bench.board.state != "running" and host.poll() is None:
                bench.serve(0.1)
            bench.serve(1)
            os.write(terminal, b"start\r")
            bench.serve(1)
            for visit in range(VISITS):
                for broken in (True, False):
                    bench.board.sense("beam", 1 + visit % 2, broken)
                    bench.serve(INTERVAL_S / 2)
            while host.poll() is None:
                os.write(terminal, b"end\r")
                bench.serve(1)
        finally:
            host.kill()
    return json.loads((folder / _HOST_TIMES).read_text()), bench.delays_ms


def _echo_delays() -> list[float]:
    """What this machine takes to wake a program that only sends the message back."""
    near, far = os.openpty()
    tty.setraw(far)
    delays = []
    with subprocess.Popen(["cat"], stdin=far, stdout=far) as echo:
        for _ in range(VISITS // 2):
            time.sleep(INTERVAL_S / 2)
            start = time.perf_counter()
            os.write(near, b"$EVENT 1 1000000 beam 1 1*00000000\n")
            os.read(near, 4_096)
            delays.append(1e3 * (time.perf_counter() - start))
        echo.kill()
    return delays


def latency() -> bool:
    """The journal is written below the working directory, and so on a disk like that of `raw/`."""
    with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder:
        host, trips = _session(Path(folder))
    if not len(host) == len(trips) == VISITS:
        return verdict(f"{len(trips)} food commands", f"one for each of {VISITS} visits", False)
    tail, trip, echo = (np.percentile(times, 99) for times in (host, trips, _echo_delays()))
    print(
        f"round trip through a pseudo-terminal: median {np.median(trips):.2f} ms, 99th percentile "
        f"{trip:.2f} ms ({trip / echo:.1f} × that of a bare echo, {echo:.2f} ms)"
    )
    line = (
        f"host time from beam to food, {VISITS:,} visits: median {np.median(host):.2f} ms, "
        f"longest {max(host):.2f} ms, 99th percentile {tail:.2f} ms"
    )
    return verdict(line, f"under {TARGET_MS:g} ms", bool(tail < TARGET_MS))


if __name__ == "__main__":
    _timed_host()

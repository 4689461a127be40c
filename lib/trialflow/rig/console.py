"""The operator's side of a session.

The loop only passes strings to and from queues. Reading and drawing happen in other threads, so a
blocked, paused or broken terminal can neither delay a session nor end it.
"""

import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue


class Console:
    """By itself it is no operator: it gives the lines that it was made with, and drops the rest."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.typed = deque(lines)
        self.input_ended = False
        self.status = ""

    def take(self) -> str | None:
        return self.typed.popleft() if self.typed else None

    @property
    def is_exhausted(self) -> bool:
        return self.input_ended and not self.typed

    def say(self, text: str) -> None:
        pass

    def show(self, status: str) -> None:
        self.status = status


class _Printing(Console):
    def __init__(self) -> None:
        super().__init__()
        self._said: SimpleQueue[str | None] = SimpleQueue()
        self._printer = threading.Thread(target=self._print, daemon=True)
        self._printer.start()

    def say(self, text: str) -> None:
        self._said.put(text)

    def flush(self) -> None:
        self._said.put(None)
        self._printer.join()

    def read_lines(self) -> None:
        """Unbuffered, since Python cannot exit while a thread waits in a buffered read."""
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as lines:
            for line in lines:
                self.typed.append(line.decode("utf-8-sig", "replace"))
        self.input_ended = True

    def _print(self) -> None:
        for text in iter(self._said.get, None):
            with suppress(OSError, ValueError):
                print(text, flush=True)


def is_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


@contextmanager
def operator_console() -> Iterator[Console]:
    """A live display on a terminal, and plain lines in and out anywhere else."""
    console = _Printing()
    with ExitStack() as stack:
        if is_terminal():
            from trialflow.rig.display import live_display

            stack.enter_context(live_display(console, console.read_lines))
        else:
            threading.Thread(target=console.read_lines, daemon=True).start()
        stack.callback(console.flush)
        yield console

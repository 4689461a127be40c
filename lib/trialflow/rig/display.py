"""The live terminal: messages scroll above a prompt, and the session's status stands below it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout

if TYPE_CHECKING:
    from trialflow.rig.console import Console

REFRESH_S = 0.25


def _keys(console: "Console") -> KeyBindings:
    """The prompt never returns by itself, so the terminal stays in one mode throughout."""
    keys = KeyBindings()

    @keys.add("enter")
    @keys.add("c-j")
    def _enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        console.say(f"> {buffer.text}")
        console.typed.extend(buffer.text.splitlines())
        buffer.reset()

    keys.add("c-c")(lambda _: signal.raise_signal(signal.SIGINT))
    keys.add("c-d")(lambda _: None)
    return keys


@contextmanager
def live_display(console: "Console", fall_back: Callable[[], None]) -> Iterator[None]:
    prompt: PromptSession[str] = PromptSession(
        "> ",
        key_bindings=_keys(console),
        bottom_toolbar=lambda: console.status,
        refresh_interval=REFRESH_S,
        erase_when_done=True,
    )
    ready, closing = threading.Event(), threading.Event()

    def show() -> None:
        try:
            prompt.prompt(pre_run=ready.set, handle_sigint=False, set_exception_handler=False)
        except Exception as error:
            if not closing.is_set():
                console.say(f"The display failed ({error!r}). The session goes on; so do commands.")
                threading.Thread(target=fall_back, daemon=True).start()
        finally:
            ready.set()

    thread = threading.Thread(target=show, daemon=True)
    with patch_stdout():
        thread.start()
        ready.wait()
        try:
            yield
        finally:
            closing.set()
            if loop := prompt.app.loop:
                with suppress(RuntimeError):  # it has just ended by itself
                    loop.call_soon_threadsafe(prompt.app.exit)
            thread.join(2)

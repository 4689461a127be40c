"""Bad input and failed work end a command with a message, and never a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from trialflow.specs.faults import InvalidInput


@contextmanager
def reporting(*failures: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (InvalidInput, *failures)
    try:
        yield
    except expected as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None

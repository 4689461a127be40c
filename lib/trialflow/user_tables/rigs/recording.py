"""What a rig's file holds, and the folding of its events into a row for each trial."""

import datetime as dt
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from trialflow.user_tables.rigs.names import Heading, Holds

SUBJECT, SESSION = Heading(Holds.DETAIL, "subject"), Heading(Holds.DETAIL, "session")
START_TIME = Heading(Holds.DETAIL, "start_time")

_DECIMALS = 6
"""Of seconds. No rig's clock is finer, and it removes the rounding error of a difference."""


class Event(NamedTuple):
    """An event, the entry into a state, or a printed line."""

    seconds: float
    name: str | None
    """None for a printed line."""
    values: Mapping[str, object] = {}
    """The variables that it prints."""


class Trial(NamedTuple):
    """The events of one trial, in seconds from its start."""

    start: float | None
    """In seconds, on the rig's clock."""
    events: list[Event]


@dataclass
class Recording:
    """The rows of one file, held as columns. None is an empty cell."""

    columns: dict[Heading, list[object]] = field(default_factory=dict)
    length: int = 0
    before_trials: int = 0
    """How many events, states and printed lines came before a session's first trial."""
    notes: list[str] = field(default_factory=list)
    """What a user should know, each a clause about the file."""

    def add(self, row: Mapping[Heading, object]) -> None:
        """Add a row, which may lack some columns and bring others."""
        self.declare(row)
        for heading, column in self.columns.items():
            column.append(row.get(heading))
        self.length += 1

    def declare(self, headings: Iterable[Heading]) -> None:
        """Have these columns, even if no row fills them."""
        for heading in headings:
            if heading not in self.columns:
                self.columns[heading] = [None] * self.length

    def add_trials(self, trials: Iterable[Trial], details: Mapping[Heading, object]) -> None:
        """Add a row for each trial of one session."""
        self.declare((*details, START_TIME))
        for trial in trials:
            self.add({**details, **fold(trial)})

    def add_events(
        self, events: Iterable[Event], starts: Collection[str], details: Mapping[Heading, object]
    ) -> None:
        """Add one session's trials, each from one of `starts` up to the next.

        Two different ones at one time begin one trial.
        """
        trials: list[Trial] = []
        names: dict[str, None] = {}
        start, begun_by = 0.0, None
        for event in events:
            if event.name is not None:
                names[event.name] = None
            is_same_start = trials and event.seconds == start and event.name != begun_by
            if event.name in starts and not is_same_start:
                start, begun_by = event.seconds, event.name
                trials.append(Trial(start, []))
            if trials:
                trials[-1].events.append(Event(event.seconds - start, event.name, event.values))
            else:
                self.before_trials += 1
        self.add_trials(trials, details)
        self.declare(Heading(Holds.TIME, name) for name in names)


def fold(trial: Trial) -> dict[Heading, object]:
    """A trial's row: each state's and event's first time, and each variable's last value."""
    times: dict[str, float] = {}
    values: dict[str, object] = {}
    for event in trial.events:
        if event.name is not None:
            times.setdefault(event.name, event.seconds)
        values.update(event.values)
    return {
        START_TIME: None if trial.start is None else rounded(trial.start),
        **{Heading(Holds.VALUE, name): value for name, value in values.items()},
        **{Heading(Holds.TIME, name): rounded(seconds) for name, seconds in times.items()},
    }


def rounded(seconds: float) -> float:
    """To the microsecond."""
    return round(seconds, _DECIMALS)


def identity(subject: str | None, session: dt.datetime | str | None) -> dict[Heading, object]:
    """The cells that name a subject and its session, as far as a file has them."""
    if isinstance(session, dt.datetime):
        session = f"{session:%Y-%m-%d %H:%M:%S}"
    return {key: text for key, text in ((SUBJECT, subject), (SESSION, session)) if text}

"""Rigs' files as sources of rows, and what users are told about them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

from trialflow.specs.faults import InvalidInput, invalid, unknown
from trialflow.user_tables import cells
from trialflow.user_tables.formats import Source
from trialflow.user_tables.header import Row
from trialflow.user_tables.rigs import bpod, medpc, nwb, pycontrol
from trialflow.user_tables.rigs.keys import RigFiles, RigFormat, rig_format
from trialflow.user_tables.rigs.names import Heading, Holds, column_names, identifier
from trialflow.user_tables.rigs.recording import SESSION, SUBJECT, Recording

_READERS: dict[RigFormat, Callable[[Path, RigFiles], Recording]] = {
    "nwb": nwb.read_nwb,
    "bpod": bpod.read_bpod,
    "pycontrol": pycontrol.read_pycontrol,
    "medpc": medpc.read_medpc,
}
_NAMED_FILES = 3
"""How many a warning names."""


class RigSources:
    """The rigs' files among those of one pattern.

    Files of trials are read together: an event that one session never had is an empty column
    there, as it is in a trial that never had it.
    """

    def __init__(self, paths: Sequence[Path], keys: RigFiles) -> None:
        self._keys = keys
        self._formats: dict[Path, RigFormat] = {}
        self._before_trials: dict[Path, int] = {}
        self._notes: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            with _naming(path):
                if found := rig_format(path, keys):
                    self._formats[path] = found
        self._trials = {
            path: self._read(path)
            for path, found in self._formats.items()
            if keys.trial_starts or found in ("nwb", "bpod")
        }
        self._headings = dict.fromkeys(h for own in self._trials.values() for h in own.columns)
        self._names = column_names(self._headings)
        if self._trials:
            with _naming(next(iter(self._trials))):
                self._check_trials()

    def source(self, path: Path) -> Source | None:
        """The rows of one of the files, or None for a plain table."""
        if path not in self._formats:
            return None
        if path not in self._trials:
            recording = self._read(path)
            return self._source(recording, column_names(recording.columns), [*recording.columns])
        recording = self._trials[path]
        if self._formats[path] == "nwb":
            own = recording.columns if recording.length else self._headings
            return self._source(recording, self._names, [*own])
        # In order of name, so that another animal's new file does not reorder this one's columns.
        shared = sorted(self._headings, key=lambda h: "" if h.holds is Holds.DETAIL else h.name)
        unnamed = {SUBJECT, SESSION} - recording.columns.keys()
        return self._source(recording, self._names, [h for h in shared if h not in unnamed])

    def warnings(self) -> Iterator[str]:
        """Of the files that have been read so far."""
        if counts := {path: n for path, n in self._before_trials.items() if n}:
            total = sum(counts.values())
            what = "event comes" if total == 1 else "events come"
            yield (
                f"{_listed([*counts])}: {total:,} {what} before the first trial of a session, "
                "and so in no trial."
            )
        for note, paths in self._notes.items():
            yield f"{_listed(paths)}: {note}."

    def _read(self, path: Path) -> Recording:
        with _naming(path):
            recording = _READERS[self._formats[path]](path, self._keys)
        self._before_trials[path] = recording.before_trials
        for note in dict.fromkeys(recording.notes):
            self._notes[note].append(path)
        return recording

    def _check_trials(self) -> None:
        """One session may have no trials, or lack one of `trial_starts`, but not all of them."""
        known = {identifier(each.name) for each in self._headings if each.holds is Holds.TIME}
        keys = self._keys
        for name in medpc.start_names(keys) if keys.format == "medpc" else keys.trial_starts:
            if known and identifier(name) not in known:
                raise invalid(f"`trial_starts` has the {unknown('state or event', name, known)}")
        if not any(each.length for each in self._trials.values()):
            is_nwb = "nwb" in self._formats.values()
            lack = "no rows in `intervals/trials`" if is_nwb else "no trials"
            others = ", nor have the other files" if len(self._trials) > 1 else ""
            remedy = "`files`, `keep` and `trial_starts`" if keys.trial_starts else "`files`"
            raise invalid(f"it has {lack}{others}; check {remedy}")

    def _source(
        self, recording: Recording, names: Mapping[Heading, str], headings: list[Heading]
    ) -> Source:
        headings = sorted(headings, key=lambda each: (each not in (SUBJECT, SESSION), each.holds))

        def rows() -> Iterator[Row]:
            yield 0, [names[each] for each in headings]
            columns = [
                map(_cell, recording.columns[each])
                if each in recording.columns
                else repeat("", recording.length)
                for each in headings
            ]
            yield from enumerate(map(list, zip(*columns, strict=True)), 1)

        not_ours = {each for each in headings if each.holds is Holds.TIME}
        if "{session}" in self._keys.files and _has_one_session_each(recording):
            not_ours.add(SESSION)  # the boxes of one run start at different times
        positions = frozenset(n for n, each in enumerate(headings) if each in not_ours)
        return Source(rows, is_rig=True, not_ours=positions)


def _has_one_session_each(recording: Recording) -> bool:
    sessions = recording.columns.get(SESSION, [])
    pairs = {*zip(recording.columns.get(SUBJECT, repeat(None)), sessions, strict=False)}
    return len(pairs) == len({subject for subject, _ in pairs})


def _cell(value: object) -> str:
    return cells.as_text(int(value) if isinstance(value, bool) else value)


def _listed(paths: Sequence[Path]) -> str:
    more = len(paths) - _NAMED_FILES
    names = ", ".join(path.name for path in paths[:_NAMED_FILES])
    return f"{names} and {more:,} more" if more > 0 else names


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise invalid(f"{path}: {error}") from None
    except OSError as error:
        raise invalid(
            f"{path} cannot be read ({error.strerror}); check the path, and close it in other "
            "programs"
        ) from None

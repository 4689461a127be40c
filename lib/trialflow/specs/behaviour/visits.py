"""Read other systems' visit files into sessions. Every row is a visit, counted, or an error."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from trialflow.specs.behaviour import cells
from trialflow.specs.behaviour.section import VisitFiles
from trialflow.specs.behaviour.tables import Table, find_files, read_table
from trialflow.specs.faults import InvalidInput, invalid

COLUMNS = ("arm", "subject", "session", "reward", "time", "group")
MAX_VISITS = 2_000_000
"""Of one operation."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass
class Sitting:
    """One session, as a file has it. Arms count from 1."""

    path: Path
    keys: VisitFiles
    label: str
    sequence: tuple[int, ...] | None
    """From `sequence_from`; empty for a session without a rule."""
    counts: Counter[str]
    """What became of the rows of its file."""
    rows: list[int] = field(default_factory=list)
    arms: list[int] = field(default_factory=list)
    rewards: list[float | None] = field(default_factory=list)
    times: list[float | None] = field(default_factory=list)
    latest: float | None = None
    from_centre: set[int] = field(default_factory=set)
    """The positions of the visits that follow a return to the centre."""

    def without_repeats(self) -> "Sitting":
        """With each repeated poke merged into its visit, which gets the largest of their rewards.

        As on the rig, a return to the centre makes the next poke a new visit.
        """
        kept: list[int] = []
        rewards: list[float | None] = []
        for position, (arm, reward) in enumerate(zip(self.arms, self.rewards, strict=True)):
            if not kept or arm != self.arms[kept[-1]] or position in self.from_centre:
                kept.append(position)
                rewards.append(reward)
            elif reward is not None:
                rewards[-1] = max(reward, rewards[-1] or 0)
        return replace(
            self,
            rows=[self.rows[position] for position in kept],
            arms=[self.arms[position] for position in kept],
            times=[self.times[position] for position in kept],
            rewards=rewards,
            from_centre={n for n, position in enumerate(kept) if position in self.from_centre},
        )

    def fault(self, message: str, position: int = 0) -> InvalidInput:
        return invalid(f"{self.path}, row {self.rows[position]}: {message}")


@dataclass
class Readings:
    """All that an operation's files hold."""

    subjects: dict[str, dict[str, Sitting]] = field(default_factory=dict)
    """Each one's sessions, by their labels."""
    groups: dict[str, str] = field(default_factory=dict)
    files: list[tuple[Path, Counter[str]]] = field(default_factory=list)
    """What became of each file's rows: `visits`, `filtered`, `centre` or `merged`."""
    warnings: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)
    total: int = 0

    def read(self, keys: VisitFiles, folder: Path) -> None:
        for path, named in find_files(keys.files, folder):
            reader = _Reader(read_table(path, keys, "arm"), keys, named, self)
            reader.counts.update(reader.take(*row) for row in reader.table.rows)
            self.files.append((path, reader.counts))
            self.warnings += reader.warnings()

    def set_group(self, subject: str, group: str) -> None:
        if group and (earlier := self.groups.setdefault(subject, group)) != group:
            raise invalid(
                f"{subject} is in the group {group!r}, and elsewhere in {earlier!r}; keep one"
            )


class _Reader:
    def __init__(
        self, table: Table, keys: VisitFiles, named: Mapping[str, str], into: Readings
    ) -> None:
        self.table, self._keys, self._into = table, keys, into
        self._at = table.ours(keys, COLUMNS)
        if "arm" not in self._at:
            raise table.fault("none of its columns is the arm; put `arm` in `header` or `columns`")
        self._named = {**named, **({"subject": keys.subject} if keys.subject else {})}
        self._filters = [
            (
                table.require(name, "correct `keep`"),
                {cells.comparable(cells.as_text(v)) for v in values},
            )
            for name, values in keys.keep.items()
        ]
        self._rule = [table.require(name, "correct `sequence_from`") for name in keys.sequence_from]
        self._centre = keys.centre and cells.comparable(keys.centre)
        self._firsts: dict[str, str] = {}
        self._current: dict[str, Sitting] = {}
        self.counts: Counter[str] = Counter()

    def take(self, number: int, row: list[str]) -> str:
        if any(cells.comparable(row[position]) not in kept for position, kept in self._filters):
            return "filtered"
        if self._keys.centre and cells.comparable(row[self._at["arm"]]) == self._centre:
            self._return_to_centre(row)
            return "centre"
        try:
            arm = self._arm(row[self._at["arm"]], "arm")
            sitting = self._sitting(row)
            reward, time = self._reward(row), self._time(row, sitting)
        except InvalidInput as error:
            raise self.table.fault(str(error), number) from None
        sitting.rows.append(number)
        sitting.arms.append(arm)
        sitting.rewards.append(reward)
        sitting.times.append(time)
        self._into.total += 1
        if self._into.total > MAX_VISITS:
            raise self.table.fault(
                f"it passes the limit of {MAX_VISITS:,} visits; split the operation"
            )
        return "visits"

    def _return_to_centre(self, row: list[str]) -> None:
        """A row that names no subject is taken to be of any whose session is under way."""
        subject = self._named.get("subject")
        if not subject and "subject" in self._at:
            subject = row[self._at["subject"]]
        for name in [cells.name(subject)] if subject else self._current:
            if sitting := self._current.get(name):
                sitting.from_centre.add(len(sitting.arms))

    def _arm(self, text: str, column: str) -> int:
        if (arm := cells.whole(text)) is None:
            found = f"is {text[:40]!r}, and not a whole number" if text else "is empty"
            raise invalid(
                f"{column} {found}; correct it, or leave such rows out with `keep` or `centre`"
            )
        if arm == 0 < self._keys.first_arm:
            raise invalid(
                f"{column} is 0, so the arms seem to count from 0; if they do, set `first_arm: 0`, "
                "and if 0 is the centre, `centre: 0`"
            )
        return arm + 1 - self._keys.first_arm

    def _label(self, row: list[str], key: str, otherwise: str) -> str:
        text = self._named.get(key) or (row[self._at[key]] if key in self._at else otherwise)
        if key in self._named and key in self._at:
            first, own = self._firsts.setdefault(key, row[self._at[key]]), row[self._at[key]]
            if cells.comparable(own) != cells.comparable(first):
                raise invalid(
                    f"{key} is {own!r} and was {first!r}, but the whole file is named {text!r}; "
                    "use the column alone"
                )
        if (
            not text
            or (key == "session" and cells.is_missing(text))
            or _CONTROL.search(text)
            or len(text) > 100
        ):
            raise invalid(
                f"{key} should be one short line in every row; fill it in, or fill it down"
            )
        return cells.name(text)

    def _sitting(self, row: list[str]) -> Sitting:
        subject, label = (
            self._label(row, "subject", self.table.path.stem),
            self._label(row, "session", "1"),
        )
        label = label if (number := cells.whole(label)) is None else str(number)
        sequence = self._sequence(row) if self._rule else None
        if "group" in self._at:
            self._into.set_group(subject, cells.name(row[self._at["group"]]))
        if (sitting := self._current.get(subject)) is None or sitting.label != label:
            sitting = self._begin(subject, label, sequence)
        if sequence != sitting.sequence:
            raise invalid(
                f"the rule changes within session {label}; give each rule a session of its own"
            )
        return sitting

    def _begin(self, subject: str, label: str, sequence: tuple[int, ...] | None) -> Sitting:
        if (twin := self._into.spellings.setdefault(subject.casefold(), subject)) != subject:
            raise invalid(f"{subject!r} is {twin!r} elsewhere; spell it one way, or rename one")
        sessions = self._into.subjects.setdefault(subject, {})
        if earlier := sessions.get(label):
            where = f"row {earlier.rows[-1]}" if earlier.path == self.table.path else earlier.path
            raise invalid(
                f"session {label} of {subject} was in {where} already; put each session's rows "
                "together and in order of time, and say which columns hold the subject and session"
            )
        self._current[subject] = sessions[label] = Sitting(
            self.table.path, self._keys, label, sequence, self.counts
        )
        return sessions[label]

    def _sequence(self, row: list[str]) -> tuple[int, ...]:
        texts = [row[position] for position in self._rule]
        if all(map(cells.is_missing, texts)):
            return ()
        if len(texts) == 1:
            return tuple(
                self._arm(each, self._keys.sequence_from[0])
                for each in re.split(r"[\s,;-]+", texts[0])
            )
        return tuple(map(self._arm, texts, self._keys.sequence_from))

    def _reward(self, row: list[str]) -> float | None:
        if "reward" not in self._at or cells.is_missing(text := row[self._at["reward"]]):
            return None
        if (reward := cells.amount(text)) is None:
            raise invalid(
                f"reward is {text[:40]!r}, and not a number, yes or no; correct it, or pass over "
                "the column with `columns: {reward: null}`"
            )
        return reward

    def _time(self, row: list[str], sitting: Sitting) -> float | None:
        if "time" not in self._at or cells.is_missing(text := row[self._at["time"]]):
            return None
        if (time := cells.seconds(text)) is None:
            raise invalid(
                f"time is {text[:40]!r}; write seconds, 14:05:30 or 2026-01-31 14:05:30, or pass "
                "over the column with `columns: {time: null}`"
            )
        if sitting.latest is not None and time < sitting.latest:
            raise invalid(
                f"time is {text}, which is before the visit above it; sort the rows by time, or "
                "say which column holds the session"
            )
        sitting.latest = time
        return time

    def warnings(self) -> Iterator[str]:
        path, counts = self.table.path.name, self.counts
        used = {*self._at.values(), *self._rule, *(position for position, _ in self._filters)}
        unused = [name for n, name in enumerate(self.table.header) if name and n not in used]
        lacking = [key for key in ("subject", "session") if key not in (*self._at, *self._named)]
        if not counts["visits"]:
            yield f"{path} has no visits{', since `keep` keeps no row' * bool(counts['filtered'])}."
        elif lacking and unused:
            yield (
                f"{path} is read as one {' and one '.join(lacking)}. If one of its other columns "
                f"({', '.join(unused[:12])}) says otherwise, name it in `columns`."
            )

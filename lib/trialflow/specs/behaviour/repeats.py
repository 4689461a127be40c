"""Settle what the sessions of visit files leave open: their maze's layout, and their repeats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from trialflow.sequence import SequenceControl
from trialflow.specs.behaviour.layout import Layout, Survey
from trialflow.specs.behaviour.plan import FileSession
from trialflow.specs.behaviour.visits import Sitting
from trialflow.specs.maze.protocols import Protocol

Animals = dict[str, tuple[FileSession, ...]]


def settle(
    animals: Animals, controls: Mapping[Protocol, SequenceControl], doors: bool | None
) -> tuple[Animals, list[str]]:
    """The sessions with their layout and without repeated pokes, and warnings that say so.

    All the animals of a protocol get one layout, so that none has an easier chance than the rest.
    """
    surveys: dict[str | None, Survey] = {}
    for subject, sessions in animals.items():
        for each in sessions:
            if each.name and each.protocol:
                survey = surveys.setdefault(each.name, Survey(each.name, doors))
                survey.add(subject, each.protocol, controls[each.protocol], each.sitting.arms)
    tally = _Repeats()
    merged = {
        subject: [each._replace(sitting=tally.take(each, surveys.get(each.name))) for each in own]
        for subject, own in animals.items()
    }
    layouts = {name: survey.layout(name in tally.declared) for name, survey in surveys.items()}
    settled = {
        subject: tuple(each._replace(layout=layouts.get(each.name, Layout())) for each in own)
        for subject, own in merged.items()
    }
    doorless = [text for survey in surveys.values() for text in survey.warnings()]
    return settled, [*doorless, *tally.warnings()]


class _Repeats:
    """Decides for each session whether its repeats are pokes or visits, and counts both."""

    def __init__(self) -> None:
        self.declared: set[str | None] = set()
        """The protocols for which the user has said that repeats are re-entries."""
        self._merged: Counter[str] = Counter()
        """By file, those merged by default from sessions that are scored."""
        self._kept: Counter[str] = Counter()
        """By protocol, those kept by default because they are its only errors."""

    def take(self, session: FileSession, survey: Survey | None) -> Sitting:
        sitting, said = session.sitting, session.sitting.keys.repeats
        merged = sitting.without_repeats()
        repeats = len(sitting.arms) - len(merged.arms)
        # A file that records the centre shows its re-entries, so merging hides nothing.
        is_needed = survey and (survey.pays_repeats or survey.is_two_way)
        if said == "reentries":
            self.declared.add(session.name)
        elif said == "pokes" or sitting.counts["centre"] or not is_needed:
            sitting.counts.update({"visits": -repeats, "merged": repeats} if repeats else {})
            self._merged[sitting.path.name] += repeats * bool(survey and not said)
            sitting = merged
        elif survey and not survey.pays_repeats:
            self._kept[survey.name] += repeats
        if survey:
            survey.add_repeats(sitting.arms)
        return sitting

    def warnings(self) -> Iterator[str]:
        if merged := +self._merged:
            yield (
                f"In {_some([*merged])}, {merged.total():,} rows repeat the arm of the row above. "
                "They are merged as repeated pokes, which the rig ignores too. If the animal left "
                "the arm and came back, set `repeats: reentries` for those files."
            )
        for name, repeats in (+self._kept).items():
            yield (
                f"Under {name} only two arms are open, so a repeat is the only possible error. Its "
                f"{repeats:,} repeats are scored as choices, against a walker who may repeat too. "
                "If they are repeated pokes, set `repeats: pokes` for those files."
            )


def _some(files: Sequence[str]) -> str:
    return files[0] if len(files) == 1 else f"{len(files):,} files, such as {files[0]}"

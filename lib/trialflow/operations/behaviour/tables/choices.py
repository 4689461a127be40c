"""Animals' choices in a period, and the part of them that a comparison can use.

A score over four sessions is not comparable with one over two, since animals learn.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Flags, Floats, Ints
from trialflow.analysis.maze.evidence import learning_trial
from trialflow.analysis.maze.learning import learning_curve
from trialflow.analysis.maze.visits import ALL, INBOUND, OUTBOUND

JUST_BEGUN = 0.25
"""An animal with less than this share of the usual trials is left out, and shortens no other's."""
_ANIMAL = ["source", "subject", "block"]
_CHOICE = ["session", "success", "chance", "trip", "perseverative"]


class Value(NamedTuple):
    """One animal's value of one measure."""

    value: float
    learnt: bool | None = None
    """Of a learning trial. If it is False, `value` is the number of trials."""


class LearningTrials(NamedTuple):
    """A series' row of the table `learning`."""

    trials: int
    evident_trial: int
    learning_trial: int


@dataclass(frozen=True)
class Choices:
    """One animal's choices in one period."""

    session: Ints
    """Counted from 1 within the period."""
    success: Flags
    chance: Floats
    trip: Any
    perseverative: Floats
    """NaN but for the errors that follow a change of rule."""
    learnt: Mapping[str, LearningTrials]
    """By series, where the whole period has a learning trial."""

    def only(self, kept: Any) -> "Choices":
        """The choices that `kept`, a mask or a slice, picks out."""
        return replace(self, **{key: getattr(self, key)[kept] for key in _CHOICE})

    def values(self) -> Iterator[tuple[str, Value]]:
        """Each measure that these choices have. Scores and error rates are less their chance."""
        for name in (ALL, INBOUND, OUTBOUND):
            own = np.full(len(self.success), True) if name == ALL else self.trip == name
            if own.any():
                outcomes, chance = self.success[own], self.chance[own]
                above = float((outcomes - chance).mean())
                if name == ALL:
                    yield "score", Value(above)
                else:
                    yield f"{name}_error_rate", Value(-above)
                measure = f"{name}_learning_trial".removeprefix(f"{ALL}_")
                yield measure, _learning_trial(outcomes, chance, self.learnt.get(name))
        if len(errors := self.perseverative[~np.isnan(self.perseverative)]):
            yield "perseverative_share", Value(float(errors.mean()))


def _learning_trial(outcomes: Flags, chance: Floats, whole: LearningTrials | None) -> Value:
    """The learning trial that the animal would have, had it made no more choices than these."""
    if whole is None or whole.evident_trial > len(outcomes):
        return Value(len(outcomes), False)
    if whole.trials == len(outcomes):
        return Value(whole.learning_trial, True)
    lower = learning_curve(outcomes, chance).lower
    return Value(learning_trial(lower, chance, whole.evident_trial), True)


def grouped_choices(visits: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns of the table `visits` that comparisons of groups need."""
    is_choice = visits["chance"].between(0, 1, inclusive="neither")
    return visits.loc[is_choice & visits["group"].notna(), ["group", *_ANIMAL, *_CHOICE]]


def session_ordinals(sessions: pd.DataFrame) -> pd.DataFrame:
    """The sessions that belong to a period, each with its `ordinal` in that period.

    An excluded session was lived through, and so is counted.
    """
    lived = sessions[sessions["status"] != "missing"].sort_values("session", kind="stable")
    subject = [lived["source"], lived["subject"]]
    number = lived.groupby(subject).cumcount() + 1
    is_excluded = lived["status"] == "excluded"
    # An excluded session has no rule on record. One between two periods is counted in neither.
    opens_study = (~is_excluded).groupby(subject).cumsum() == 1
    first = number.mask(opens_study, 1).groupby([*subject, lived["block"]]).transform("min")
    return lived.assign(ordinal=number - first + 1).dropna(subset="block")


def choices_by_period(tables: Mapping[str, pd.DataFrame]) -> dict[Any, Choices]:
    """Each grouped animal's choices, by source, subject and period."""
    ordinals = session_ordinals(tables["sessions"])[["source", "subject", "session", "ordinal"]]
    learnt: dict[Any, dict[str, LearningTrials]] = {}
    for row in tables["learning"].dropna(subset="learning_trial").to_dict("records"):
        own = learnt.setdefault(tuple(row[key] for key in _ANIMAL), {})
        own[row["series"]] = LearningTrials(*(int(row[key]) for key in LearningTrials._fields))
    visits = grouped_choices(tables["visits"]).merge(ordinals)
    columns = (
        visits["ordinal"].to_numpy(np.int64),
        visits["success"].to_numpy(bool),
        visits["chance"].to_numpy(float),
        visits["trip"].fillna("").to_numpy(str),
        visits["perseverative"].to_numpy(float, na_value=math.nan),
    )
    whole = Choices(*columns, {})
    return {
        key: replace(whole.only(rows), learnt=learnt.get(key, {}))
        for key, rows in visits.groupby(_ANIMAL).indices.items()
    }


def _sessions_of(group: Sequence[Choices]) -> Ints:
    """The sessions that at most one animal lacks. Several that skip one would shift the mean."""
    had = np.concatenate([np.unique(each.session) for each in group])
    sessions, animals = np.unique(had, return_counts=True)
    return sessions[animals >= len(group) - 1]


def in_common(first: Sequence[Choices], second: Sequence[Choices]) -> list[list[Choices]]:
    """Two groups' animals, cut to the sessions and then the number of choices that all reached.

    An animal that has only just begun is left out. A session that a group lacks is left out of
    both, and so is an animal with none left.
    """
    usual = min(np.median([len(each.session) for each in group]) for group in (first, second))
    first, second = (
        [each for each in group if len(each.session) >= JUST_BEGUN * usual]
        for group in (first, second)
    )
    shared = np.intersect1d(_sessions_of(first), _sessions_of(second))
    groups = [
        [each.only(np.isin(each.session, shared)) for each in group] for group in (first, second)
    ]
    if not len(shared):
        return [[], []]
    last = min(each.session[-1] for group in groups for each in group if len(each.session))
    groups = [[each.only(each.session <= last) for each in group] for group in groups]
    groups = [[each for each in group if len(each.session)] for group in groups]
    fewest = min(len(each.session) for group in groups for each in group)
    return [[each.only(slice(fewest)) for each in group] for group in groups]

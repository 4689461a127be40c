"""Claims that groups of animals differ in trials, on any of the measures that are compared."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from calibration.scenario import Outcome, Scenario
from trialflow.operations.choices.run.job import analyse
from trialflow.operations.choices.run.subjects import Design, Subject
from trialflow.operations.choices.spec.models import checked_models
from trialflow.operations.choices.tables.animals import Animal, animals, fitted_values
from trialflow.operations.choices.tables.columns import typed
from trialflow.operations.choices.tables.groups import contrasts
from trialflow.specs.faults import Faults
from trialflow.specs.significance import ALPHA

POOL, GROUP, SESSION = 24, 6, 100
"""Fits are slow, so each study draws its groups from so many animals, which are fitted once."""
_DESIGN = Design(("left", "right"), ("contrast",), (), None, 0)


class Kind(NamedTuple):
    """Animals that differ among themselves in bias, skill and speed, and that all improve."""

    sessions: int = 4
    bias: float = 0.0
    skill: float = 1.0


def _subject(kind: Kind, number: int) -> Subject:
    rng, trial = np.random.default_rng(number), np.arange(kind.sessions * SESSION)
    bias, skill, speed = rng.normal([kind.bias, np.log(kind.skill), 0], [0.3, 0.2, 0.2])
    contrast = rng.choice([-1, -0.5, -0.25, 0.25, 0.5, 1], len(trial))
    drive = bias + np.exp(skill) * (2 + trial / SESSION) * contrast
    right = rng.random(len(trial)) < special.expit(drive)
    columns = {
        "session": trial // SESSION + 1,
        "trial": trial % SESSION + 1,
        "status": "analysed",
        "choice": np.where(right, "right", "left"),
        "reward": np.nan,
        "correct": 1.0 * (right == (contrast > 0)),
        "rt": rng.lognormal(speed - trial / 1_000, 0.3),
        "contrast": contrast,
    }
    return Subject("animal", str(number), pd.DataFrame(columns), _DESIGN)


@functools.cache
def _pool(kind: Kind) -> tuple[dict[str, Animal], pd.DataFrame]:
    models, parts = (
        checked_models([{"psychometric": {}}, {"history": {}}], Faults()),
        defaultdict(list),
    )
    for subject in (_subject(kind, number) for number in range(POOL)):
        for name, rows in analyse(subject, models):
            parts[name].append(
                rows.assign(source=subject.source, subject=subject.name, group="any")
            )
    tables = {name: typed(pd.concat(own, ignore_index=True), name) for name, own in parts.items()}
    return {name: each for (_, name), each in animals(tables).items()}, fitted_values(tables, ())


def _differ(truth: str, other: Kind, measure: str | None = None) -> Scenario:
    """With a `measure`, that one must be claimed. Without, a claim of any is false."""

    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            drawn = rng.choice(POOL, (2, GROUP), replace=False).astype(str)
            groups, fitted = {}, []
            for group, kind, names in zip("ab", (Kind(), other), drawn, strict=True):
                pool, values = _pool(kind)
                groups[group] = [pool[name] for name in names]
                fitted.append(values[values["subject"].isin(names)].assign(group=group))
            rows = contrasts(groups, pd.concat(fitted, ignore_index=True), 0)
            claims = [row["measure"] for row in rows if row.get("p_holm", 1) < ALPHA]
            yield Outcome(measure in claims if measure else bool(claims))

    claim = "Two groups of animals differ in their trials"
    return Scenario(
        claim, truth, simulate, 100 if measure else 60, least_power=0.8 if measure else None
    )


SCENARIOS = [
    _differ("identical groups of 6, on any of 11 measures", Kind()),
    _differ("identical groups of 6 that improve, with 4 sessions and with 2", Kind(sessions=2)),
    _differ("groups of 6, one half as sensitive; in score", Kind(skill=0.5), "score"),
    _differ("groups of 6, one with a bias of 1.5 logits; in bias", Kind(bias=1.5), "bias"),
]

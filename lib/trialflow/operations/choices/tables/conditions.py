"""What became of the conditions' sessions, which only their simulation can show."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from trialflow.operations.choices.spec.subjects import ANALYSED
from trialflow.operations.choices.spec.tasks.conditions import MODEL

UNUSABLE = "unusable"


def diverged_sessions(analysed: pd.DataFrame, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rows of `sessions` for those of the conditions that have left no trials."""
    found = {*zip(analysed["subject"], analysed["session"], strict=True)}
    return [
        {"source": MODEL, "subject": subject, "group": condition["id"], "session": session}
        | {"status": UNUSABLE, "note": "it diverged"}
        for condition in settings["simulated"]
        for subject in condition["subjects"]
        for session in range(1, condition["sessions"] + 1)
        if (subject, session) not in found
    ]


def condition_warnings(sessions: pd.DataFrame) -> Iterator[str]:
    """Of sessions that diverged, and of subjects without a trial to analyse."""
    for name, own in sessions[sessions["source"] == MODEL].groupby("group", sort=False):
        finite = own[own["status"] != UNUSABLE]
        if len(finite) < len(own):
            rest = "its results describe only the others" if len(finite) else "it has no results"
            yield (
                f"Condition {name} diverged in {len(own) - len(finite):,} of {len(own):,} "
                f"sessions, so {rest}."
            )
        analysed = finite.groupby("subject")[ANALYSED].sum()
        if idle := (analysed == 0).sum():
            yield (
                f"Of the {len(analysed):,} subjects of condition {name}, {idle:,} had no trial to "
                "analyse: they gave no answer, or `where` left every trial out."
            )

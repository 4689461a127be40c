"""Which trials are analysed, and why each of the others is not."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from trialflow.operations.choices.spec.arithmetic import (
    as_numbers,
    evaluate_numbers,
    numbered_choices,
)
from trialflow.operations.choices.spec.subjects import ANALYSED, NO_ANSWER, NO_STIMULUS, NOT_WHERE


def statuses(
    columns: Mapping[str, Any], options: Sequence[str], stimulus: Sequence[str], where: str | None
) -> list[str]:
    """The status of each trial, from plain columns: lists or arrays of numbers, or lists of texts.

    `choice` holds the options' names. What is missing is NaN among numbers, and empty among texts.
    A `where` that cannot be worked out raises `InvalidInput`; `arithmetic.columns_in` says which
    columns it reads.
    """
    choices = columns["choice"]
    holds: Sequence[float] = [1.0] * len(choices)
    if where:
        operands = {**columns, "choice": numbered_choices(choices, options)}
        holds = evaluate_numbers(where, operands, len(choices))
    stimuli = [as_numbers(columns[name], name) for name in stimulus]
    return [*map(_status, holds, choices, *stimuli)]


def _status(holds: float, choice: str, *stimuli: float) -> str:
    """`holds` is NaN where `where` reads a missing value, as the `rt` of an unanswered trial."""
    if holds == 0:
        return NOT_WHERE
    if not choice:
        return NO_ANSWER
    if any(map(math.isnan, stimuli)):
        return NO_STIMULUS
    return NOT_WHERE if math.isnan(holds) else ANALYSED

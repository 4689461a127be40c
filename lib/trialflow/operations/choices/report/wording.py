"""Estimates rounded to what their intervals support, and lists in sentences."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from trialflow.report.wording import number, signed

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def listed(words: Iterable[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    *first, final = words
    return f"{', '.join(first)} {last} {final}" if first else final


def named(noun: str, name: str) -> str:
    """The name, after the noun if it is a mere number, as in "subject 2"."""
    return f"{noun} {name}" if re.fullmatch(r"[-+]?[\d.]+", name) else name


def quoted(option: str) -> str:
    """An option's name in quotation marks, so that "right" is not read as "correct"."""
    return f"“{option}”"


def plain(message: str) -> str:
    """A reason or a note from the tables, without the marks around its keys."""
    return message.replace("`", "")


def alike(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that have each key, so that one sentence can serve them all."""
    found: dict[Key, list[Item]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def rounded(value: float, lower: float, upper: float) -> Sequence[str]:
    """An estimate and its ends, to the digit that shows the interval's width to a fifth or better.

    An end that is not 0 gets up to two more digits, so that it does not read as 0.
    """
    width = upper - lower
    if not (1e-5 < width < 1e7):
        return [_unbounded(each) for each in (value, lower, upper)]
    decimals = max(0, math.ceil(-math.log10(width / 5)))
    for end in (lower, upper):
        decimals = next((n for n in range(decimals, decimals + 3) if round(end, n)), decimals)
    return [
        signed(f"{round(each, decimals) + 0.0:,.{decimals}f}") for each in (value, lower, upper)
    ]


def _unbounded(value: float) -> str:
    return signed(f"{value}".replace("inf", "∞")) if math.isinf(value) else number(value)


def estimate(
    value: float, lower: float, upper: float, unit: str = "", label: str = "95% CI "
) -> str:
    """As in "0.31 bits (95% CI 0.25 to 0.37)"."""
    unit = f" {unit}" if unit else ""
    if math.isnan(lower) or math.isnan(upper):
        return number(value) + unit
    shown, least, most = rounded(value, lower, upper)
    unit = unit.replace("points", "point") if shown.removeprefix("−") == "1" else unit
    return f"{shown}{unit} ({label}{least} to {most})"

"""The values of table cells, as people and programs write them."""

import datetime as dt
import functools
import math
import re
import unicodedata
from contextlib import suppress

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_FLAGS = dict.fromkeys(("true", "yes", "t", "y"), 1.0) | dict.fromkeys(
    ("false", "no", "f", "n"), 0.0
)


def as_text(value: object) -> str:
    """A typed cell, as a text file would have it."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dt.timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00" if isinstance(value, dt.datetime) else "").strip()


def heading(text: str) -> str:
    """Letter case, spaces and hyphens make no difference to a column's name."""
    return "_".join(re.findall(r"[^\s_\-\ufeff]+", unicodedata.normalize("NFKC", text).casefold()))


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


@functools.lru_cache(maxsize=4_096)
def number(text: str) -> float | None:
    """With a decimal point or comma. Where there are both, the later one is the decimal mark."""
    text = "".join(text.replace("−", "-").split())
    marks = sorted((mark for mark in ".," if mark in text), key=text.rindex)
    text = text.replace(marks[0], "") if len(marks) == 2 else text
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "."))) and "_" not in text:
            return value
    return None


def whole(text: str) -> int | None:
    value = number(text)
    return int(value) if value is not None and value.is_integer() and abs(value) < 2**53 else None


def amount(text: str) -> float | None:
    """A number, or a word for yes or no."""
    return _FLAGS.get(text.lower(), number(text))


@functools.lru_cache(maxsize=4_096)
def comparable(text: str) -> float | str:
    """Alike for `1`, `1.0` and `TRUE`, and for text in any letter case."""
    value = amount(text)
    return ("" if is_missing(text) else text.casefold()) if value is None else value


def name(text: str) -> str:
    """A subject's. A table with gaps turns 7 into 7.0; 007 stays as it is."""
    return unicodedata.normalize("NFC", re.sub(r"^(\d+)[.,]0+$", r"\1", text))


def seconds(text: str) -> float | None:
    """A number, a time of day, or an ISO 8601 date and time."""
    if (value := number(text)) is not None:
        return value
    if re.fullmatch(r"(\d+:){1,2}\d+([.,]\d+)?", text):
        parts = text.replace(",", ".").split(":")
        return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
    with suppress(ValueError):
        moment = dt.datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()
    return None

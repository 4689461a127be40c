"""Names for the columns of a rig's file, which an expression can use."""

import keyword
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from itertools import chain, count
from typing import NamedTuple

from trialflow.user_tables import cells

_COUNTS = "trial", "trials"
"""The time of a state with such a name would be taken for the trial's number."""


class Holds(IntEnum):
    """What a column holds. Where two have one name, the earlier kind keeps it."""

    DETAIL = 0
    """What every file of its format has, such as the subject."""
    VALUE = 1
    """What the lab's own program stored."""
    TIME = 2
    """When a state or event first came in a trial."""


class Heading(NamedTuple):
    """A column, as its file calls it."""

    holds: Holds
    name: str


def identifier(name: str) -> str:
    """The name with `_` for what Python does not allow in one: `poke 1` becomes `poke_1`."""
    letters = unicodedata.normalize("NFKC", name)
    word = "".join(each if f"x{each}".isidentifier() else "_" for each in letters).lstrip("_")
    if not word.isidentifier():
        word = f"x{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def column_names(headings: Iterable[Heading]) -> dict[Heading, str]:
    """A name for each, which differs from the others in more than letter case."""
    names: dict[Heading, str] = {}
    taken: set[str] = set()
    # A name that needs no change comes first, and the order of the files makes no difference.
    for each in sorted(headings, key=lambda h: (h.holds, h.name != identifier(h.name), h.name)):
        word = identifier(each.name)
        plain = [word, f"{word}_time"] if each.holds is Holds.TIME else [word]
        if each.holds is Holds.TIME and cells.heading(word) in _COUNTS:
            del plain[0]
        candidates = chain(plain, (f"{word}_{number}" for number in count(2)))
        names[each] = next(name for name in candidates if cells.heading(name) not in taken)
        taken.add(cells.heading(names[each]))
    return names

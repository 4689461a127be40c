"""The keys of a `behaviour` operation."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from trialflow.specs.forms import NOTHING, NUMBER, TEXT, also_takes, one_item
from trialflow.specs.schema import spec
from trialflow.specs.values import (
    MAY_BE_BLANK,
    Count,
    Flag,
    Integer,
    Name,
    Number,
    Seed,
    Text,
    Texts,
    as_list,
    freeze,
)

ALL, NO_RULE, EVERY_SESSION = "all", "none", "0-"

Strategy = Literal["random_walker", "arm_bias", "win_stay", "q_learning_1", "q_learning_2"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


def session_span(text: str) -> range:
    """`3`, `0-14`, or `15-` for all later ones."""
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?)?\s*", text)):
        raise ValueError("should be a session or a range, such as 3, 0-14 or 15-")
    first = int(match[1])
    last = int(match[3]) if match[3] else 10**18 if match[2] else first
    if last < first:
        raise ValueError("should go from the earlier session to the later")
    return range(first, last + 1)


@also_takes(
    lambda full: full | {"additionalProperties": {"anyOf": [one_item(full), NOTHING]}},
    one_item,
    NOTHING,
)
def _by_session(value: object) -> object:
    if not isinstance(value, Mapping):
        return {} if value is None else {EVERY_SESSION: value}
    return {str(key): NO_RULE if name is None else name for key, name in value.items()}


def _checked_spans(rules: dict[str, str]) -> dict[str, str]:
    spans = sorted(map(session_span, rules), key=lambda span: span.start)
    for earlier, later in pairwise(spans):
        if later.start < earlier.stop:
            raise ValueError(f"gives session {later.start} two protocols; keep one")
    return rules


Rules = Annotated[dict[str, Name], BeforeValidator(_by_session), AfterValidator(_checked_spans)]
"""A protocol's name, or one for each range of sessions."""


def _as_values(value: object) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    if not values or any(isinstance(each, list | Mapping) for each in values):
        raise ValueError("should be the value to keep, or a list of them")
    return freeze([getattr(each, "spelling", each) for each in values])


@spec
class TableFiles:
    files: Text
    """A path, in which `*` stands for any text, and `{subject}` or `{session}` for that name."""
    header: Texts = ()
    """The columns' names, for a file that has no header."""
    columns: Annotated[dict[Name, Text | None], MAY_BE_BLANK] = Field(default_factory=dict)
    """What the file calls each of our columns. Null passes over a column that has our name."""
    sheet: Text | None = None
    """Of a workbook that has several."""
    encoding: Text = "utf-8-sig"
    """That of a text file, such as `cp1252`. The default reads UTF-8."""


@spec
class VisitFiles(TableFiles):
    first_arm: Annotated[Integer, Field(ge=0, le=1)] = 1
    """The number that the file gives to the first arm."""
    centre: Text | None = None
    """What `arm` holds for a return to the centre, which is no visit."""
    repeats: Literal["pokes", "reentries"] | None = None
    """Whether a row with the arm of the row above is a repeated poke, which is merged, or a visit.
    By default it is a poke, unless merging would hide the task's choices."""
    keep: Annotated[dict[Text, Annotated[Any, AfterValidator(_as_values)]], MAY_BE_BLANK] = Field(
        default_factory=dict
    )
    """Only rows with these values in these columns are analysed."""
    sequence_from: Texts = ()
    """The columns that hold each session's sequence. Where they are empty, it has no rule."""
    subject: Name | None = None
    """For a file that names none; by default, the file's own name."""
    protocol: Rules = Field(default_factory=dict)
    """In place of the operation's."""


@also_takes(TEXT)
def _as_files(value: object) -> object:
    return {"files": value} if isinstance(value, str) else value


@also_takes(one_item, NOTHING)
def _as_sources(value: object) -> object:
    return [value] if isinstance(value, Mapping) else as_list(value)


Probability = Annotated[Number, Field(gt=0, lt=1)]


@spec
class SeriesChance:
    """Each takes the place of the walker's chance, at choices that can go either way."""

    all: Probability | None = None
    """Of every choice for which no other is given."""
    inbound: Probability | None = None
    """Of inbound choices in W alternation."""
    outbound: Probability | None = None
    """Of outbound choices in W alternation."""


@also_takes(NUMBER, NOTHING)
def _by_series(value: object) -> object:
    if isinstance(value, Mapping | SeriesChance):
        return value
    if isinstance(value, str) or (isinstance(value, int | float) and not 0 < value < 1):
        raise ValueError("should be a number between 0 and 1, such as 0.5, or {outbound: 0.5}")
    return {ALL: value}


@spec
class BehaviourSection:
    visits: Annotated[
        tuple[Annotated[VisitFiles, BeforeValidator(_as_files)], ...], BeforeValidator(_as_sources)
    ] = ()
    """Other systems' files."""
    protocol: Rules = Field(default_factory=dict)
    """That of `visits`; by default, the file's only one. Journals and models carry their own."""
    subjects: Texts | None = None
    """Whose journals to read, or `all`, which is the default if there are no `visits`."""
    conditions: Texts = ()
    """Models on the `maze` task. Each of their trials is one simulated animal."""
    exclude: Annotated[dict[Text, Text], MAY_BE_BLANK] = Field(default_factory=dict)
    """The reason to leave out a `subject`, or a `subject/session`."""
    groups: Annotated[TableFiles | None, BeforeValidator(_as_files)] = None
    """A table with the columns `subject` and `group`."""
    chance: Annotated[SeriesChance, BeforeValidator(_by_series)] = SeriesChance()
    """The probability of a correct guess, or one for each series. By default it is a walker's."""
    doors: Flag | None = None
    """Whether doors shut the arms that a protocol does not offer. By default the visits show it."""
    strategies: Annotated[tuple[Strategy, ...], BeforeValidator(as_list)] = STRATEGIES
    """The strategies that are fitted to each animal."""
    criterion: Count = 12
    """The run of successes whose first completion is reported."""
    seed: Seed = 0
    """Of the fitted agents and the tests between groups."""

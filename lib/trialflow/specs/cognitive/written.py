"""The keys of a task that is written out under `tasks:`."""

from contextlib import suppress
from graphlib import TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from trialflow.specs.cognitive.durations import Amount, PhaseSpan
from trialflow.specs.cognitive.expressions import variables_in
from trialflow.specs.schema import adapter, field_names, spec
from trialflow.specs.values import (
    MAY_BE_BLANK,
    Count,
    Flag,
    Fraction,
    Name,
    NonNegative,
    Number,
    Positive,
    Text,
)

DISTRIBUTIONS = ("choice", "uniform", "normal", "bernoulli", "expr")
ENCODERS = {
    "one_hot": ("active_value",),
    "circular": ("coherence_key", "base_value", "max_coherence", "as_index", "num_dirs"),
    "von_mises": ("coherence_key", "kappa", "base_value", "max_coherence", "as_index", "num_dirs"),
    "cos_sin": ("num_dirs", "base_value", "map_to_01"),
    "scalar": ("scale", "offset"),
    "gaussian": ("centers", "sigma", "base_value"),
    "identity": (),
}
"""Each one's options."""

_Bound = Annotated[Count, Field(lt=2**31)]


def _as_expression(value: object) -> object:
    if isinstance(value, dict) and value.keys() == {"expr"}:
        value = value["expr"]
    return repr(value + 0) if isinstance(value, int | float) else value


def _as_choices(value: object) -> Any:
    if value is None:
        return None
    is_list = isinstance(value, list | tuple)
    with suppress(ValidationError):
        if choices := adapter(tuple[Amount, ...] if is_list else _Bound).validate_python(value):
            return choices
    raise ValueError("should be a count such as 8, or a list of numbers or durations")


Expression = Annotated[Text, BeforeValidator(_as_expression)]
Pair = Annotated[tuple[Amount, ...], Field(min_length=1)]


def given(entry: Any) -> dict[str, Any]:
    """The keys of a spec that are set."""
    return {
        name: value for name in field_names(entry) if (value := getattr(entry, name)) is not None
    }


@spec
class Variable:
    choice: Annotated[Any, BeforeValidator(_as_choices)] = None
    """One of a list of values, or a whole number below a count."""
    uniform: Pair | None = None
    """[low, high]"""
    normal: Pair | None = None
    """[mean, standard deviation]"""
    bernoulli: Fraction | None = None
    expr: Expression | None = None
    p: tuple[Fraction, ...] | None = None
    """The probability of each choice."""
    size: Annotated[Count, Field(le=1_000)] | None = None
    """Draw a vector of this many."""


def _as_variable(value: Any) -> Any:
    return {"expr": value} if isinstance(value, int | float | str) else value


@spec
class Signal:
    """One encoder with the expression that it shows, and that encoder's options."""

    values: Annotated[tuple[Expression, ...], Field(min_length=1)] | None = None
    """What files write as a plain list: one for all units, or one for each."""
    one_hot: Expression | None = None
    circular: Expression | None = None
    von_mises: Expression | None = None
    cos_sin: Expression | None = None
    scalar: Expression | None = None
    gaussian: Expression | None = None
    identity: Expression | None = None
    active_value: Number | None = None
    as_index: Flag | None = None
    base_value: Number | None = None
    centers: tuple[Number, ...] | None = None
    coherence_key: Expression | None = None
    kappa: Positive | None = None
    map_to_01: Flag | None = None
    max_coherence: Positive | None = None
    num_dirs: Count | None = None
    offset: Number | None = None
    scale: Number | None = None
    sigma: Positive | None = None


def _as_signal(value: Any) -> Any:
    if isinstance(value, list):
        if not value or not all(isinstance(item, int | float | str) for item in value):
            raise ValueError("should be a list of numbers or expressions, one for each unit")
        return {"values": value}
    if isinstance(value, int | float | str) or (isinstance(value, dict) and [*value] == ["expr"]):
        return {"values": [value]}
    return value


Signals = Annotated[dict[Name, Annotated[Signal, BeforeValidator(_as_signal)]], MAY_BE_BLANK]


@spec
class Epoch:
    name: Name | None = None
    duration: PhaseSpan | None = None
    inputs: Signals = Field(default_factory=dict)
    noise: Annotated[dict[Name, NonNegative], MAY_BE_BLANK] = Field(default_factory=dict)
    """Each input's sigma, in ms^0.5."""
    label: Expression | None = None
    outputs: Signals = Field(default_factory=dict)
    """Continuous targets, in place of labels."""
    when: Expression | None = None
    """It runs only in the trials in which this is true."""


@spec
class WrittenPhase(Epoch):
    repeat: Count | None = None
    phases: tuple[Epoch, ...] | None = None
    """Phases that `repeat` or `when` applies to together."""


Widths = Annotated[dict[Name, Count], MAY_BE_BLANK]


@spec
class WrittenTask:
    inputs: Widths = Field(default_factory=dict)
    """Each feature's channels, in order."""
    outputs: Widths = Field(default_factory=dict)
    variables: Annotated[
        dict[Name, Annotated[Variable, BeforeValidator(_as_variable)]], MAY_BE_BLANK
    ] = Field(default_factory=dict)
    phases: tuple[WrittenPhase, ...] = ()

    @property
    def output_mode(self) -> Literal["categorical", "vector"]:
        epochs = (epoch for phase in self.phases for epoch in phase.phases or [phase])
        return "vector" if any(epoch.outputs for epoch in epochs) else "categorical"

    def drawing_order(self) -> list[str]:
        """Each variable after those that it reads, whatever their order in the file."""
        known = {*self.variables, "trial_index"}
        reads = {
            name: sorted(variables_in(variable.expr or "0", known))
            for name, variable in sorted(self.variables.items())
        }
        return [name for name in TopologicalSorter(reads).static_order() if name in reads]

    def bounds(self, epoch: Epoch) -> tuple[float, float | None]:
        """An epoch's shortest and longest duration, which a drawn variable can supply."""
        assert epoch.duration is not None
        span = epoch.duration
        drawn = self.variables.get(span.variable or "", Variable())
        values = drawn.choice if isinstance(drawn.choice, tuple) else drawn.uniform or ()
        longest = max(values, default=None) if span.max is None else span.max
        return span.min or 0.0, longest

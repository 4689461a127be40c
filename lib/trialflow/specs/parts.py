"""What the registry knows of a node, task or analysis without importing its code."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import chain
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, get_args, get_origin

from immutabledict import immutabledict
from pydantic.dataclasses import is_pydantic_dataclass

from trialflow.specs.designs import NodeDesignSpec
from trialflow.specs.faults import Faults, invalid, unknown
from trialflow.specs.readings import Reading
from trialflow.specs.schema import field_names, salvage, spec
from trialflow.specs.values import NO_OPTIONS

Readout = Literal["mean", "instant", "voting", "summed"]

Named = tuple[type, str]
"""A kind of registry entry, and a key that a file gives for one."""

STRUCTURAL = "structural"
"""Annotates a number that sets an array's shape, so that a change to it compiles anew."""
DATA = "data"
"""Annotates a whole number or a list that sets no shape, so that one compilation serves all."""
SWITCH = "switch"
"""Annotates a number whose work is compiled away when it is 0."""


@spec
class NoOptions:
    """The options of a part that has none."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """A registry entry."""

    key: str
    summary: str
    implementation: str
    """`module:name`, imported only when the part runs."""
    helpers: tuple[str, ...] = ()
    """Other modules whose code decides its results. Editing one reruns what used the part."""
    options: type[Any] = NoOptions
    """The spec that checks its parameters or options and holds their defaults.

    It may have `check(faults)`, for rules that span several keys. A task's may have `warnings()`,
    and `fingerprint()`, the checksums of any files that it reads. A node's may have
    `check_task(task, faults)`. Either may have `inert()`, the names of those, and of a design's
    blocks, that have no effect as the others stand. An analysis's may have `misfit(target)`, the
    reason why it cannot be taken of that, and `channels(usual)`, what it needs recorded.
    """
    method: str = ""
    """Markdown with TeX equations, for the method section of reports."""

    def __post_init__(self) -> None:
        if not isinstance(self.implementation, str):
            raise invalid('should be text, such as f"{__name__}:Name"', self.key, "implementation")
        if not is_pydantic_dataclass(self.options):
            raise invalid("should be a class under `@spec`; add that", self.key, "options")
        for field in fields(self):
            if get_origin(field.type) is tuple and isinstance(
                text := getattr(self, field.name), str
            ):
                raise invalid(f'should be a tuple; write ("{text}",)', self.key, field.name)

    def _require_options(self, names: Iterable[str], place: str) -> None:
        known = field_names(self.options)
        for name in (name for name in names if name not in known):
            raise invalid(unknown("parameter", name, known), self.key, place)

    def load(self) -> Any:
        return resolve_name(self.implementation)

    @property
    def modules(self) -> tuple[str, ...]:
        return (self.implementation.partition(":")[0], *self.helpers)

    def compiled_in(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Those of its settings whose change compiles anew. The others are passed as data."""
        fixed = self.marked(STRUCTURAL) | {key for key in self.marked(SWITCH) if not values[key]}
        data = {key for key in self.marked(DATA) if values[key] is not None}
        data |= {key for key, value in values.items() if isinstance(value, float)} - fixed
        return immutabledict({key: value for key, value in values.items() if key not in data})

    def marked(self, mark: str) -> frozenset[str]:
        """The names of the options that are annotated so."""
        return frozenset(
            name
            for name, field in self.options.__dataclass_fields__.items()
            if get_origin(field.type) is Annotated and mark in get_args(field.type)
        )


def checked_options(part: Part, given: Mapping[str, Any], faults: Faults, *place: str) -> Any:
    """A part's parameters or options, with the defaults in place of any that are faulty."""
    options = salvage(part.options, dict(given), faults, *place)
    if hasattr(options, "check") and not faults.has(*place):
        with faults.within(*place) as inner:
            options.check(inner)  # type: ignore[union-attr]
    return options


@dataclass(frozen=True, kw_only=True)
class NodeSpec(Part):
    """A node model. Its implementation follows `trialflow.nodes.interface.Node`."""

    aliases: tuple[str, ...] = ()
    has_network: bool = True
    """Whether it needs `n_nodes`."""
    tasks: tuple[str, ...] = ()
    """The tasks that it is written for; none means any."""
    stochastic: Callable[[Any], bool] = lambda parameters: False
    """Whether it draws from the `mechanism` stream."""
    channels: tuple[str, ...] = ()
    """What it can record, beside the `rate` and `spikes` that every node has."""
    default_analyses: tuple[str, ...] = ()
    substeps: Callable[[Any], int] = lambda parameters: 1
    """How often a node may fire in a frame."""
    ablations: Mapping[str, Mapping[str, Any]] = NO_OPTIONS
    """The parameters that each of its ablations sets."""
    default_axes: Mapping[str, tuple[float, ...]] = NO_OPTIONS
    """Of a sweep that names none."""
    work: Callable[[Any, int], float] = lambda parameters, n_nodes: n_nodes
    """Synapse updates, or their like, in one frame: the basis of size limits and job sizes."""
    design: NodeDesignSpec | None = None
    """What a search may change. Without one, the node cannot be evolved."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_options(chain(*self.ablations.values()), "ablations")
        if self.design is None:
            return
        self._require_options([*self.design.fixed, *(b.key for b in self.design.blocks)], "design")
        for block in self.design.blocks:
            if block.key in self.marked(STRUCTURAL):
                raise invalid(
                    f"{block.key} sets a shape, so it cannot be searched", self.key, "design"
                )
            if not block.is_scalar and block.key not in self.marked(DATA):
                raise invalid(
                    f"{block.key} is a list, so annotate it with DATA", self.key, "design"
                )


@dataclass(frozen=True, kw_only=True)
class SearchStrategySpec(Part):
    """A search strategy. Its implementation follows `trialflow.search.interface.Strategy`.

    Its options have a `population`, and may have `filled(dimension)` and `warnings(dimension)`.
    """

    library: str
    """The distribution that it runs on. Another version starts a search afresh."""
    role: str
    prefix: str | None = None
    """Of its models' numbered ids. Without one, its only model is named after the role."""
    min_targets: int = 1
    has_archive: bool = False
    """Whether it sorts candidates into `bins` along each normalised score."""

    def model_id(self, position: int) -> str:
        return f"{self.prefix}-{position:04}" if self.prefix else self.role


@dataclass(frozen=True)
class Chance:
    """What the uniform null scores under a task's default options, horizon and warm-up."""

    mean: float
    standard_error: float
    trials: int
    """0 if the mean is exact, as it is then under any options."""


@dataclass(frozen=True)
class AblationSpec:
    key: str
    summary: str


@dataclass(frozen=True, kw_only=True)
class TaskEntry(Part):
    """A task. Its implementation follows `trialflow.worlds.interface.World`."""

    tags: tuple[str, ...] = ()
    count_inputs: Callable[[Any], int]
    """The number of receptors, given the checked options."""
    n_effectors: int
    neural_frames: int = 1
    fixed_frames: bool = False
    """Whether the input is a pulse code that is defined for `neural_frames` frames only."""
    default_horizon: int
    default_warmup: int = 0
    minimum_scored_ticks: int
    """A shorter run is allowed, but its record is marked `diagnostic`."""
    typical_episode_ticks: int | None = None
    """Set for a task whose episodes end by themselves. It takes no warm-up."""
    outcome_key: str | None
    """The metric that is the trial's score, if there is one."""
    outcome_label: str = ""
    metrics: tuple[str, ...] = ()
    """The other metrics of a trial, on any of which a search can select."""
    binary_outcome: bool = False
    """Whether a trial scores only 0 or 1."""
    floor: float = 0.0
    floor_source: str = "analytic"
    ceiling: float = 1.0
    signed_outcome: bool = False
    """Whether a trial can score below 0, as a cosine can."""
    chance: Chance | None = None
    whole_episodes: bool = False
    """If so, a trial is never cut short, and its options' `episode_ticks()` is the horizon."""
    is_probe: bool = False
    """If so, its options are a `Probe`, which knows what an oracle and the shortcuts score."""
    specialise: "Callable[[TaskEntry, Any], TaskEntry]" = lambda entry, options: entry
    """The entry under some options, for a task whose effectors, outcome or chance follow them."""
    channels: tuple[str, ...] = ()
    """What it can record at each tick."""
    channel_width: int = 1
    """The most values that one of those has in a tick."""
    ceiling_per_tick: bool = False
    """Whether the ceiling is to be multiplied by the scored ticks."""
    work: float = 0.0
    """Of a tick, in the units of a node's, if it is more than any task's small overhead."""
    ablations: Mapping[str, Mapping[str, Any]] = NO_OPTIONS
    """The options that each of its ablations sets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_options(chain(*self.ablations.values()), "ablations")

    @property
    def has_agents(self) -> bool:
        """If so, a composition's `n_agents` is handed to it as the option of that name."""
        return "n_agents" in self.options.__dataclass_fields__

    @property
    def takes_body(self) -> bool:
        """If so, a composition's embodiment is handed to it, written out, as the option `body`."""
        return "body" in self.options.__dataclass_fields__

    def horizon(self, options: Any) -> int:
        return options.episode_ticks() if self.whole_episodes else self.default_horizon

    def normalise(self, raw: float) -> tuple[float, str]:
        """A score on the scale from floor (0) to ceiling (1), and which bound clipped it."""
        scaled = (raw - self.floor) / (self.ceiling - self.floor)
        if scaled < 0:
            return 0.0, "floor"
        return (1.0, "ceiling") if scaled > 1 else (scaled, "none")


@dataclass(frozen=True, kw_only=True)
class AnalysisSpec(Part):
    """A measure of one trial's recording: a function from channels and options to outputs."""

    channels: tuple[str, ...]
    optional_channels: tuple[str, ...] = ()
    """Those that it is also given if the task has them."""
    series_options: tuple[str, ...] = ()
    """Options that name a further channel, with one number a tick."""
    combination: str | None = None
    """For a measure of a whole block: `module:name` of a function from the outputs of its trials
    and the options, to statistics and tables."""
    tasks: tuple[str, ...] = ()
    """The tasks that it is tied to; none means any."""
    needs_every_tick: bool = False
    """Whether it works with lags, whose unit `record_every` would silently change."""
    max_nodes: int | None = None
    samples_wanted: Callable[[Any], int] = lambda options: 1
    """How many samples it takes for a sound estimate. A profile with fewer gets a warning."""
    headline: Mapping[str, str] = NO_OPTIONS
    """The statistics that a report draws, each with its label."""
    reading: Reading = Reading()  # noqa: RUF009
    """What its statistics must show to be reported, and what they are tested against."""

    def needed(self, options: Mapping[str, Any]) -> tuple[str, ...]:
        usual = (*self.channels, *filter(None, (options.get(key) for key in self.series_options)))
        if not hasattr(self.options, "channels"):
            return usual
        return tuple(self.options(**options).channels(usual))

"""What a JSON Schema says of the built-in parts: their names, and the options that each takes.

Names are only suggested, since plugins add more. The options of a built-in one are checked.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from trialflow.sequence.catalogue import CONTROLS
from trialflow.specs.bodies.catalogue import components
from trialflow.specs.bodies.design import ComponentConfig
from trialflow.specs.catalogue import DEFAULT_REGISTRY as REGISTRY
from trialflow.specs.catalogue.ablations import SILENCE_UNITS
from trialflow.specs.catalogue.cells import ALL, CELLS
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.cognitive.simulated import CognitiveOptions
from trialflow.specs.files.conditions import CompositionKeys
from trialflow.specs.files.embodiment import BodyOptions
from trialflow.specs.forms import NOTHING, Schema
from trialflow.specs.maze.protocols import Protocol
from trialflow.specs.maze.simulated import MazeOptions, ModelStint
from trialflow.specs.parts import NodeSpec, Part
from trialflow.study.presets import NO_PRESET
from trialflow.study.reference.descriptions import descriptions, first_lines

_NO_TABLE: Schema = {"type": ["string", "number", "null"]}


def _suggest(key: str, summaries: Mapping[str, str], listed: bool = False) -> Schema:
    names = {"enum": [*summaries], "enumDescriptions": [*summaries.values()]}
    one = {"anyOf": [names, {"type": ["string", "number", "null", "array", "object"]}]}
    return {"properties": {key: one | ({"items": one} if listed else {})}}


def _summaries(entries: Iterable[Any]) -> dict[str, str]:
    return {entry.key: entry.summary for entry in entries}


def _named_ablations() -> dict[str, str]:
    """Those that a name alone asks for."""
    names = (name for name in REGISTRY.ablations() if name != SILENCE_UNITS)
    return _summaries(map(REGISTRY.ablation_spec, names))


def _is(key: str, *names: str) -> Schema:
    return {"properties": {key: {"enum": [*names]}}, "required": [key]}


def _then(condition: Schema, key: str, schema: Schema) -> Schema:
    return {"if": condition, "then": {"properties": {key: schema}}}


@dataclass(frozen=True)
class BuiltInNames:
    """Makes the schema's rules that suggest built-in names and check their options."""

    refer: Callable[[type], Schema]
    """Gives a reference to the schema of a spec."""
    cognitive: Schema
    """A reference to what `cognitive_task` gives."""

    def rules(self, cls: type) -> Iterator[Schema]:
        """What the schema of a spec has to satisfy beside its own keys.

        An operation's spec says in its `suggests` which built-in names it takes.
        """
        makers: dict[type, Callable[[], Iterable[Schema]]] = {
            CompositionKeys: self._composition,
            CognitiveOptions: lambda: [self.cognitive],
            ComponentConfig: self._components,
            Protocol: lambda: [_suggest("control", first_lines(CONTROLS))],
        }
        for owner in (MazeOptions, ModelStint):
            makers[owner] = lambda: [{"properties": {"protocol": self._keys(Protocol, _NO_TABLE)}}]
        for base in filter(makers.__contains__, cls.__mro__):
            yield from makers[base]()
        suggestions: dict[str | None, Callable[[], Iterable[Schema]]] = {
            "ablations": self._ablations,
            "one ablation": lambda: [_suggest("ablation", _named_ablations())],
            "analyses": self._analyses,
            "cells": self._cells,
            "choice models": self._choice_models,
            "cognitive tasks": lambda: [self.cognitive],
            "strategies": self._strategies,
            None: tuple,
        }
        yield from suggestions[getattr(cls, "suggests", None)]()

    def _keys(self, cls: type, otherwise: Schema = NOTHING) -> Schema:
        return {"anyOf": [self.refer(cls), otherwise]}

    def _options(self, table: str, namings: Iterable[tuple[str, str, Part]]) -> Iterator[Schema]:
        """Each naming is a key, a value of it, and the part whose options `table` then holds."""
        names: dict[type, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for key, name, part in namings:
            names[part.options][key].append(name)
        for options, by_key in names.items():
            condition = {"anyOf": [_is(key, *values) for key, values in by_key.items()]}
            yield _then(condition, table, self._keys(options))

    def _composition(self) -> Iterator[Schema]:
        node, task = REGISTRY.node_spec, REGISTRY.task_spec
        nodes = dict(sorted(REGISTRY.built_in(NodeSpec).items()))
        tasks = {name: task(name) for name in REGISTRY.tasks()}
        cells = {name: task(cell.task) for name, cell in CELLS.items()}
        presets = [*map(REGISTRY.composition_spec, REGISTRY.compositions())]
        yield _suggest("node", _summaries(nodes.values()))
        yield _suggest("task", {name: entry.summary for name, entry in (tasks | cells).items()})
        published = {p.id: f"{p.node} on {p.task}" for p in presets}
        yield _suggest("preset", published | {NO_PRESET: "The node's own defaults"})
        yield _suggest("body", REGISTRY.bodies)
        yield {"properties": {"body_options": self._keys(BodyOptions)}}
        yield from self._options(
            "parameters",
            [("node", *pair) for pair in nodes.items()]
            + [("preset", preset.id, node(preset.node)) for preset in presets],
        )
        yield from self._options(
            "task_options",
            [("task", *pair) for pair in (tasks | cells).items()]
            + [("preset", preset.id, task(preset.task)) for preset in presets],
        )

    def _analyses(self) -> Iterator[Schema]:
        analyses = [*map(REGISTRY.analysis_spec, REGISTRY.analyses())]
        yield _suggest("analyses", _summaries(analyses), listed=True)
        tables = {a.key: self._keys(a.options) | {"description": a.summary} for a in analyses}
        yield {"properties": {"options": {"properties": tables}}}

    def _ablations(self) -> Iterator[Schema]:
        yield _suggest("ablations", _named_ablations(), listed=True)

    def _cells(self) -> Iterator[Schema]:
        probes = {name: REGISTRY.task_spec(cell.task) for name, cell in CELLS.items()}
        cells = {name: probe.summary for name, probe in probes.items()}
        names = {ALL: "Every cell"} | _summaries(probes.values()) | cells
        yield _suggest("cells", names, listed=True)

    def _choice_models(self) -> Iterator[Schema]:
        """Their options are described but not checked, since each may be a list of values."""
        models = REGISTRY.built_in(ChoiceModelSpec)
        yield _suggest("models", _summaries(models.values()), listed=True)
        tables = {}
        for key, model in models.items():
            options = {
                name: {"description": text} for name, text in descriptions(model.options).items()
            }
            tables[key] = {"description": model.summary, "properties": options}
        yield {"properties": {"models": {"items": {"properties": tables}}}}

    def _strategies(self) -> Iterator[Schema]:
        strategies = [*map(REGISTRY.search_strategy, REGISTRY.search_strategies())]
        yield _suggest("strategy", _summaries(strategies))
        yield from self._options("options", [("strategy", s.key, s) for s in strategies])

    def _components(self) -> Iterator[Schema]:
        families = dict.fromkeys(info.family for info in components())
        yield {"properties": {"family": {"enum": [*families]}}}
        for family in families:
            kinds = components(family)
            names = _suggest("kind", {info.kind: info.summary for info in kinds})
            options = self._options("parameters", [("kind", info.kind, info) for info in kinds])
            yield {"if": _is("family", family), "then": {"allOf": [names, *options]}}


def cognitive_task(library: Mapping[str, Any]) -> Schema:
    """The rules for any table with a cognitive `task` and its `options`."""
    rules = [_suggest("task", first_lines(library), listed=True)]
    for name, task in library.items():
        defaults = {option: getattr(task, option) for option in task.option_checks}
        keys: Schema = {
            option: {"description": f"By default {'none' if usual is None else usual}."}
            for option, usual in defaults.items()
        }
        keys["output_mode"] = {"description": "Labels or vectors.", "enum": [*task.output_modes]}
        keys["num_classes"] = {"description": "How many classes the labels have."}
        options = {"properties": keys, "additionalProperties": False}
        rules.append(_then(_is("task", name), "options", options))
    return {"allOf": rules}

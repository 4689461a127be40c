"""The registry: every node, task, analysis, ablation, search strategy and preset, by name."""

from typing import Any, TypeVar

from trialflow.sequence import SequenceControl
from trialflow.specs.composition import CompositionSpec
from trialflow.specs.faults import invalid, unknown
from trialflow.specs.parts import (
    AblationSpec,
    AnalysisSpec,
    NodeSpec,
    SearchStrategySpec,
    TaskEntry,
)

Entry = NodeSpec | TaskEntry | AnalysisSpec | AblationSpec | SearchStrategySpec | CompositionSpec
T = TypeVar("T")


def _find(entries: dict[str, T], kind: str, key: str) -> T:
    if key not in entries:
        raise invalid(unknown(kind, key, entries))
    return entries[key]


class Registry:
    """Looks parts up by key. An unknown key raises `InvalidInput` naming the nearest one."""

    def __init__(self, *entries: Entry) -> None:
        self._nodes: dict[str, NodeSpec] = {}
        self._tasks: dict[str, TaskEntry] = {}
        self._analyses: dict[str, AnalysisSpec] = {}
        self._ablations: dict[str, AblationSpec] = {}
        self._strategies: dict[str, SearchStrategySpec] = {}
        self._compositions: dict[str, CompositionSpec] = {}
        self.from_plugin: dict[str, Any] = {}
        """The cognitive tasks and maze controls that the running plugin has registered."""
        self.held_parts: list[NodeSpec] | None = None
        """While a plugin runs, the nodes that it registers wait here."""
        self.bodies = {
            "direct": "Receptors and effectors are wired straight to the task.",
            "embodiment": "Components, from a file or written out in `body_options`.",
        }
        for entry in entries:
            self.register(entry)
        self.built_in = frozenset(self._nodes)
        """The names of the nodes that it was made with."""

    def register(self, entry: T) -> T:
        """Add a part, preset, cognitive task or control, and return it. A taken key is refused."""
        match entry:
            case NodeSpec() if self.held_parts is not None:
                self.held_parts.append(entry)
            case NodeSpec():
                self._add(self._nodes, entry, entry.key, *entry.aliases)
            case TaskEntry():
                self._add(self._tasks, entry, entry.key)
            case AnalysisSpec():
                self._add(self._analyses, entry, entry.key)
            case AblationSpec():
                self._add(self._ablations, entry, entry.key)
            case SearchStrategySpec():
                self._add(self._strategies, entry, entry.key)
            case CompositionSpec():
                self._add(self._compositions, entry, entry.id)
            case type() if issubclass(entry, SequenceControl):
                self._add(self.from_plugin, entry, entry.__name__)
            case _ if hasattr(entry, "batch_sample"):  # importing `cogtask` would bring in JAX
                name = entry.__name__ if isinstance(entry, type) else entry.name  # type: ignore[attr-defined]
                self._add(self.from_plugin, entry, name)
            case _:
                raise TypeError(f"cannot register a {type(entry).__name__}")
        return entry

    def adopt(self, node: NodeSpec) -> None:
        """Register a plugin's node, in place of any earlier version of it."""
        for key in {node.key, *node.aliases} - self.built_in:
            self._nodes.pop(key, None)
        self.register(node)

    @staticmethod
    def _add(entries: dict[str, Any], entry: object, *keys: str) -> None:
        if taken := entries.keys() & set(keys):
            raise invalid(f"{min(taken)!r} is registered already; choose another key")
        entries.update(dict.fromkeys(keys, entry))

    @property
    def default_node(self) -> str:
        """The node that `simulate` uses when none is named: the first registered."""
        return next(iter(self._nodes))

    def nodes(self) -> list[str]:
        return sorted({node.key for node in self._nodes.values()})

    def tasks(self, tag: str | None = None) -> list[str]:
        return sorted(key for key, task in self._tasks.items() if tag in (None, *task.tags))

    def analyses(self, task: str | None = None) -> list[str]:
        """All analyses, or those that apply to one task."""
        if task is None:
            return sorted(self._analyses)
        self.task_spec(task)
        return sorted(k for k, a in self._analyses.items() if not a.tasks or task in a.tasks)

    def ablations(self) -> list[str]:
        return sorted(self._ablations)

    def search_strategies(self) -> list[str]:
        return sorted(self._strategies)

    def compositions(self) -> list[str]:
        return sorted(self._compositions)

    def node_spec(self, key: str) -> NodeSpec:
        return _find(self._nodes, "node", key)

    def task_spec(self, key: str) -> TaskEntry:
        return _find(self._tasks, "task", key)

    def analysis_spec(self, key: str) -> AnalysisSpec:
        return _find(self._analyses, "analysis", key)

    def ablation_spec(self, key: str) -> AblationSpec:
        return _find(self._ablations, "ablation", key)

    def search_strategy(self, key: str) -> SearchStrategySpec:
        return _find(self._strategies, "strategy", key)

    def composition_spec(self, key: str) -> CompositionSpec:
        return _find(self._compositions, "preset", key)

    def default_composition(self, node: str, task: str) -> CompositionSpec | None:
        """The first preset registered for this node and task, if there is one."""
        pair = (self.node_spec(node).key, self.task_spec(task).key)
        return next((c for c in self._compositions.values() if (c.node, c.task) == pair), None)

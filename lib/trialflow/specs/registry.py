"""The registry: every node, task, analysis, ablation, search strategy and preset, by name."""

from typing import Any, TypeVar

from trialflow.sequence import SequenceControl
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.cognitive.network_kinds import NETWORK_KINDS, NetworkSpec
from trialflow.specs.composition import CompositionSpec
from trialflow.specs.faults import invalid, unknown
from trialflow.specs.parts import (
    AblationSpec,
    AnalysisSpec,
    NodeSpec,
    SearchStrategySpec,
    TaskEntry,
)
from trialflow.specs.plugins.catching import PLUGIN_CATCHER, Catcher

Entry = (
    NodeSpec
    | TaskEntry
    | AnalysisSpec
    | AblationSpec
    | SearchStrategySpec
    | CompositionSpec
    | NetworkSpec
    | ChoiceModelSpec
)
T = TypeVar("T")


def _find(entries: dict[str, T], kind: str, key: str) -> T:
    if key not in entries:
        raise invalid(unknown(kind, key, entries))
    return entries[key]


def _keys(entry: Entry) -> tuple[str, ...]:
    if isinstance(entry, CompositionSpec):
        return (entry.id,)
    return (entry.key, *entry.aliases) if isinstance(entry, NodeSpec) else (entry.key,)


class Registry:
    """Looks parts up by key. An unknown key raises `InvalidInput` naming the nearest one."""

    def __init__(self, *entries: Entry, catcher: Catcher | None = None) -> None:
        self._nodes: dict[str, NodeSpec] = {}
        self._tasks: dict[str, TaskEntry] = {}
        self._analyses: dict[str, AnalysisSpec] = {}
        self._ablations: dict[str, AblationSpec] = {}
        self._strategies: dict[str, SearchStrategySpec] = {}
        self._compositions: dict[str, CompositionSpec] = {}
        self._choice_models: dict[str, ChoiceModelSpec] = {}
        # Training knows only the registry with which plugins register.
        self._networks = NETWORK_KINDS if catcher is PLUGIN_CATCHER else {}
        self._tables: dict[type, dict[str, Any]] = {
            NodeSpec: self._nodes,
            TaskEntry: self._tasks,
            AnalysisSpec: self._analyses,
            AblationSpec: self._ablations,
            SearchStrategySpec: self._strategies,
            CompositionSpec: self._compositions,
            NetworkSpec: self._networks,
            ChoiceModelSpec: self._choice_models,
        }
        self._catcher = catcher or Catcher()
        self.bodies = {
            "direct": "Receptors and effectors are wired straight to the task.",
            "embodiment": "Components, from a file or written out in `body_options`.",
        }
        for entry in entries:
            self.register(entry)
        self._built_in = {id(entry) for entry in (*entries, *self._networks.values())}

    def register(self, entry: T) -> T:
        """Add a part, preset, cognitive task or control, and return it. A taken key is refused."""
        match entry:
            case _ if isinstance(entry, Entry) and self._catcher.entries is not None:
                self._catcher.entries.append(entry)
            case _ if isinstance(entry, Entry):
                self._add(self._table(entry), entry, *_keys(entry))
            case type() if issubclass(entry, SequenceControl):
                self._add(self._catcher.named, entry, entry.__name__)
            case _ if hasattr(entry, "batch_sample"):  # importing `cogtask` would bring in JAX
                name = entry.__name__ if isinstance(entry, type) else entry.name  # type: ignore[attr-defined]
                self._add(self._catcher.named, entry, name)
            case _:
                raise TypeError(f"cannot register a {type(entry).__name__}")
        return entry

    def adopt(self, entry: Entry) -> None:
        """Register a plugin's entry, in place of any earlier version of it."""
        table = self._table(entry)
        for key in table.keys() & set(_keys(entry)):
            if not self.is_built_in(table[key]):
                del table[key]
        self.register(entry)

    def is_built_in(self, entry: Entry) -> bool:
        """Whether the registry was made with it."""
        return id(entry) in self._built_in

    def built_in(self, kind: type) -> dict[str, Any]:
        """The entries of one kind that it was made with, by key or alias."""
        return {key: each for key, each in self._tables[kind].items() if self.is_built_in(each)}

    def get(self, kind: type, key: str) -> Entry | None:
        """The entry of one kind with this key or alias, or None."""
        return self._tables[kind].get(key)

    def _table(self, entry: Entry) -> dict[str, Any]:
        return next(table for kind, table in self._tables.items() if isinstance(entry, kind))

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
        """The keys of all nodes, sorted."""
        return sorted({node.key for node in self._nodes.values()})

    def tasks(self, tag: str | None = None) -> list[str]:
        """The keys of all tasks, or of those with a tag, sorted."""
        return sorted(key for key, task in self._tasks.items() if tag in (None, *task.tags))

    def analyses(self, task: str | None = None) -> list[str]:
        """The keys of all analyses, or of those that apply to one task, sorted."""
        if task is None:
            return sorted(self._analyses)
        self.task_spec(task)
        return sorted(k for k, a in self._analyses.items() if not a.tasks or task in a.tasks)

    def ablations(self) -> list[str]:
        """The keys of all ablations, sorted."""
        return sorted(self._ablations)

    def search_strategies(self) -> list[str]:
        """The keys of all search strategies, sorted."""
        return sorted(self._strategies)

    def choice_models(self) -> list[str]:
        """The keys of all models of a subject's trials, sorted."""
        return sorted(self._choice_models)

    def compositions(self) -> list[str]:
        """The ids of all presets, sorted."""
        return sorted(self._compositions)

    def node_spec(self, key: str) -> NodeSpec:
        """The node with this key or alias."""
        return _find(self._nodes, "node", key)

    def task_spec(self, key: str) -> TaskEntry:
        """The task with this key."""
        return _find(self._tasks, "task", key)

    def analysis_spec(self, key: str) -> AnalysisSpec:
        """The analysis with this key."""
        return _find(self._analyses, "analysis", key)

    def ablation_spec(self, key: str) -> AblationSpec:
        """The ablation with this key."""
        return _find(self._ablations, "ablation", key)

    def search_strategy(self, key: str) -> SearchStrategySpec:
        """The search strategy with this key."""
        return _find(self._strategies, "strategy", key)

    def choice_model(self, key: str) -> ChoiceModelSpec:
        """The model of a subject's trials with this key."""
        return _find(self._choice_models, "model", key)

    def composition_spec(self, key: str) -> CompositionSpec:
        """The preset with this id."""
        return _find(self._compositions, "preset", key)

    def default_composition(self, node: str, task: str) -> CompositionSpec | None:
        """The first preset registered for this node and task, if there is one."""
        pair = (self.node_spec(node).key, self.task_spec(task).key)
        return next((c for c in self._compositions.values() if (c.node, c.task) == pair), None)

"""The `tasks` and `plugins` of an experiment file, and the `trials` operations that name them."""

from collections.abc import Mapping
from pathlib import Path

from trialflow.specs.cognitive.checks import WrittenTaskCheck
from trialflow.specs.cognitive.trials import (
    Inspect,
    TaskRequest,
    TrialsPlan,
    TrialsSection,
    check_counts,
)
from trialflow.specs.cognitive.written import WrittenTask
from trialflow.specs.faults import InvalidInput, nearest
from trialflow.specs.files.documents import Document


class CognitiveTasks:
    def __init__(
        self, written: Mapping[str, WrittenTask], plugins: list[Path], document: Document
    ) -> None:
        self._written, self._plugins, self._faults = written, plugins, document.faults
        self._names = document.table("tasks").keys()
        self.unused = set(written)
        for name, task in written.items():
            raw = document.table("tasks", name)
            WrittenTaskCheck(task, raw, self._faults, ("tasks", name)).run()
        for position, plugin in enumerate(plugins):
            if plugin.suffix != ".py" or not plugin.is_file():
                message = f"{plugin} is not a Python file; give a path from this file's folder"
                self._faults.add(message, "plugins", position)

    def plan(self, id: str, section: TrialsSection, inspect: Inspect) -> TrialsPlan | None:
        faults, at, name = self._faults, ("operations", id, "trials"), section.task
        self.unused.discard(name)
        if not faults.has(*at, "count"):
            with faults.within(*at) as inner:
                check_counts(section, inner)
        is_written = name in self._names
        if is_written and section.options:
            faults.add(f"{name} is written in this file and takes none; edit it", *at, "options")
        # Trying a task at another time step than was meant would only find false faults.
        if faults.has(*(("tasks", name) if is_written else ["plugins"])) or faults.has(*at, "dt"):
            return None
        plugins = () if is_written else tuple(map(str, self._plugins))
        request = TaskRequest(name, self._written.get(name), plugins, section.options, section.dt)
        try:
            plan = TrialsPlan(id, section, request, inspect(request))
        except InvalidInput as error:
            for fault in error.faults:
                self._report(fault.message, fault.place, name, at)
            return None
        with faults.within(*at) as inner:
            plan.check_size(inner)
        return plan

    def _report(
        self, message: str, place: tuple[str | int, ...], name: str, at: tuple[str, ...]
    ) -> None:
        if place[:1] == ("plugins",):
            self._faults.add(message, *place)
        elif place == ("task",) and name in self._names:
            self._faults.add(message, "tasks", name)
        elif message.startswith("unknown task") and (guess := nearest(name, self._names)):
            self._faults.add(f"unknown task {name!r}; did you mean {guess!r}?", *at, *place)
        else:
            self._faults.add(message, *at, *place)

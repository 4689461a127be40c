"""The `tasks` and `plugins` of an experiment file, and the operations that name them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trialflow.specs.cognitive.checks import WrittenTaskCheck
from trialflow.specs.cognitive.trials import (
    Inspect,
    TaskFacts,
    TaskRequest,
    TrialsPlan,
    TrialsSection,
    check_counts,
)
from trialflow.specs.cognitive.written import WrittenTask
from trialflow.specs.faults import InvalidInput, Place, nearest
from trialflow.specs.files.documents import Document


class CognitiveTasks:
    def __init__(
        self,
        written: Mapping[str, WrittenTask],
        plugins: list[Path],
        document: Document,
        inspect: Inspect,
    ) -> None:
        self._inspect = inspect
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

    def find(
        self, name: str, options: Mapping[str, Any], dt_ms: float | None, at: Place
    ) -> tuple[TaskRequest, TaskFacts] | None:
        """Build and try a task. Faults go to the keys `task`, `options` and `dt` below `at`."""
        faults = self._faults
        self.unused.discard(name)
        is_written = name in self._names
        if is_written and options:
            faults.add(f"{name} is written in this file and takes none; edit it", *at, "options")
        # Trying a task at another time step than was meant would only find false faults.
        if faults.has(*(("tasks", name) if is_written else ["plugins"])) or faults.has(*at, "dt"):
            return None
        plugins = () if is_written else tuple(map(str, self._plugins))
        request = TaskRequest(name, self._written.get(name), plugins, options, dt_ms)
        try:
            return request, self._inspect(request)
        except InvalidInput as error:
            for fault in error.faults:
                self._report(fault.message, fault.place, name, at)
            return None

    def plan(self, id: str, section: TrialsSection) -> TrialsPlan | None:
        faults, at = self._faults, ("operations", id, "trials")
        if not faults.has(*at, "count"):
            with faults.within(*at) as inner:
                check_counts(section, inner)
        if not (found := self.find(section.task, section.options, section.dt, at)):
            return None
        plan = TrialsPlan(id, section, *found)
        with faults.within(*at) as inner:
            plan.check_size(inner)
        return plan

    def _report(self, message: str, place: Place, name: str, at: Place) -> None:
        if place[:1] == ("plugins",):
            self._faults.add(message, *place)
        elif place == ("task",) and name in self._names:
            self._faults.add(message, "tasks", name)
        elif message.startswith("unknown task") and (guess := nearest(name, self._names)):
            self._faults.add(f"unknown task {name!r}; did you mean {guess!r}?", *at, *place)
        else:
            self._faults.add(message, *at, *place)

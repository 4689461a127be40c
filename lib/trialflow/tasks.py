"""Look at a task's contract without running it."""

from trialflow.specs.catalogue.cells import ProbePreset, capacity_probe_presets
from trialflow.specs.resolution import TaskDefinition, definition
from trialflow.specs.resolution import resolve_task as resolve

__all__ = ["ProbePreset", "TaskDefinition", "capacity_probe_presets", "definition", "resolve"]

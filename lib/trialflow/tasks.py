"""Look at a task's contract without running it."""

from trialflow.specs.resolution import TaskDefinition, definition
from trialflow.specs.resolution import resolve_task as resolve

__all__ = ["TaskDefinition", "definition", "resolve"]

"""The built-in parts."""

from trialflow.specs.catalogue.analyses import ANALYSES
from trialflow.specs.catalogue.nodes import NODES, PRESETS
from trialflow.specs.catalogue.tasks import TASKS
from trialflow.specs.registry import Registry

DEFAULT_REGISTRY = Registry(*NODES, *TASKS, *ANALYSES, *PRESETS)

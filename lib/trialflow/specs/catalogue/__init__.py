"""The built-in parts."""

from trialflow.specs.catalogue.ablations import ABLATIONS
from trialflow.specs.catalogue.analyses import ANALYSES
from trialflow.specs.catalogue.behaviour import AGENTS, BEHAVIOURAL_TASKS
from trialflow.specs.catalogue.choice_models import CHOICE_MODELS
from trialflow.specs.catalogue.controllers import CONTROLLERS
from trialflow.specs.catalogue.networks import NETWORKS
from trialflow.specs.catalogue.nodes import NODES, PRESETS
from trialflow.specs.catalogue.populations import POPULATION_TASKS
from trialflow.specs.catalogue.probes import PROBES
from trialflow.specs.catalogue.strategies import STRATEGIES
from trialflow.specs.catalogue.tasks import TASKS
from trialflow.specs.catalogue.trained import TRAINED_NETWORK
from trialflow.specs.plugins.catching import PLUGIN_CATCHER
from trialflow.specs.registry import Registry

DEFAULT_REGISTRY = Registry(
    *NODES,
    *NETWORKS,
    TRAINED_NETWORK,
    *CONTROLLERS,
    *AGENTS,
    *TASKS,
    *PROBES,
    *BEHAVIOURAL_TASKS,
    *POPULATION_TASKS,
    *ANALYSES,
    *ABLATIONS,
    *STRATEGIES,
    *PRESETS,
    *CHOICE_MODELS,
    catcher=PLUGIN_CATCHER,
)

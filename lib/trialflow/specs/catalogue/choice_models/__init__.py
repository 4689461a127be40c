"""The built-in models of a subject's choices, from the simplest on."""

from trialflow.specs.catalogue.choice_models.changing import DRIFTING, GLM_HMM
from trialflow.specs.catalogue.choice_models.history import HISTORY
from trialflow.specs.catalogue.choice_models.learners import (
    MODEL_BASED,
    Q_LEARNING,
    TINY_RNN,
    WIN_STAY,
)
from trialflow.specs.catalogue.choice_models.stimulus import DIFFUSION, PSYCHOMETRIC

CHOICE_MODELS = (
    PSYCHOMETRIC,
    HISTORY,
    WIN_STAY,
    Q_LEARNING,
    MODEL_BASED,
    GLM_HMM,
    DRIFTING,
    DIFFUSION,
    TINY_RNN,
)

"""The built-in models of a subject's choices, from the simplest on."""

from typing import Annotated

from pydantic import Field

from trialflow.specs.catalogue.latent_choice_models import DRIFTING, GLM_HMM
from trialflow.specs.catalogue.learner_models import MODEL_BASED, Q_LEARNING, TINY_RNN, WIN_STAY
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.schema import spec
from trialflow.specs.values import Integer

Lags = Annotated[Integer, Field(ge=0, le=50)]


@spec
class HistoryOptions:
    """The options of `history`."""

    lags: Lags = 1
    """How many earlier trials it looks at."""


HISTORY = ChoiceModelSpec(
    key="history",
    summary="Logistic regression on the stimuli and the trials before",
    implementation="trialflow.analysis.choices.history:History",
    options=HistoryOptions,
    needs=("two_options",),
    is_quick=True,
    seconds=lambda options, trials: 1e-5 * trials * (1 + options.lags),
)

CHOICE_MODELS = (HISTORY, WIN_STAY, Q_LEARNING, MODEL_BASED, GLM_HMM, DRIFTING, TINY_RNN)

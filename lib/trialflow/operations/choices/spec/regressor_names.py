"""Check the `regressors` that narrow a model against the operation's stimuli."""

from trialflow.operations.choices.spec.models import checked_models
from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.specs.catalogue.choice_models.changing import DRIFTING
from trialflow.specs.faults import Faults, unknown

_HISTORY = ("previous_choice", "win_stay")


def check_regressors(section: ChoicesSection, faults: Faults) -> None:
    """Add a fault for each that is neither a `stimulus`, nor history within `lags`, nor `bias`."""
    for position, entry in enumerate(section.models or ()):
        if DRIFTING.key not in entry or faults.has("models", position):
            continue
        for model in checked_models([{DRIFTING.key: entry[DRIFTING.key]}], Faults()):
            options = model.parsed_options
            endings = [f"_{lag}" if lag > 1 else "" for lag in range(1, options.lags + 1)]
            history = [name + ending for ending in endings for name in _HISTORY]
            known = [*section.stimulus, *history, "bias"]
            for name in (name for name in options.regressors if name not in known):
                remedy = "raise `lags`" if name.startswith(_HISTORY) else "list it in `stimulus`"
                message = f"{unknown('regressor', name, known)}; for another, {remedy}"
                faults.add(message, "models", position, DRIFTING.key, "regressors")

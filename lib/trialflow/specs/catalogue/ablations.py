"""The ablations. Each node and task says which of them it takes, and what they do to it."""

from trialflow.specs.parts import AblationSpec

ABLATIONS = (
    AblationSpec("freeze_plasticity", "Nothing adapts, from the first tick of the warm-up"),
    AblationSpec("freeze_weights", "Weights are fixed, while targets or thresholds still adapt"),
    AblationSpec("clamp_target", "Targets are fixed, while weights still adapt"),
    AblationSpec("zero_recurrent", "No recurrent links; in a compartmental cell, none in the soma"),
    AblationSpec("no_soma_back", "The soma does not feed back to the dendrites"),
    AblationSpec("no_hillock_back", "Spikes do not feed back to the soma"),
    AblationSpec("reset_dendrites", "Dendrites are cleared at the end of each frame"),
    AblationSpec("disable_vision", "Agents do not see each other"),
)

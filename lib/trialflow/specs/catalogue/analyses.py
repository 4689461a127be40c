"""The built-in analyses."""

from typing import Any

from trialflow.specs.catalogue.analysis_options import (
    LEVEL_CODE,
    POINTS,
    AvalancheOptions,
    BranchingOptions,
    ConditionedOptions,
    DecoderOptions,
    LevelledBranchingWindows,
    LevelOptions,
    RadiusOptions,
    SusceptibilityOptions,
    SusceptibilityWindows,
    TemporalNullOptions,
    TransferOptions,
)
from trialflow.specs.catalogue.collective_analyses import COLLECTIVE_ANALYSES
from trialflow.specs.catalogue.probes import BINARY_PROBES
from trialflow.specs.parts import AnalysisSpec
from trialflow.specs.schema import field_names

DECODER = "probe_decodability"


def _behaviour(key: str, task: str, label: str, method: str, *channels: str) -> AnalysisSpec:
    return AnalysisSpec(
        key=key,
        summary=label[0].upper() + label[1:],
        implementation=f"trialflow.analysis.behaviour:{key}",
        channels=channels,
        tasks=(task,),
        headline={"mean": label},
        method=method,
    )


def _activity(*, helpers: tuple[str, ...] = (), **keys: Any) -> AnalysisSpec:
    keys.setdefault("options", LevelOptions)
    return AnalysisSpec(helpers=(*helpers, *LEVEL_CODE), optional_channels=("alive",), **keys)


def _windowed(key: str, summary: str, options: type, **keys: Any) -> AnalysisSpec:
    named = tuple(name for name in ("drive", "condition") if name in field_names(options))
    return _activity(
        key=key,
        summary=summary,
        implementation=f"trialflow.analysis.windows:{key}",
        helpers=("trialflow.analysis.activity", "trialflow.analysis.nulls"),
        options=options,
        channels=("rate",) if named else ("spikes",),
        series_options=named,
        needs_every_tick=bool(named),
        samples_wanted=lambda options: options.window * (1 + 3 * ("condition" in named)),
        **keys,
    )


ANALYSES = (
    _activity(
        key="branching_ratio",
        summary="Branching ratio from one tick to the next",
        implementation="trialflow.analysis.activity:branching_ratio",
        channels=("rate",),
        needs_every_tick=True,
        headline={"sigma_ols": "lag-1 branching ratio"},
        method=r"""
`sigma` is $\sum A(t) A(t+1) / \sum A(t)^2$ for the mean activity $A$, which is near 1 for any
steady rate. `sigma_ols` is the slope with an intercept, which is too low if only part of a network
is seen.
""",
    ),
    _activity(
        key="branching_ratio_mr",
        summary="Branching ratio by multistep regression",
        implementation="trialflow.analysis.activity:branching_ratio_mr",
        options=BranchingOptions,
        channels=("rate",),
        needs_every_tick=True,
        samples_wanted=lambda options: options.transient + 5 * options.kmax,
        headline={"m_mr": "branching ratio"},
        method=r"""
With $r_k$ the slope of mean activity $A(t+k)$ on $A(t)$, the branching ratio is the $m$ of the fit
$\ln r_k = k \ln m + b$ over the positive $r_k$. It assumes that $r_k$ decays geometrically; `r2`
says how well it does. Slow input also raises $m$, so a value near 1 does not show criticality.
""",
    ),
    AnalysisSpec(
        key="node_target_error",
        summary="Distance of each node's activation from its homeostatic target",
        implementation="trialflow.analysis.network:node_target_error",
        helpers=LEVEL_CODE,
        channels=("acts", "targets"),
        optional_channels=("alive",),
        headline={"per_node_error_mean": "distance from target"},
        method=r"The mean of $|a_j - T_j|$ over nodes and scored ticks.",
    ),
    AnalysisSpec(
        key="spectral_radius",
        summary="Largest eigenvalue modulus of the recurrent weights",
        implementation="trialflow.analysis.network:spectral_radius",
        helpers=LEVEL_CODE,
        options=RadiusOptions,
        max_nodes=5_000,
        channels=("weights",),
        headline={"rho": "spectral radius"},
        method=r"The largest eigenvalue modulus of $W$ at the end of the trial.",
    ),
    _activity(
        key="fano_factor",
        summary="Variance over mean of the network's spike count",
        implementation="trialflow.analysis.activity:fano_factor",
        channels=("spikes",),
        headline={"fano_factor": "Fano factor"},
        method=r"""
$\operatorname{var} C / \operatorname{mean} C$ for the network's spike count $C$ in one-tick bins.
Nodes that fire independently with probability $q$ give $1 - q$.
""",
    ),
    _activity(
        key="participation_ratio",
        summary="Effective dimension of node activity",
        implementation="trialflow.analysis.activity:participation_ratio",
        channels=("spikes",),
        headline={"participation_ratio": "participation ratio"},
        method=r"""
$(\operatorname{tr} \Sigma)^2 / \operatorname{tr}(\Sigma^2)$ for the covariance $\Sigma$ of node
activity: 1 when all nodes move together, and near their number when they are independent.
""",
    ),
    _windowed(
        "branching_ratio_mr_windowed",
        "Multistep branching ratio in each window",
        LevelledBranchingWindows,
        headline={"mean": "windowed branching ratio"},
        method="The multistep regression in each window. Short windows bias it downward.",
    ),
    _windowed(
        "branching_ratio_mr_conditioned",
        "Multistep branching ratio with the stimulus in view, and without",
        ConditionedOptions,
        headline={"m_diff": "branching ratio, in − out"},
        method="The mean ratio of the windows in which a condition holds, less that of the rest.",
    ),
    _windowed(
        "temporal_null",
        "A measure against rotations of its condition in time",
        TemporalNullOptions,
        headline={"real": "real measure", "null_mean": "rotated measure"},
        method="""
The measure is taken again with the condition's series rotated by a uniform number of ticks. The
p-value is (1 + the rotations at least as extreme) / (1 + all that have a value).
""",
    ),
    _activity(
        key="susceptibility",
        summary="Fluctuation of the mean activity",
        implementation="trialflow.analysis.activity:susceptibility",
        options=SusceptibilityOptions,
        channels=("spikes",),
        headline={"susceptibility": "susceptibility"},
        method=r"""
$N \operatorname{var} A$. Nodes that fire independently at $q$ give $q(1 - q)$. At the level of
agents, $A$ is their polarisation.
""",
    ),
    _windowed(
        "susceptibility_windowed",
        "Susceptibility in each window",
        SusceptibilityWindows,
        headline={"mean": "windowed susceptibility"},
        method=r"$N \operatorname{var} A$ within each window, which leaves out slow drift.",
    ),
    _activity(
        key="avalanches",
        summary="Exponents of the sizes and durations of bursts",
        implementation="trialflow.analysis.avalanches:avalanches",
        helpers=("trialflow.analysis.activity",),
        options=AvalancheOptions,
        channels=("spikes",),
        needs_every_tick=True,
        samples_wanted=lambda options: 1_000,
        headline={"tau": "size exponent", "tau_vs_lognormal": "power law over lognormal"},
        method="""
An avalanche is a run of ticks with more spikes than a threshold. `tau` and `alpha` are the
exponents of discrete power laws, fitted to 50 or more sizes and durations from the lower bound that
fits best. Any data give an exponent: `_vs_lognormal` is the normalised likelihood ratio, which is
negative where a lognormal fits better. `_naive` is the continuous formula from the smallest value,
which is biased.
""",
    ),
    _activity(
        key="node_transfer_entropy",
        summary="Transfer entropy between pairs of nodes",
        implementation="trialflow.analysis.information:node_transfer_entropy",
        options=TransferOptions,
        channels=("spikes",),
        needs_every_tick=True,
        samples_wanted=lambda options: 200,
        headline={"corrected_te": "transfer entropy (bits)"},
        method=r"""
$I(Y_{t+\mathrm{lag}};\, X_t \mid Y_t)$ from counts, averaged over pairs and both directions.
`corrected_te` subtracts its mean with the sources rotated in time. Common input raises it too, so
it shows no link.
""",
    ),
    _behaviour(
        "heading_error",
        "tracking",
        "heading error (rad)",
        "The absolute angle between the heading and the stimulus.",
        "heading",
        "stimulus",
    ),
    _behaviour(
        "object_in_view",
        "tracking",
        "share of ticks with the stimulus in view",
        "1 after a tick if the largest receptor is 0.5 or more.",
        "object_in_view",
    ),
    _behaviour(
        "ball_paddle_distance",
        "pong",
        "distance from paddle to ball",
        "The absolute difference of their heights.",
        "ball_y",
        "paddle_y",
    ),
    _behaviour(
        "wall_distance", "wall", "distance to the nearest wall", "From the disc's centre.", "x", "y"
    ),
    AnalysisSpec(
        key=DECODER,
        summary="Accuracy of a linear decoder of a trial's label",
        implementation="trialflow.analysis.decoding:probe_features",
        combination="trialflow.analysis.decoding:probe_decodability",
        helpers=("trialflow.analysis.statistics",),
        options=DecoderOptions,
        channels=("spikes", "go", "cue_end", "label", "choice"),
        optional_channels=("target",),
        tasks=(*BINARY_PROBES, "cogtask"),
        needs_every_tick=True,
        headline={f"{point}__accuracy": f"decoded at {point}" for point in POINTS},
        method="""
For each wiring, a ridge regression of the label on the nodes' standardised activity is fitted to
some trials, given its penalty by others, and scored on the rest. The null repeats all of that with
the labels of the first two parts shuffled. Where a probe has only a few distinct trials, any
activity that tells them apart decodes perfectly.
""",
    ),
    *COLLECTIVE_ANALYSES,
)

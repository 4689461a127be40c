"""The built-in analyses and their options."""

from typing import Annotated

from pydantic import Field

from trialflow.specs.parts import AnalysisSpec
from trialflow.specs.schema import spec
from trialflow.specs.values import Count, Integer


@spec
class BranchingOptions:
    kmax: Annotated[Count, Field(ge=2, le=10_000)] = 20
    """The longest lag, in ticks."""
    transient: Annotated[Integer, Field(ge=0)] = 0
    """Scored ticks to leave out at the start."""


ANALYSES = (
    AnalysisSpec(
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
        channels=("acts", "targets"),
        headline={"per_node_error_mean": "distance from target"},
        method=r"The mean of $|a_j - T_j|$ over nodes and scored ticks.",
    ),
    AnalysisSpec(
        key="spectral_radius",
        summary="Largest eigenvalue modulus of the recurrent weights",
        implementation="trialflow.analysis.network:spectral_radius",
        max_nodes=5_000,
        channels=("weights",),
        headline={"rho": "spectral radius"},
        method=r"The largest eigenvalue modulus of $W$ at the end of the trial.",
    ),
    AnalysisSpec(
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
    AnalysisSpec(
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
)

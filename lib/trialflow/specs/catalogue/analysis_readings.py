"""What each built-in analysis must show to be reported, and what it is tested against."""

from trialflow.specs.catalogue.analysis_options import POINTS
from trialflow.specs.readings import Comparison, Reading, Requirement

_SERIES = ("mean", "std", "minimum", "maximum")
_REGIMES = ("is_static", "is_polarized", "is_milling", "is_swarming")
_SHIFTED = "its value with the {} shifted in time"


def _branching(name: str, *statistics: str) -> Reading:
    tests = {
        "correlated": "Activity was significantly correlated from tick to tick",
        "decaying": "The correlation of activity fell off steadily, with no rhythm,",
        "spreading": "Agents' turns were significantly followed by those of other agents",
    }
    return Reading(tuple(Requirement(flag, statistics, name, test) for flag, test in tests.items()))


def _exponent(key: str, what: str) -> Requirement:
    suffixes = "", "_xmin", "_n_tail", "_vs_lognormal", "_vs_lognormal_p", "_naive"
    return Requirement(
        f"{key}_power_law",
        (*(key + suffix for suffix in suffixes), "gamma_fit", "gamma_pred"),
        f"exponent of avalanche {what}",
        f"There were 50 or more avalanches, and their {what} followed a power law,",
    )


def _side(side: str, where: str) -> Requirement:
    return Requirement(
        f"fitted_{side}",
        (f"m_{side}", "m_diff"),
        f"branching ratio {where} the condition",
        f"There were windows {where} it, with a significant correlation that fell off steadily,",
    )


def _length(name: str, *statistics: str) -> Reading:
    test = "The velocities of neighbours were significantly correlated"
    return Reading((Requirement("correlated", statistics, name, test),))


def _independent(statistic: str, label: str) -> Reading:
    against = "that of independent nodes at the same rates"
    return Reading(comparisons=(Comparison(statistic, "independent", label, against),))


def _transfer(label: str) -> Reading:
    comparison = Comparison("mean_pairwise_te", "surrogate_te", label, _SHIFTED.format("sources"))
    return Reading(comparisons=(comparison,))


READINGS = {
    "branching_ratio": Reading(unreported=("sigma",)),
    "branching_ratio_mr": _branching("branching ratio", "m_mr", "r2"),
    "branching_ratio_mr_windowed": _branching("windowed branching ratio", "m_pooled", *_SERIES),
    "branching_ratio_mr_conditioned": Reading(
        (_side("in", "inside"), _side("out", "outside")),
        (
            Comparison(
                "m_in",
                "m_out",
                "the branching ratio inside the condition",
                "that outside it",
                two_sided=True,
            ),
        ),
    ),
    "temporal_null": Reading(
        (
            Requirement(
                "measured",
                ("real", "null_mean", "null_std", "ratio", "pvalue"),
                "result of the temporal null",
                "Its measure had a value, both as recorded and with the condition shifted,",
            ),
        ),
        (
            Comparison(
                "real",
                "null_mean",
                "the temporal null's measure",
                _SHIFTED.format("condition"),
                "pvalue",
            ),
        ),
        unreported=("ratio",),
    ),
    "avalanches": Reading(
        (_exponent("tau", "sizes"), _exponent("alpha", "durations")),
        unreported=("tau_naive", "alpha_naive", "tau_vs_lognormal_p", "alpha_vs_lognormal_p"),
    ),
    "fano_factor": _independent("fano_factor", "the Fano factor"),
    "susceptibility": _independent("susceptibility", "susceptibility"),
    "node_transfer_entropy": _transfer("transfer entropy between nodes"),
    "probe_decodability": Reading(
        comparisons=tuple(
            Comparison(
                f"{point}__accuracy",
                f"{point}__permutation_accuracy",
                f"the decoder's accuracy at {point}",
                "its accuracy with shuffled labels",
                f"{point}__p_value",
            )
            for point in POINTS
        ),
        shares=tuple(f"{p}__{kind}accuracy" for p in POINTS for kind in ("", "native_")),
        cases=lambda options, n_agents: options.evaluation_trials,
    ),
    "swarm_regime": Reading(
        comparisons=tuple(
            Comparison(name, f"random_{name}", label, "that of agents with unrelated headings")
            for name, label in (("polarization", "polarisation"), ("milling", "milling"))
        ),
        shares=_REGIMES,
    ),
    "correlation_length": _length("correlation length", "correlation_length", "crossed"),
    "correlation_length_windowed": _length("windowed correlation length", *_SERIES),
    "contact_graph_clusters": Reading(
        comparisons=(
            Comparison(
                "largest_fraction",
                "scattered_largest_fraction",
                "the share of agents in the largest cluster",
                "that of agents scattered at random",
            ),
        )
    ),
    "agent_transfer_entropy": _transfer("transfer entropy between agents"),
    "lookout_follower_te": Reading(
        comparisons=(
            Comparison(
                "corrected_te", None, "corrected transfer entropy from lookouts to followers", "0"
            ),
        )
    ),
    "own_colour_decodability": Reading(
        comparisons=(
            Comparison(
                "accuracy",
                "null_mean",
                "the accuracy of decoding colours",
                "that with shuffled colours",
                "pvalue",
            ),
        ),
        shares=("accuracy",),
        cases=lambda options, n_agents: n_agents,
    ),
    "crossshift_null": Reading(
        comparisons=(
            Comparison(
                "real",
                "null_mean",
                "the cross-shift null's measure",
                _SHIFTED.format("agents"),
                "pvalue",
            ),
        ),
        unreported=("ratio",),
    ),
}

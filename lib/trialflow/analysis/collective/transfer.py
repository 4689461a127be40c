"""Transfer entropy between the directions in which agents turn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialflow.analysis.collective.population import cohort, turns
from trialflow.analysis.information import (
    both_ways,
    is_too_short,
    pairwise_transfer,
    surrogate_shifts,
)
from trialflow.specs.catalogue.collective_options import AgentTransferOptions, LookoutOptions


def _left_turns(channels: Mapping[str, Any]) -> NDArray[Any]:
    """[agents, ticks]."""
    return np.ascontiguousarray(turns(channels).T > 0, np.uint8)


def agent_transfer_entropy(
    channels: Mapping[str, Any], options: AgentTransferOptions
) -> dict[str, float]:
    return pairwise_transfer(_left_turns(cohort(channels)), options)


def lookout_follower_te(channels: Mapping[str, Any], options: LookoutOptions) -> dict[str, float]:
    """The two directions have biases of their own, so each is corrected before they are netted."""
    bits, generator = _left_turns(channels), np.random.default_rng(options.seed)
    (n_agents, ticks), n_lookouts = bits.shape, channels["task"].n_lookouts
    total = n_lookouts * (n_agents - n_lookouts)
    places = generator.choice(total, min(total, options.max_pairs), replace=False)
    followers, lookouts = np.divmod(places, n_lookouts)

    def means(shift: int) -> Any:
        return both_ways(bits, lookouts, n_lookouts + followers, options, shift).mean(axis=1)

    real = bias = np.full(2, np.nan)
    if not is_too_short(ticks, options):
        real = means(0)
        if shifts := surrogate_shifts(ticks, options, generator):
            bias = np.mean([means(shift) for shift in shifts], axis=0)
    forward, backward = real - bias
    return {
        "lookout_to_follower": real[0],
        "follower_to_lookout": real[1],
        "net_te": real[0] - real[1],
        "corrected_te": forward,
        "corrected_net_te": forward - backward,
        "n_pairs": len(places),
    }

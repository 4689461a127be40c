import numpy as np
import pytest
from scipy.sparse import coo_array

from trialflow.analysis import activity, branching, network
from trialflow.analysis.outputs import as_statistics
from trialflow.specs.catalogue.analysis_options import BranchingOptions, LevelOptions, RadiusOptions

POOLED = LevelOptions()


def test_the_branching_ratio_is_recovered_from_a_tenth_of_the_spikes():
    generator = np.random.default_rng(0)
    counts = [100]
    for _ in range(50_000):
        counts.append(generator.poisson(0.9 * counts[-1] + 10))
    seen = generator.binomial(counts, 0.1)
    assert np.corrcoef(seen[:-1], seen[1:])[0, 1] < 0.4
    result = branching.branching_ratio_mr({"rate": seen}, BranchingOptions())
    assert result["m_mr"] == pytest.approx(0.9, abs=0.02)
    assert result["r2"] > 0.9


@pytest.mark.parametrize("rate", [[0.3] * 50, [0.1, 0.2], []])
def test_a_constant_or_short_series_has_no_branching_ratio(rate):
    assert np.isnan(branching.branching_ratio_mr({"rate": rate}, BranchingOptions())["m_mr"])


def test_independent_synchronous_and_silent_nodes():
    independent = np.random.default_rng(0).random((20_000, 20)) < 0.3
    cases = [
        (independent, 0.7, 20),
        (independent[:, [0] * 20], 14, 1),
        (0 * independent, np.nan, 0),
    ]
    for spikes, fano, dimensions in cases:
        channels = {"spikes": spikes}
        found = activity.fano_factor(channels, POOLED) | activity.participation_ratio(
            channels, POOLED
        )
        values = [found[name] for name in ("fano_factor", "participation_ratio", "corrected")]
        assert values == pytest.approx([fano, dimensions, dimensions], rel=0.04, nan_ok=True)
        assert found["independent"] == pytest.approx(0.7 + 0 * fano, rel=0.04, nan_ok=True)


def test_a_short_trial_hides_no_dimensions_from_the_corrected_ratio():
    spikes = np.random.default_rng(0).random((200, 500)) < 0.2
    found = activity.participation_ratio({"spikes": spikes}, POOLED)
    assert found["participation_ratio"] < 150
    assert found["corrected"] == pytest.approx(500, rel=0.03)


def test_one_sample_has_no_variance():
    channels = {"spikes": np.ones((1, 5))}
    found = activity.fano_factor(channels, POOLED) | activity.participation_ratio(channels, POOLED)
    assert np.isnan(list(found.values())).all()


def test_participation_with_more_nodes_than_ticks():
    result = activity.participation_ratio({"spikes": np.eye(4, 9)}, POOLED)
    assert result["participation_ratio"] == pytest.approx(3)


def test_the_spectral_radius_is_that_of_the_last_weights():
    rotation = np.array([[0, -2], [8, 0]])
    result = network.spectral_radius(
        {"weights": [coo_array(np.eye(2)), coo_array(rotation)]}, RadiusOptions()
    )
    statistics = as_statistics(result)
    assert (statistics["rho"], statistics["mean"], statistics["n"]) == pytest.approx((4, 2.5, 2))


def test_several_series_are_described_under_their_names():
    channels = {"acts": [[0, 3], [1, 6]], "targets": [[1, 1], [1, 1]]}
    statistics = as_statistics(network.node_target_error(channels, None))
    assert statistics["per_node_error_mean"] == 2
    assert statistics["mean_over_nodes_minimum"] == 1.5
    assert statistics["final_distribution_maximum"] == 5

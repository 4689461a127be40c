"""The analyses of a population, on groups whose answers are known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from support.populations import analysed, group, steered
from trialflow import DEFAULT_REGISTRY
from trialflow.analysis.collective.colours import left_out_predictions
from trialflow.specs.catalogue.collective_analyses import COLLECTIVE_ANALYSES
from trialflow.specs.catalogue.collective_options import SHIFTED_MEASURES
from trialflow.specs.schema import field_names


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regime(found):
    (name,) = (name for name in found if name.startswith("is_") and found[name])
    return name.removeprefix("is_")


@pytest.mark.parametrize("way", [1, -1])
def test_a_ring_mills_across_the_corner_of_the_torus(way):
    angle = np.arange(8) * np.pi / 4 + way * np.arange(30)[:, None] / 20
    ring = group(0.5 + 2 * np.cos(angle), 14.5 + 2 * np.sin(angle), angle + way * np.pi / 2)
    found = analysed("swarm_regime", ring)
    assert regime(found) == "milling"
    means = [found[name] for name in ("milling", "polarization", "speed")]
    assert means == pytest.approx([1, 0, 0.1], abs=1e-5)


def test_the_first_regime_that_holds_is_taken():
    assert regime(analysed("swarm_regime", group([1, 2], speed=0.0005))) == "static"
    square = analysed("swarm_regime", group([1, 2], heading=[0, np.pi / 2]), significance=1)
    assert (regime(square), square["polarization"]) == ("polarized", pytest.approx(0.5**0.5))
    assert regime(analysed("swarm_regime", group([1, 2], heading=[0, np.pi]))) == "swarming"


def test_order_that_chance_often_gives_is_no_regime():
    pair = analysed("swarm_regime", group([1, 2], heading=[0, np.pi / 2]))
    assert regime(pair) == "swarming"
    assert pair["random_polarization"] == pytest.approx(2 / np.pi, abs=0.06)
    assert regime(analysed("swarm_regime", group(range(12), heading=[0, 1] * 6))) == "polarized"


def test_between_walls_the_centroid_is_the_plain_mean():
    headings = np.array([-1, 0, 1]) * np.pi / 2
    walled = analysed("swarm_regime", group([1, 7, 13], heading=headings, topology="walled"))
    assert walled["milling"] == pytest.approx(2 / 3)


def test_the_dead_and_a_lone_survivor_set_no_regime():
    channels = group([1, 2, 3], heading=[0, np.pi, 0], alive=[[1, 1, 0], [1, 0, 0], [0, 0, 0]])
    assert analysed("swarm_regime", channels)["polarization"] == pytest.approx(0, abs=1e-6)


def two_pairs(**keys):
    """Pairs 1 wide and 6 apart, across the seam, whose speeds are 0.1 above and below the mean."""
    return group([14.5, 0.5, 14.5, 0.5, 3], [0, 0, 6, 6, 3], speed=[0.3, 0.3, 0.1, 0.1, 9], **keys)


def test_the_correlation_length_is_interpolated_between_bins():
    channels, far = two_pairs(alive=[1, 1, 1, 1, 0]), (6 + 37**0.5) / 2
    found = analysed("correlation_length", channels, significance=1)
    expected = {"correlation_length": (1 + far) / 2, "nearest_correlation": 1, "crossed": 1}
    assert found == pytest.approx(expected | {"correlated": 1})
    sooner = analysed("correlation_length", channels, crossing="one_over_e", significance=1)
    assert sooner["correlation_length"] == pytest.approx(1 + (far - 1) * (1 - 1 / np.e) / 2)


def test_a_wave_of_velocity_is_correlated_over_a_quarter_of_its_length(rng):
    x = rng.uniform(0, 15, (100, 100))
    wave = group(x, heading=2 * np.pi * x / 7.5)
    assert analysed("correlation_length", wave)["correlation_length"] == pytest.approx(
        7.5 / 4, rel=0.03
    )


def test_opposed_neighbours_have_no_length_and_a_rigid_flock_no_value():
    opposed = analysed("correlation_length", group([1, 2], heading=[0, np.pi]), significance=1)
    assert (opposed["correlation_length"], opposed["nearest_correlation"]) == (0, pytest.approx(-1))
    rigid = analysed("correlation_length", group([1, 2, 3], heading=1))
    assert np.isnan(rigid["correlation_length"])


def test_independent_agents_have_no_correlation_length(rng):
    x, y, heading = rng.uniform(0, 15, (3, 400, 16))
    found = analysed("correlation_length", group(x, y, heading))
    assert (found["correlated"], np.isnan(found["correlation_length"])) == (0, True)
    assert analysed("correlation_length_windowed", group(x, y, heading))["finite_n"] == 0


def test_each_window_has_its_own_correlation_length():
    channels = two_pairs(alive=np.repeat([[1, 1, 1, 1, 0], [1, 0, 1, 0, 0]], 3, axis=0))
    found = analysed("correlation_length_windowed", channels, window=3, significance=1)
    expected = [2, 0, (1 + (6 + 37**0.5) / 2) / 2]
    assert [found["n"], found["minimum"], found["maximum"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [2, 4 / 5, 5 / 2]),
        ({"topology": "walled"}, [3, 3 / 5, 5 / 3]),
        ({"alive": [1, 1, 0, 1, 1]}, [3, 2 / 4, 4 / 3]),
    ],
)
def test_contact_is_passed_on_by_the_living_and_across_the_seam(keys, expected):
    chain = group([14.5, 0.5, 1.5, 2.5, 8], vision_range=1, **keys)
    found = analysed("contact_graph_clusters", chain, scattered=False)
    assert list(found.values()) == pytest.approx(expected)
    assert analysed("contact_graph_clusters", chain, radius=14)["n_clusters"] == 1


def test_two_scattered_agents_touch_as_often_as_their_radius_covers_the_arena():
    found = analysed("contact_graph_clusters", group(np.zeros((5_000, 2))), radius=5)
    assert found["n_clusters"] == 1
    assert found["scattered_n_clusters"] == pytest.approx(2 - np.pi * 25 / 225, abs=0.03)


def test_a_crowd_that_splits_has_more_clusters_in_its_later_window():
    x = np.repeat([[0], [1]], 10, axis=0) * (np.arange(200) % 4) * 3
    found = analysed("contact_graph_clusters_windowed", group(x), radius=1, window=10)
    assert (found["n_clusters_minimum"], found["n_clusters_maximum"]) == (1, 4)
    assert (found["largest_fraction_mean"], found["mean_size_minimum"]) == (0.625, 50)


def copied(rng, ticks, lags):
    """Agents that each make the same random turns, so many ticks late."""
    left = rng.random(ticks) < 0.5
    return np.column_stack([np.roll(left, lag) for lag in lags])


def test_a_copied_heading_carries_one_bit_one_way(rng):
    found = analysed("agent_transfer_entropy", steered(copied(rng, 5_000, [0, 1])))
    assert found["net_directional_asymmetry"] == pytest.approx(1, abs=0.01)
    assert found["corrected_te"] == pytest.approx(0.5, abs=0.01)


def test_an_early_death_does_not_cut_short_the_others_series(rng):
    alive = np.arange(5_000)[:, None] < [5_000, 10, 4_000]
    found = analysed("agent_transfer_entropy", steered(copied(rng, 5_000, [0, 9, 1]), alive=alive))
    assert (found["n_pairs"], found["corrected_te"]) == (1, pytest.approx(0.5, abs=0.01))


@pytest.mark.parametrize(("lags", "bits"), [([0, 0, 1, 1, 9], [2 / 3, 0]), ([1, 1, 0, 0], [0, 1])])
def test_transfer_between_lookouts_and_followers_has_a_direction(rng, lags, bits):
    found = analysed("lookout_follower_te", steered(copied(rng, 5_000, lags), n_lookouts=2))
    ways = [found["lookout_to_follower"], found["follower_to_lookout"]]
    assert ways == pytest.approx(bits, abs=0.01)
    assert found["corrected_net_te"] == pytest.approx(bits[0] - bits[1], abs=0.01)


def test_the_bias_of_transfer_to_followers_is_subtracted(rng):
    found = analysed("lookout_follower_te", steered(rng.random((301, 60)) < 0.5, n_lookouts=20))
    bias = 1 / (299 * np.log(2))  # half of two degrees of freedom, over the samples
    assert (found["n_pairs"], found["lookout_to_follower"]) == (512, pytest.approx(bias, rel=0.2))
    assert abs(found["corrected_te"]) < 0.2 * bias


def test_the_source_is_reached_across_the_seam():
    source = {"source_x": np.array([1.0]), "source_y": np.array([1.0])}
    channels = group([13, 1, 1], [12, 3, 1], heading=[0, np.pi / 2, 0]) | source
    assert analysed("distance_to_source", channels)["mean"] == pytest.approx((5 + 2 + 0) / 3)
    assert analysed("forage_alignment", channels)["mean"] == pytest.approx((3 / 5 - 1) / 2)


def test_the_discriminant_is_that_of_scikit_learn(rng):
    labels = np.repeat([0, 1, 2], [20, 12, 4])
    features = (rng.normal(size=(36, 5)) + labels[:, None] / 2) @ rng.normal(size=(5, 5))
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage=0.3, priors=[1 / 3] * 3)
    expected = cross_val_predict(theirs, features, labels, cv=LeaveOneOut())
    assert left_out_predictions(features, labels, 0.3).tolist() == expected.tolist()


def coloured(activations, colours):
    channels = group(np.zeros(len(colours)), agent_colours=lambda: tuple(colours))
    return channels | {"acts": activations.reshape(1, -1)}


def test_a_colour_is_decoded_whatever_the_order_of_each_agents_nodes(rng):
    colours = np.tile([1, 3], 8)
    spread = rng.normal(size=(16, 200)) * colours[:, None]
    found = analysed("own_colour_decodability", coloured(spread, colours), permutations=99)
    assert (found["accuracy"], found["chance"]) == (1, 0.5)
    assert found["pvalue"] <= 0.02


def test_identical_agents_are_decoded_at_chance():
    channels = coloured(np.ones((6, 10)), [1, 1, 1, 1, 2, 2])
    found = analysed("own_colour_decodability", channels, permutations=9)
    assert (found["accuracy"], found["pvalue"]) == (0.5, 1)


def test_a_follower_beats_its_shifts(rng):
    channels = steered(copied(rng, 5_000, [0, 2]))
    found = analysed("crossshift_null", channels, options={"lag": 2}, n_shifts=39)
    assert [found["real"], found["null_mean"]] == pytest.approx([0.5, 0], abs=0.02)
    assert found["pvalue"] <= 2 / 40


def test_independent_slow_agents_give_uniform_p_values(rng):
    def pvalue(seed):
        slow = np.cumsum(rng.random((200, 3)) < 0.1, axis=0) + rng.integers(2, size=3)
        return analysed("crossshift_null", steered(slow % 2), n_shifts=9, seed=seed)["pvalue"]

    counts = np.bincount([round(10 * pvalue(seed)) for seed in range(150)], minlength=11)[1:]
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_flock_that_wanders_together_is_polarised_only_in_step(rng):
    flock = group(heading=rng.uniform(0, 2 * np.pi, (400, 1)) + np.zeros(16))
    found = analysed("crossshift_null", flock, measure="swarm_regime.polarization", n_shifts=19)
    assert (found["real"], found["pvalue"]) == (pytest.approx(1), 1 / 20)
    assert found["null_mean"] == pytest.approx((np.pi / 16) ** 0.5 / 2, abs=0.02)


def test_agents_that_only_stop_turning_together_pass_nothing_on(rng):
    def trial():
        is_turning = np.arange(1_000)[:, None] < rng.integers(500, 900, 6)
        return steered((rng.random((1_000, 6)) < 0.5) & is_turning)

    found = [analysed("agent_transfer_entropy", trial())["corrected_te"] for _ in range(40)]
    assert stats.ttest_1samp(found, 0).pvalue > 1e-3


def test_a_measure_that_shifts_only_reorder_is_no_evidence(rng):
    """One agent is still, and the other repeats a course that is the same when mirrored."""
    out = rng.uniform(0, 6, 25)
    channels = group(heading=np.tile([*out, *out[::-1]], 10)[:, None] * [0, 1])
    for side in ("greater", "less"):
        options = {"measure": "swarm_regime.polarization", "n_shifts": 19, "alternative": side}
        assert analysed("crossshift_null", channels, **options)["pvalue"] == 1


def wandering(rng, samples, **keys):
    x, y, heading = rng.uniform(0, 15, (3, samples, 4))
    return group(x, y, heading, vision_range=4, n_lookouts=1, **keys)


@pytest.mark.parametrize("measure", SHIFTED_MEASURES)
def test_the_real_value_is_that_of_the_analysis_itself(rng, measure):
    channels, (key, statistic) = wandering(rng, 200), measure.split(".")
    level = {} if key in {each.key for each in COLLECTIVE_ANALYSES} else {"level": "agent"}
    unguarded = {"start_up": 0, "significance": 1}
    known = field_names(DEFAULT_REGISTRY.analysis_spec(key).options)
    options = level | {name: value for name, value in unguarded.items() if name in known}
    found = analysed("crossshift_null", channels, measure=measure, n_shifts=2, start_up=0)
    assert found["real"] == pytest.approx(analysed(key, channels, **options)[statistic])


def test_a_large_group_is_shifted_on_fewer_samples():
    crowd, options = group(np.tile(np.arange(101) / 8, (800, 1))), {"radius": 0.1}
    measure = "contact_graph_clusters.n_clusters"
    found = analysed("crossshift_null", crowd, measure=measure, options=options, n_shifts=1)
    assert (found["real"], found["n_samples"]) == (101, 360)  # half of 720, for 5,050 pairs


@pytest.mark.parametrize(
    "analysis",
    [each for each in COLLECTIVE_ANALYSES if "object_world" in each.tasks],
    ids=lambda analysis: analysis.key,
)
def test_a_dead_population_has_every_statistic_and_no_value(rng, analysis):
    options = {"n_shifts": 2} if analysis.key == "crossshift_null" else {}
    options |= {"significance": 1} if analysis.key.startswith("correlation_length") else {}
    alive, dead = (analysed(analysis.key, wandering(rng, 200, alive=a), **options) for a in (1, 0))
    assert alive.keys() == dead.keys()
    assert np.isfinite([alive[name] for name in analysis.headline]).all()
    assert np.isnan([dead[name] for name in analysis.headline]).all()

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trialflow.analysis import statistics

NAN = math.nan


def test_t_interval_equals_scipys():
    values = np.random.default_rng(0).normal(size=40)
    estimate = statistics.t_interval([*values, NAN])
    assert estimate.n == 40
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.lower, estimate.upper) == pytest.approx(tuple(expected))


def test_huge_values_do_not_overflow():
    assert statistics.t_interval([1e270, 3e270]).std == pytest.approx(2**0.5 * 1e270)


def test_one_block_has_no_interval_and_equal_blocks_are_flagged():
    one = statistics.t_interval([3.0])
    assert one.mean == 3
    assert np.isnan([one.std, one.lower, one.upper]).all()
    assert statistics.t_interval([0.1] * 3).degenerate


def test_intervals_over_blocks_cover_where_pooled_trials_do_not():
    generator = np.random.default_rng(0)
    runs = 4_000
    shared = generator.normal(scale=0.3**0.5, size=(runs * 8, 1))
    scores = shared + generator.normal(scale=0.7**0.5, size=(runs * 8, 8))
    trials = pd.DataFrame({"block": np.arange(runs * 8).repeat(8), "score": scores.ravel()})
    blocks = statistics.block_values(trials, "score", "mean").to_numpy()

    def coverage(values):
        estimates = map(statistics.t_interval, values.reshape(runs, -1))
        return np.mean([estimate.lower < 0 < estimate.upper for estimate in estimates])

    assert coverage(blocks) == pytest.approx(0.95, abs=0.014)
    assert coverage(scores) == pytest.approx(0.73, abs=0.03)


@pytest.mark.parametrize(
    ("aggregate", "first"),
    [("mean", 3), ("median", 2), ("sum", NAN), ("minimum", 1), ("maximum", 6), ("none", NAN)],
)
def test_aggregates_skip_missing_trials_and_never_invent_a_value(aggregate, first):
    trials = pd.DataFrame({"block": [1, 1, 1, 1, 2], "score": [1, 2, NAN, 6, NAN]})
    np.testing.assert_equal(
        statistics.block_values(trials, "score", aggregate).tolist(), [first, NAN]
    )


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_wilson_equals_scipys(successes):
    estimate = statistics.wilson_interval(np.arange(20) < successes)
    expected = stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert (estimate.lower, estimate.upper) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("cells", [(0.5, 0.3, 0.1, 0.1), (0.85, 0.1, 0.02, 0.03)])
def test_newcombes_interval_covers_the_true_difference(cells):
    """The cells are the chances that both succeed, only the first, only the second, and neither."""
    draws = np.random.default_rng(0).choice(4, p=cells, size=(3_000, 40))
    estimates = [statistics.newcombe_interval(row < 2, row % 2 == 0) for row in draws]
    assert 0.935 < np.mean([e.lower <= cells[1] - cells[2] <= e.upper for e in estimates]) < 0.985
    agreeing = statistics.newcombe_interval(np.ones(10), np.ones(10))
    assert agreeing.upper == -agreeing.lower == pytest.approx(1.96**2 / (10 + 1.96**2), abs=1e-4)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=9))
def test_the_exact_sign_flip_test_equals_scipys(tenths):
    expected = stats.permutation_test([tenths], np.sum, permutation_type="samples").pvalue
    assert statistics.sign_flip_p(np.array(tenths) / 10, 0) == pytest.approx(expected)


def test_the_sampled_sign_flip_test_approaches_the_sign_test_and_is_never_zero():
    p = statistics.sign_flip_p([1] * 26 + [-1] * 14, 0)
    assert p == pytest.approx(stats.binomtest(26, 40).pvalue, abs=0.011)
    assert statistics.sign_flip_p([1] * 60, 0) == 1e-4


def test_holm():
    adjusted = statistics.holm([0.04, NAN, 0.01, 0.03, 0.9, 0.005])
    np.testing.assert_allclose(adjusted, [0.09, NAN, 0.04, 0.09, 0.9, 0.025])


@pytest.mark.parametrize(("searches", "luck"), [(0.0, 1.0), (1.0, 0.0), (0.3, 1.0)])
def test_replicates_that_share_their_blocks_are_covered_95_times_in_100(searches, luck):
    generator = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(8), range(16)], names=["replicate", "block"])
    covered = []
    for _ in range(300):
        effects = searches * generator.normal(size=(8, 1)) + luck * generator.normal(size=16)
        estimate = statistics.mean_interval(
            pd.Series((effects + generator.normal(size=(8, 16))).ravel(), index)
        )
        covered.append(estimate.lower < 0 < estimate.upper)
        assert estimate.n == 8
        assert covered[-1] or estimate.least_p_value < 0.05
    assert 0.91 < np.mean(covered) < 0.99


def test_an_interval_is_students_unless_the_values_are_lopsided():
    even, tailed = [1.0, 2, 3, 4, 5], np.array([1.0, 1, 2, 2, 3, 12])
    assert vars(statistics.skewed_interval(even)) == pytest.approx(
        vars(statistics.t_interval(even))
    )
    plain, long = statistics.t_interval(tailed), statistics.skewed_interval(tailed)
    assert long.lower == plain.lower
    assert long.upper > plain.upper + plain.std / 2
    assert statistics.skewed_interval(-tailed).lower == pytest.approx(-long.upper)


def test_accuracies_at_the_ceiling_keep_a_width_and_stay_below_one():
    perfect = statistics.share_interval([1.0] * 16, 100)
    wilson = stats.binomtest(16, 16).proportion_ci(method="wilson")
    assert (perfect.lower, perfect.upper) == pytest.approx((wilson.low, 1))
    assert not perfect.degenerate
    nearly = [1, 1, 1, 0.9]
    assert statistics.t_interval(nearly).upper > 1 == statistics.share_interval(nearly, 10).upper


def test_accuracies_that_agree_by_luck_are_no_surer_than_their_trials():
    estimate = statistics.share_interval([0.7] * 8, 10)
    wilson = stats.binomtest(56, 80).proportion_ci(method="wilson")
    assert estimate.lower < wilson.low < wilson.high < estimate.upper


def test_two_perfect_conditions_may_still_differ():
    pairs = pd.DataFrame({"own": 1.0, "other": 1.0}, index=pd.Index(range(16), name="block"))
    estimate = statistics.difference_interval(pairs, (0, 1))
    newcombe = statistics.newcombe_interval(pairs["own"], pairs["other"])
    assert (estimate.lower, estimate.upper) == pytest.approx((newcombe.lower, newcombe.upper))


def test_a_long_tail_is_covered_where_students_interval_falls_short():
    samples = np.random.default_rng(0).exponential(1, (2_000, 16))
    student, skewed = (
        np.mean([each.lower <= 1 <= each.upper for each in map(interval, samples)])
        for interval in (statistics.t_interval, statistics.skewed_interval)
    )
    assert student < 0.93 < skewed < 0.97


def test_three_values_are_too_few_to_show_a_tail():
    scores = [0.63, 0.74, 0.78]
    assert statistics.skewed_interval(scores) == statistics.t_interval(scores)
    assert statistics.share_interval(scores, 500).lower > 0.45

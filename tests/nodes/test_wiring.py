import jax
import numpy as np
import pytest
from scipy import stats

from support.reservoirs import dense
from trialflow.nodes import wiring

pytestmark = pytest.mark.usefixtures("unoptimised")


def masks(draw, n_nodes, link_p, count=1):
    keys = jax.random.split(jax.random.key(0), count)
    return np.array([*map(dense, jax.jit(jax.vmap(lambda k: draw(k, n_nodes, link_p)))(keys))])


@pytest.mark.parametrize("draw", [wiring.bernoulli_sources, wiring.watts_strogatz_sources])
@pytest.mark.parametrize(("n_nodes", "link_p"), [(1, 0.5), (7, 0.0), (7, 1.0)])
def test_empty_and_complete_networks(draw, n_nodes, link_p):
    [mask] = masks(draw, n_nodes, link_p)
    np.testing.assert_array_equal(mask, link_p * (1 - np.eye(n_nodes)))


def test_bernoulli_links_are_equally_likely_and_independent():
    drawn = masks(wiring.bernoulli_sources, 20, 0.3, count=2_000)
    assert drawn.max() == 1
    assert not drawn.diagonal(axis1=1, axis2=2).any()
    counts = drawn.sum(axis=0)[~np.eye(20, dtype=bool)]
    assert stats.chi2.sf(np.sum((counts - 600) ** 2 / 420), counts.size) > 1e-3
    for axis in (1, 2):  # in-degrees and out-degrees are binomial
        assert drawn.sum(axis).var() == pytest.approx(19 * 0.3 * 0.7, rel=0.03)


def test_watts_strogatz_moves_a_tenth_of_a_rings_links():
    drawn = masks(wiring.watts_strogatz_sources, 100, 0.1, count=50)
    ahead = (np.arange(100)[None, :] - np.arange(100)[:, None]) % 100
    assert drawn.max() == 1
    assert (drawn.sum(axis=2) == 10).all()
    assert not drawn[:, ahead == 0].any()
    assert drawn[:, ahead > 10].sum() / drawn.sum() == pytest.approx(0.1, abs=0.006)
    assert stats.chisquare([drawn[:, ahead == k].sum() for k in range(11, 100)]).pvalue > 1e-3


@pytest.mark.parametrize(("n_nodes", "link_p"), [(200, 0.1), (500, 0.1), (20_000, 0.005)])
def test_the_table_is_as_small_as_the_overflow_bound_allows(n_nodes, link_p):
    slots = wiring.binomial_bound(n_nodes - 1, link_p, n_nodes)
    fits, one_fewer = n_nodes * stats.binom.sf([slots, slots - 1], n_nodes - 1, link_p)
    assert fits <= 1e-6 < one_fewer

import jax
import numpy as np
import pytest
from scipy import stats

from support.trials import small
from trialflow import cogtask as ct
from trialflow.cogtask import threefry
from trialflow.cogtask import units as u
from trialflow.cogtask.random import Generator, _below

N = 50_000


def test_a_trials_key_is_jaxs_fold_in():
    task = small(ct.Stimulus(50, noise={"a": 1}), seed=7)
    key = jax.random.fold_in(jax.random.PRNGKey(7), 2**32 - 1)
    np.testing.assert_array_equal(
        threefry.subkey(jax.random.PRNGKey(7), 0, np.uint32(2**32 - 1)), key
    )
    expected = task.sample_trial(key=jax.random.wrap_key_data(key))[0]
    np.testing.assert_array_equal(task[2**32 - 1][0], expected)
    np.testing.assert_allclose(
        task.batch_sample(2, start_index=2**32 - 2)[0][:, 1], expected, atol=1e-6
    )
    with pytest.raises(ValueError, match="numbered from 0"):
        task.batch_sample(2, start_index=2**32 - 1)


def test_noise_is_gaussian_and_independent_over_steps_channels_and_trials():
    X = np.asarray(small(ct.Stimulus(1000, noise={"a": 1, "b": 1}), dt=1).batch_sample(300)[0])
    assert stats.kstest(X.ravel(), "norm").pvalue > 1e-3
    assert np.mean(abs(X) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.2)
    for axis in range(3):
        for values in (X, X**2 - 1):
            assert abs(np.mean(values * np.roll(values, 1, axis))) < 4 * values.var() / X.size**0.5


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda rng: rng.uniform(2, 5, N), stats.uniform(2, 3)),
        (lambda rng: rng.uniform(1 * u.second, 3000 * u.ms, N) / u.second, stats.uniform(1, 2)),
        (lambda rng: rng.rand(N, 1)[:, 0], stats.uniform()),
        (lambda rng: rng.normal(1, 2, N), stats.norm(1, 2)),
        (lambda rng: rng.exponential(3, N), stats.expon(0, 3)),
    ],
)
def test_continuous_draws(draw, law):
    assert stats.kstest(draw(Generator(0)), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng: rng.choice(3, N), {0: 1 / 3, 1: 1 / 3, 2: 1 / 3}),
        (lambda rng: rng.choice([5, 5, 7, 9], N), {5: 0.5, 7: 0.25, 9: 0.25}),
        (lambda rng: rng.choice([4, 5, 6], N, p=[0.9, 0, 0.1]), {4: 0.9, 6: 0.1}),
        (lambda rng: rng.choice([1 * u.second, 500 * u.ms], N) / u.ms, {500: 0.5, 1000: 0.5}),
        (lambda rng: rng.randint(-1, 1, N), {-1: 0.5, 0: 0.5}),
        (lambda rng: rng.bernoulli(0.2, N), {False: 0.8, True: 0.2}),
        (lambda rng: rng.poisson(2.0, N) > 0, {False: np.exp(-2), True: 1 - np.exp(-2)}),
    ],
)
def test_discrete_draws(draw, expected):
    values, counts = np.unique(draw(Generator(0)), return_counts=True)
    assert dict(zip(values.tolist(), counts / N, strict=True)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("bound", [1, 7, 65_537, 2**31 - 1])
def test_whole_numbers_are_scaled_exactly(bound):
    words = np.random.default_rng(0).integers(2**32, size=(2, 500), dtype=np.uint32)
    expected = [(high << 32 | low) * bound >> 64 for high, low in words.T.tolist()]
    assert _below(tuple(words), bound).tolist() == expected


def test_orderings():
    rng = Generator(0)
    for order in (rng.permutation(9), rng.shuffle(np.arange(9)), rng.choice(9, 9, replace=False)):
        assert sorted(order.tolist()) == list(range(9)) != order.tolist()
    assert rng.split_key(4).shape == (4, 2)


def test_unseeded_tasks_are_fresh_and_follow_the_global_seed():
    task = small(ct.Stimulus(50, noise={"a": 1}), seed=None)
    runs = []
    for _ in range(2):
        ct.random.seed(3)
        runs.append([task.batch_sample(2)[0].tolist(), task.batch_sample(2)[0].tolist()])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]

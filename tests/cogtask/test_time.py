"""Units, steps, the ambient time step, and distributions of durations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from support.trials import drawn, small
from trialflow import cogtask as ct
from trialflow.cogtask import environ
from trialflow.cogtask import units as u
from trialflow.cogtask.steps import to_steps


def test_quantities():
    assert 1 * u.second + 5 * u.ms == 1.005 * u.second
    assert (3 * u.second) / (2 * u.ms) == 1500
    assert 20 * u.Hz * (50 * u.ms) == pytest.approx(1)
    assert 900 * u.ms < 1 * u.second != 1 * u.ms
    assert (0.5 * u.second).to(u.ms).mantissa == 500
    assert (np.arange(2) * u.second).to_decimal(u.ms).tolist() == [0, 1000]
    assert jax.jit(lambda q: q * 2)(jnp.ones(()) * u.second).to_decimal(u.ms) == 2000
    for wrong in (lambda: 1 * u.ms + 1 * u.Hz, lambda: 1 * u.ms < 2):
        with pytest.raises(ValueError, match="cannot convert"):
            wrong()


@pytest.mark.parametrize(
    ("duration", "dt", "steps"),
    [
        (350, 20, 17),
        (5, 10, 1),
        (0.3, 0.1, 3),
        (0.29 * u.second, 10, 29),
        (0, 10, 0),
        (9.999, 5, 1),
    ],
)
def test_durations_round_down_but_not_through_rounding_error(duration, dt, steps):
    assert small(ct.Delay(duration), dt=dt).max_trial_duration() == steps
    assert jax.jit(lambda drawn: to_steps(drawn, dt))(duration * jnp.float32(1)) == steps


def test_a_phase_of_no_time_is_left_out():
    X, _, info = small(ct.Cue(0, {"a": 1}) >> ct.Delay(20)).sample_trial()
    assert X.tolist() == [[0, 0, 0]] * 2
    assert info["phase_history"] == [("Delay", 0, 2), ("Sequence", 0, 2)]


@pytest.mark.parametrize("duration", [-1 * u.ms, (5, 1), "long", 3 * u.Hz, ct.TruncExp(5), np.nan])
def test_a_bad_duration_names_its_phase(duration):
    with pytest.raises(ValueError, match="the duration of phase 'wait'"):
        ct.Delay(duration, name="wait")


def test_each_call_uses_the_current_dt():
    task = small(ct.Delay(200), dt=None)

    def lengths():
        return {len(call(1)[0]) for call in (task.batch_sample, task.sample, task.sample_trial)}

    assert lengths() == {200}
    with environ.context(dt=20 * u.ms):
        with environ.context(dt=0.1 * u.second):
            assert lengths() == {2}
        assert lengths() == {10}
        assert small(ct.Delay(200), dt=50).max_trial_duration() == 4
    assert environ.get_dt() == 1 * u.ms


@pytest.mark.parametrize(
    ("dt", "sigma"),
    [(20 * u.ms, 2 * u.ms**0.5), (0.02 * u.second, 2), (5, 2 / 1000**0.5 * u.second**0.5)],
)
def test_the_noise_in_a_windows_mean_is_the_same_in_any_unit_and_step(dt, sigma):
    X, _ = small(ct.Stimulus(400, {"b": 1}, noise={"b": sigma}), dt=dt).batch_sample(4_000)
    assert X[..., 1:].mean(axis=0).std() == pytest.approx(2 / 400**0.5, rel=0.03)
    assert not X[..., 0].any()


def draws(sampler):
    return drawn(small(ct.Delay(10), lambda c: c.update(d=sampler(c) / u.ms)), 20_000)[3]["d"]


def test_samplers_follow_their_distributions():
    truncated = draws(ct.TruncExp(0.6 * u.second, 300 * u.ms, 1500 * u.ms))
    assert truncated.mean() == pytest.approx(712, abs=9)
    for values, law in [
        (truncated, stats.truncexpon(2, 300, 600)),
        (draws(ct.TruncExp(600 * u.ms)), stats.expon(0, 600)),
        (draws(ct.TruncExp(10, 300, 500)), stats.truncexpon(20, 300, 10)),
        (draws(ct.UniformDuration(200, 0.8 * u.second)), stats.uniform(200, 600)),
    ]:
        assert stats.kstest(values, law.cdf).pvalue > 1e-3
        assert law.support()[0] <= values.min() <= values.max() <= law.support()[1]
    assert ct.TruncExp(1 * u.second, 5 * u.ms, 3 * u.ms)().to_decimal(u.ms) == pytest.approx(3)
    own = [ct.UniformDuration(0, 1, key=7) for _ in range(2)]
    assert own[0]() == own[1]() != own[0]()


def test_utilities():
    assert ct.firing_rate(20 * u.Hz, 1 * u.ms) == ct.rate_to_prob(20, 1) == 0.02
    assert ct.initialize(lambda: 3) == 3
    assert [ct.initialize2(d, 0.1 * u.ms, True) for d in (0.3 * u.ms, 0.05, None)] == [3, 0, None]
    assert ct.interval_of("b", {"a": 2, "b": 3}) == slice(2, 5)
    assert ct.period_to_arr([("a", 2), ("b", 1)]).tolist() == [0, 0, 1]
    assert ct.TransformIT(abs)(-1, -2) == (1, -2)
    for error, wrong in [
        (ValueError, lambda: ct.firing_rate(2000, 1)),
        (ValueError, lambda: ct.initialize2(5, 0)),
        (ValueError, lambda: ct.interval_of("c", {"a": 1})),
        (TypeError, lambda: ct.initialize(None)),
    ]:
        with pytest.raises(error):
            wrong()

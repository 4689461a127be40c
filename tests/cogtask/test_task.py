import pickle
import random

import jax
import jax.numpy as jnp
import matplotlib
import numpy as np
import pytest

from support.trials import assert_batch_equals_single, small
from trialflow import cogtask as ct
from trialflow.cogtask import Cue, Feature, Response
from trialflow.cogtask import units as u


class Mine(ct.Task):
    width = 2
    wait = 30 * u.ms

    def define_features(self):
        return Feature(self.width, "item"), Feature(self.width + 1, "answer")

    def define_phases(self):
        shown = Cue(self.wait, {"item": ct.one_hot("item")}, noise={"item": 0.1})
        return shown >> Response(10, outputs={"label": lambda ctx, _: ctx["item"] + 1})

    def trial_init(self, ctx):
        ctx.update(item=ctx.rng.choice(self.width), note="text", wait=self.wait)


def test_shapes_types_and_metadata():
    task = Mine(seed=1, dt=10, width=4)
    X, Y, mask, meta = task.batch_sample(5, return_mask=True, return_meta=True, start_index=7)
    assert [(a.shape, a.dtype) for a in (X, Y, mask)] == [
        ((4, 5, 4), "float32"),
        ((4, 5), "int32"),
        ((4, 5), "bool"),
    ]
    assert mask.all()
    assert set(meta) == {"item", "wait", "trial_index"}
    assert meta["trial_index"].tolist() == [7, 8, 9, 10, 11]
    assert (meta["wait"] / u.ms).tolist() == [30] * 5
    assert Y[-1].tolist() == (meta["item"] + 1).tolist()
    for x, y in (
        task.sample(9),
        task[9],
        [a[1] for a in task.batch_sample(2, False, start_index=8)],
    ):
        np.testing.assert_allclose(x, X[:, 2], atol=1e-6)
        np.testing.assert_array_equal(y, Y[:, 2])


def test_batches_are_drawn_inside_compiled_loops_and_never_recompile():
    task = Mine(seed=1, dt=10)
    _, scanned = jax.lax.scan(
        lambda i, _: (i + 4, task.batch_sample(4, start_index=i)[0]), 0, length=3
    )
    plain = [task.batch_sample(4)[0]]
    compiled = task.batcher()._compiled._cache_size()
    plain += [task.batch_sample(4, start_index=start)[0] for start in (4, np.int64(8))]
    assert task.batcher()._compiled._cache_size() == compiled
    np.testing.assert_allclose(scanned, plain, atol=1e-6)
    np.testing.assert_allclose(
        jax.vmap(task.sample)(jnp.arange(4))[0].swapaxes(0, 1), plain[0], atol=1e-6
    )


def test_an_assignment_takes_full_effect_or_raises():
    task = Mine(seed=1, dt=10)
    task.batch_sample(2)
    task.width, task.wait = 3, 50
    assert task.batch_sample(2)[0].shape == (6, 2, 3)
    with pytest.raises(ValueError, match="negative"):
        task.wait = -1
    assert task.wait == 50
    task.phases.phases[1].duration = 20
    assert len(task.batch_sample(2)[0]) == 7


def test_a_phase_can_serve_two_tasks():
    phase = Cue(10, {"b": 1})
    first = small(phase)
    second = ct.create_task(
        phase, Feature(1, "b") + Feature(1, "z"), Feature(1, "o"), None, "t", 0, dt=10
    )
    assert (first[0][0].tolist(), second[0][0].tolist()) == ([[0, 1, 1]], [[1, 0]])


def test_code_that_needs_concrete_values_is_sampled_trial_by_trial():
    def init(ctx):
        ctx["side"] = ["left", "right"][int(ctx.rng.choice(2))]

    task = small(
        ct.Switch(lambda ctx: ctx["side"], {"left": Cue(10, {"a": 1}), "right": Cue(20)}), init
    )
    with pytest.warns(ct.SlowSampling, match="jnp.where"):
        _, _, mask, _ = assert_batch_equals_single(task, 8)
    assert set(mask.sum(axis=1)) == {1, 2}


@pytest.mark.parametrize(
    "source", [random.random, np.random.rand, lambda: ct.UniformDuration(0, 1)() / u.ms]
)
def test_other_randomness_is_never_frozen_into_a_batch(source):
    task = small(Cue(10, {"a": ct.scalar("x")}), lambda ctx: ctx.update(x=source()))
    with pytest.warns(ct.SlowSampling, match="elsewhere than ctx.rng"):
        X, _ = task.batch_sample(5)
    assert len(np.unique(X[0, :, 0])) == 5


def test_a_hook_that_changes_a_list_in_a_branch_is_not_miscompiled():
    body = Cue(10, on_exit=lambda ctx: ctx["seen"].append(1))
    phases = ct.If(lambda ctx: ctx.rng.bernoulli(0.5), body) >> Cue(
        10, {"a": lambda c, f: len(c["seen"])}
    )
    with pytest.warns(ct.SlowSampling):
        X, _ = small(phases, lambda ctx: ctx.update(seen=[])).batch_sample(8)
    assert {tuple(trial) for trial in X[..., 0].T.tolist()} == {(0, 0), (0, 1)}


def test_tasks_pickle():
    instance = small(Cue(10, {"a": ct.scalar("trial_index")}, {"label": ct.label(1)}))
    for task in (Mine(seed=1, width=5), instance):
        expected = task.batch_sample(2)[0]
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(task)).batch_sample(2)[0], expected)


@pytest.mark.parametrize(
    ("error", "message", "wrong"),
    [
        (ValueError, "both input_features", lambda: ct.Task(Cue(1))),
        (ValueError, "output_mode", lambda: small(Cue(1), output_mode="vectors")),
        (TypeError, "applies no transform", lambda: small(Cue(1), transform=abs)),
        (NotImplementedError, "define_features", ct.Task),
        (ValueError, "a name", lambda: ct.DeclarativePhase(1)),
        (ValueError, "number of repeats", lambda: Cue(1) * 0),
        (ValueError, "at least one", lambda: ct.concat([])),
        (ValueError, "1,000,000,000 steps", lambda: small(Cue(10) * 10**9).batch_sample(1)),
    ],
)
def test_refusals(error, message, wrong):
    with pytest.raises(error, match=message):
        wrong()


def test_plot_shows_the_trials_and_their_phases():
    matplotlib.use("agg")
    task = ct.ContextDecisionMaking(seed=0, dt=50)
    heat_map = task.plot(count=2, start_index=5).axes[0]
    np.testing.assert_allclose(
        np.vstack([band.get_array() for band in heat_map.images]), task[5][0].T, atol=1e-6
    )
    names = [text.get_text() for text in heat_map.texts]
    assert names == ["fixation", "context", "modality1+modality2", "response"]


def test_a_generator_of_the_users_own_is_noticed_too():
    generator = np.random.default_rng(0)
    task = small(Cue(10, {"a": ct.scalar("x")}), lambda ctx: ctx.update(x=generator.integers(2)))
    with pytest.warns(ct.SlowSampling, match="elsewhere than ctx.rng"):
        assert len(np.unique(task.batch_sample(12)[0][0, :, 0])) == 2


def test_an_unseeded_task_is_never_frozen_into_a_compiled_function():
    with pytest.raises(ValueError, match="the same trials every time"):
        jax.jit(lambda: Mine().batch_sample(2))()


def test_a_subclass_may_give_any_setting_a_default():
    class Preset(Mine):
        num_classes, dt, seed = 5, 5 * u.ms, jnp.int32(3)

    assert (Preset().num_classes, Preset(num_classes=4).num_classes) == (5, 4)
    np.testing.assert_array_equal(Preset().sample(1)[0], Mine(seed=3, dt=5).sample(1)[0])


@pytest.mark.parametrize("method", ["sample_trial", "batch_sample"])
def test_trials_can_be_differentiated(method):
    def total(gain):
        return getattr(small(Cue(20, {"b": lambda *_: gain}, noise={"b": 1})), method)(1)[0].sum()

    assert jax.grad(total)(1.0) == 4

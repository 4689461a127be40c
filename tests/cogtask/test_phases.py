import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.trials import assert_batch_equals_single, drawn, small
from trialflow import cogtask as ct
from trialflow.cogtask import Cue, Delay, If, Response, Stimulus, Switch, VariableDuration, While
from trialflow.cogtask import units as u

pytestmark = pytest.mark.usefixtures("unoptimised")


def level(value, duration=10, **keywords):
    return Cue(duration, {"a": value}, **keywords)


def test_operators_and_history():
    index = level(lambda ctx, feature: ctx["repeat_index"] + 1)
    task = small((index * 2 >> index) * 2 >> (level(9, 20) | Delay(30) | Response(10)))
    X, _, info = task.sample_trial()
    assert X[:, 0].tolist() == [1, 2, 1, 1, 2, 2, 9, 9, 0]
    assert info["phase_history"][:3] == [("Cue", 0, 1), ("Cue", 1, 2), ("Repeat(Cue, 2)", 0, 2)]
    assert info["phase_history"][-2:] == [("Parallel", 6, 9), ("Sequence", 0, 9)]
    assert info["trial_state"] == {"trial_index": 0, "output_mode": "categorical"}
    assert len(index >> (index >> index) >> index) == 4


@pytest.mark.parametrize("packed", [False, True])
def test_in_parallel_the_last_input_and_the_first_target_win(packed):
    phases = (
        Cue(10, {"a": 1, "b": 5}, noise={"a": 9})
        | Cue(20, {"a": 2}, {"label": 0})
        | Cue(30, outputs={"label": [1, 1, 2]})
    )
    X, Y = small(If(lambda ctx: True, phases) if packed else phases).sample(0)
    assert X.tolist() == [[2, 5, 5], [2, 0, 0], [0, 0, 0]]
    assert Y.tolist() == [0, 0, 2]


def test_noise_needs_no_signal_and_is_fresh_in_each_pass():
    X, _ = small(Stimulus(10, noise={"a": 10**0.5}) * 2).batch_sample(4_000)
    np.testing.assert_allclose(np.cov(X[..., 0]), np.eye(2), atol=0.08)


def test_vector_targets():
    outputs = {"hold": 0.5, "choice": [[1, 2], [3, 4]], "label": 99}
    task = small(Delay(10) >> Response(20, outputs=outputs), output_mode="vector")
    assert task.sample(0)[1].tolist() == [[0, 0, 0], [0.5, 1, 2], [0.5, 3, 4]]
    assert task.num_classes is None


@pytest.mark.parametrize(("asked", "steps"), [(20, 10), (155, 15), (0.2 * u.second, 20), (900, 30)])
def test_a_variable_duration_keeps_within_both_bounds(asked, steps):
    ramp = {"a": lambda ctx, feature: ctx.phase_progress[:, None]}
    task = small(
        VariableDuration(100, 300, "d", ramp), lambda c: c.update(d=asked * c.rng.choice([1]))
    )
    X, _, mask = task.batch_sample(1, return_mask=True)
    assert (len(X), mask.sum()) == (30, steps)
    np.testing.assert_allclose(X[:steps, 0, 0], np.linspace(0, 1, steps), atol=1e-6)


def test_phase_time_counts_from_the_start_of_the_phase():
    times = {"on_enter": lambda c: c.update(first=c.phase_time, step=c.current_step)}
    *_, variables = assert_batch_equals_single(small(Delay(20) >> Cue(30, **times)), 2)
    assert (variables["first"].tolist(), variables["step"].tolist()) == ([0, 0], [2, 2])


@pytest.mark.parametrize(("key", "error"), [("dd", KeyError), ("d", ValueError)])
def test_a_missing_or_negative_duration_is_refused(key, error):
    task = small(VariableDuration(10, 30, key, name="gap"), lambda c: c.update(d=-c.rng.random()))
    with pytest.raises(error, match=f"phase 'gap': .*'{key}'"):
        task.batch_sample(2)


@pytest.mark.parametrize("duration", [(20, 50), ct.TruncExp(30 * u.ms, 20 * u.ms, 50 * u.ms)])
def test_a_range_or_sampler_is_a_duration(duration):
    assert set(drawn(small(Delay(duration)), 200)[2].sum(axis=1)) == {2, 3, 4}


def test_state_noise_and_history_come_from_the_branch_taken():
    def branch(value, duration):
        marks = {"on_exit": lambda ctx: ctx.update(took=value), "name": str(value)}
        return level(value, duration, noise={"b": 1}, **marks)

    after = level(ct.scalar("took"), noise={"b": 1})
    phases = If(lambda ctx: ctx["coin"], branch(1, 10), branch(2, 30)) >> after
    task = small(phases, lambda ctx: ctx.update(coin=ctx.rng.bernoulli(0.5)))
    X, _, mask, variables = assert_batch_equals_single(task, 8)
    assert set(variables["coin"]) == {True, False}
    for row, coin in enumerate(variables["coin"]):
        assert X[row, :, 0].tolist() == ([1, 1, 0, 0] if coin else [2] * 4)
        assert X[row, mask[row], 1:].all()
        name, end = ("1", 1) if coin else ("2", 3)
        assert task.sample_trial(3 + row)[2]["phase_history"][:2] == [
            (name, 0, end),
            ("If", 0, end),
        ]


@pytest.mark.parametrize(
    "keys", [(0, 1), np.arange(2), (0.1, 0.2), (False, True), np.float32([0.1, 0.2])]
)
def test_switch_takes_any_numeric_key(keys):
    cases = {keys[0]: level(1), keys[1]: level(2, 20)}
    task = small(Switch(lambda ctx: ctx["k"], cases), lambda c: c.update(k=c.rng.choice(keys)))
    X, _, _, variables = assert_batch_equals_single(task, 8)
    assert X[:, 0, 0].tolist() == np.where(variables["k"] > min(keys) + 0.01, 2, 1).tolist()
    assert len(set(X[:, 0, 0])) == 2


def test_switch_on_strings_and_defaults():
    def first_input(key, **default):
        return small(Switch(lambda ctx: key, {"x": level(1)}, **default)).sample(0)[0][0, 0]

    assert [first_input("x"), first_input("y"), first_input("y", default=level(3))] == [1, 0, 3]


def test_a_traced_while_carries_what_its_hooks_read_from_the_noisy_input():
    def add(ctx):
        ctx["sum"] += ctx.inputs[ctx.phase_start, 0]

    body = level(0.3, noise={"a": 1}, on_exit=add)
    task = small(While(lambda ctx: ctx["sum"] < 1, body, 6), lambda ctx: ctx.update(sum=0))
    X, _, mask, variables = assert_batch_equals_single(task)
    sums, passes = X[..., 0].cumsum(axis=1), mask.sum(axis=1)
    assert len(set(passes)) > 1
    assert passes.tolist() == [min(6, 1 + np.argmax([*(row >= 1), True])) for row in sums]
    np.testing.assert_allclose(variables["sum"], sums[:, -1], atol=1e-6)
    assert variables["while_total_iterations"].tolist() == passes.tolist()
    assert task.sample_trial(3)[2]["phase_history"][-1] == ("While", 0, passes[0])


class Ramp(ct.Phase):
    def encode_inputs(self, ctx):
        ctx.inputs = ctx.inputs.at[ctx.phase_slice(), 1].set(1.0 + jnp.arange(ctx.phase_duration))

    def encode_outputs(self, ctx):
        ctx.outputs = ctx.outputs.at[ctx.phase_start : ctx.phase_end].set(2)


@pytest.mark.parametrize("wait", [10, (10, 19)])
def test_a_custom_phase_writes_to_the_buffers(wait):
    X, Y = small(Delay(wait) >> (level(7, outputs={"label": 1}) | Ramp(20)) >> level(8)).sample(0)
    assert X[:, :2].tolist() == [[0, 0], [7, 1], [0, 2], [8, 0]]
    assert Y.tolist() == [0, 1, 2, 0]


def test_phases_run_outside_a_task():
    phase = Stimulus(2 * u.ms, {"a": 1}, {"label": 1})
    phase.bind_features(ct.Feature(1, "a"), ct.Feature(2, "o"))
    ctx = ct.Context()
    ctx.inputs, ctx.outputs = jnp.zeros((5, 1)), jnp.zeros(5, int)
    with pytest.raises(RuntimeError):
        ct.execute_phase_packed(phase, ctx)
    ct.execute_phase(phase, ctx)
    assert (ctx.inputs[:, 0].tolist(), ctx.current_step) == ([1, 1, 0, 0, 0], 2)
    ctx.mask, ctx.t_cursor = jnp.zeros(5, bool), jnp.int32(3)
    ct.execute_phase_packed(phase, ctx)
    assert (ctx.outputs.tolist(), ctx.mask.tolist()) == ([1, 1, 0, 1, 1], [0, 0, 0, 1, 1])
    assert "a: 1" in phase.describe()


# A random tree is nested tuples, which `build` turns into phases and `unroll` works out directly.
COINS = st.integers(0, 2)
LEAVES = st.tuples(
    st.sampled_from(["fixed", "drawn"]),
    st.integers(0, 3),
    st.integers(1, 9),
    st.sampled_from([None, 1, 2]),
)
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.tuples(st.sampled_from(["then", "with", "if", "switch"]), COINS, inner, inner)
        | st.tuples(st.sampled_from(["repeat", "while"]), COINS, inner)
    ),
    max_leaves=5,
)


def build(tree):
    kind, n, *parts = tree
    if kind in ("fixed", "drawn"):
        tables = {"a": parts[0]}, {"label": parts[1]} if parts[1] else {}, {"b": 1}
        return (
            Cue(10 * n, *tables) if kind == "fixed" else VariableDuration(0, 10 * n, "ms", *tables)
        )
    phases = [build(part) for part in parts]
    if kind == "if":
        return If(lambda ctx: ctx["dice"][n] > 0, *phases)
    if kind == "switch":
        return Switch(lambda ctx: ctx["dice"][n], dict(enumerate(phases)))
    if kind == "while":
        return While(lambda ctx: ctx["dice"][n] > 1, phases[0], 2)
    if kind == "repeat":
        return phases[0] * (1 + n % 2)
    return (ct.Sequence if kind == "then" else ct.Parallel)(*phases)


def unroll(tree, dice, ms):
    """Each step's input and label."""
    kind, n, *parts = tree
    if kind in ("fixed", "drawn"):
        return [tuple(parts)] * (n if kind == "fixed" else min(n, ms // 10))
    a, b, *_ = [unroll(part, dice, ms) for part in parts] * 2
    both = [(y[0], x[1] or y[1]) for x, y in zip(a, b, strict=False)]
    return {
        "then": a + b,
        "with": both + a[len(both) :] + b[len(both) :],
        "if": a if dice[n] else b,
        "switch": [a, b, []][dice[n]],
        "while": a * 2 * int(dice[n] > 1),
        "repeat": a * (1 + n % 2),
    }[kind]


@settings(max_examples=25)
@given(TREES, TREES)
def test_random_trees(first, second):
    def init(ctx):
        ctx.update(dice=ctx.rng.choice(3, 3), ms=ctx.rng.choice([0, 10, 25, 40]))

    tree = ("then", 0, first, second)
    X, Y, mask, variables = assert_batch_equals_single(small(build(tree), init), 4)
    for row in range(4):
        expected = unroll(tree, variables["dice"][row], variables["ms"][row])
        assert X[row, mask[row], 0].tolist() == [value for value, _ in expected]
        assert Y[row, mask[row]].tolist() == [label or 0 for _, label in expected]
        assert X[row, mask[row], 1:].all()


def sometimes(then):
    return small(
        If(lambda ctx: ctx.rng.bernoulli(0.5), Cue(10, on_exit=lambda c: c.update(g=2))) >> then
    )


def test_a_variable_that_one_branch_sets_is_absent_in_the_other():
    X, *_ = assert_batch_equals_single(sometimes(level(ct.ctx_value("g", default=1))), 8)
    assert {tuple(trial) for trial in X[..., 0].tolist()} == {(0, 2), (1, 0)}
    with pytest.raises(KeyError, match="no variable 'g'"):
        sometimes(level(ct.scalar("g"))).batch_sample(8)
    with pytest.warns(ct.SlowSampling):
        assert_batch_equals_single(sometimes(level(lambda ctx, _: "g" in ctx)), 8)


class Adding(ct.Phase):
    def encode_inputs(self, ctx):
        ctx.inputs = ctx.inputs.at[ctx.phase_slice(), 0].add(1).at[ctx.phase_slice(), 1].set(0)

    def encode_outputs(self, ctx):
        ctx.outputs = ctx.outputs.at[ctx.phase_start :].set(self.label)


@pytest.mark.parametrize("last", [10, (10, 19)])
def test_a_custom_phase_keeps_the_rules_of_sequence_and_parallel(last):
    def adding(label):
        phase = Adding(10)
        phase.label = label
        return phase

    shown = Cue(10, {"a": 5, "b": 5}, {"label": 2})
    X, Y = small(
        (shown | adding(1)) >> (adding(0) | shown) >> adding(1) >> Cue(last, {}, {"label": 2})
    )[0]
    assert X[0].tolist() == [6, 0, 5]
    assert Y.tolist() == [2, 0, 1, 2]

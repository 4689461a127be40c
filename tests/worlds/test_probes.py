"""The probes' timelines, and what oracles and shortcuts score in every cell."""

import math
from collections import Counter
from fractions import Fraction
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from support.targets import resolved, target
from trialflow import DEFAULT_REGISTRY, InvalidInput, TaskSpec, evaluate, simulate
from trialflow.engine.program import build_loop, separate
from trialflow.nodes.wiring import pool
from trialflow.specs.numerics import Numerics
from trialflow.tasks import capacity_probe_presets, definition, resolve
from trialflow.worlds.probes import decision

pytestmark = pytest.mark.usefixtures("unoptimised")

CELLS = capacity_probe_presets()
TRIALS = 2_048
_compiled = {}


def run_each(nodes, task, options, trials, ticks=0):
    """For each node, many trials side by side: their tallies, or the channels of their first ticks.

    The nodes share one program, in which the trials are drawn once.
    """
    conditions = (resolved(n, task, n_nodes=None, options=options, horizon=None) for n in nodes)
    structures, numbers = zip(*(separate(each, Numerics()) for each in conditions), strict=True)

    def one(structure, numbers, keys):
        loop = build_loop(structure, numbers)
        trial = loop.start(*keys)
        if ticks:
            return loop.sample(trial, ticks, ticks, 1)[1]
        totals = loop.advance(trial, 10**6).totals.sum(axis=0)
        return dict(zip(loop.tally_names(), totals, strict=True))

    def every(numbers, key):
        return [*map(partial(one, keys=[*jax.random.split(key, 3)]), structures, numbers)]

    many = _compiled.setdefault((structures, ticks), jax.jit(jax.vmap(every, (None, 0))))
    return jax.tree.map(np.asarray, many(numbers, jax.random.split(jax.random.key(1), trials)))


def run(node, *arguments):
    return run_each([node], *arguments)[0]


def assert_scores(task, options, expected):
    adapts = task == "reversal_adaptation"
    known = resolved("oracle", task, options=options, horizon=None).composition.options
    tallies = run_each(expected, task, options, 256 if adapts else TRIALS)
    for (node, score), totals in zip(expected.items(), tallies, strict=True):
        scores = totals["after_correct"] / 16 if adapts else totals["correct"]
        assert abs(scores.mean() - score) <= 4 * stats.sem(scores), (node, options, scores.mean())
        assert known.expected_scores().get(node, score) == pytest.approx(score)


def stated(cell):
    """Worked out from each probe's design, apart from the registry's own figures."""
    o = resolve(TaskSpec(cell.task, cell.task_options))
    n, agree = o.get("pulse_count", 2), o.get("congruency") == "congruent"
    first = (n * (1 + o.get("evidence_fraction", 0)) / 2 - 0.5) / (n - 1)
    return {"oracle": 1, "constant_left": 0.5, "constant_right": 0.5, "reference_null": 0.5} | {
        "delayed_cue": {"memoryless": 0.5, "last": 1},
        "recall_interference": {"memoryless": 0.5, "last": 0.5}
        | {"energy": 1 if o.get("distractors") == 1 else 0.875},
        "delayed_xor": {"memoryless": 0.5, "last": 0.5},
        "evidence_accumulation": {"first": first, "last": 0.5},
        "context_integration": {"first": first, "last": 0.5}
        | {"context_blind": 1 if agree else 0.5, "irrelevant": 1 if agree else 0},
        "temporal_order": {"bag": 0.5, "last": 0.5, "last_symbol": 1},
        "reversal_adaptation": {"oracle": 15 / 16, "fixed_mapping": 0.5, "clock": 1},
    }[cell.task]


@pytest.mark.parametrize("task", DEFAULT_REGISTRY.tasks("probe"))
def test_every_controller_scores_what_it_should_in_every_cell(task):
    specs = map(DEFAULT_REGISTRY.node_spec, DEFAULT_REGISTRY.nodes())
    controllers = {node.key for node in specs if task in node.tasks}
    for cell in (cell for cell in CELLS if cell.task == task):
        assert stated(cell).keys() == controllers
        assert_scores(task, cell.task_options, stated(cell))


LONG = {"delay": 128, "distractors": 3, "distractor_ticks": 8}


@pytest.mark.parametrize(
    ("task", "options", "scores"),
    [
        ("delayed_cue", {"cue_mode": "persistent"}, {"memoryless": 1}),
        ("delayed_cue", {"cue_mode": "hidden"}, {"oracle": 0.5}),
        ("recall_interference", LONG | {"distractor_mode": "matched"}, {"last": 1, "energy": 1}),
        ("recall_interference", LONG | {"distractor_mode": "opposite"}, {"last": 0, "energy": 0}),
        ("recall_interference", {"distractor_mode": "absent"}, {"last": 1}),
        ("recall_interference", {"cue_mode": "hidden"}, {"oracle": 0.5}),
        ("delayed_xor", {"cue_mode": "persistent"}, {"memoryless": 1}),
        ("delayed_xor", {"cue_mode": "hidden"}, {"oracle": 0.5}),
        ("evidence_accumulation", {"input_mode": "hidden"}, {"oracle": 0.5}),
        ("context_integration", {"pulse_ticks": 2}, {"context_blind": 0.75, "irrelevant": 0.5}),
        ("context_integration", {"context_mode": "hidden"}, {"oracle": 0.75}),
        ("temporal_order", {"input_mode": "hidden"}, {"oracle": 0.5}),
        ("reversal_adaptation", {"feedback_mode": "hidden"}, {"oracle": 0.5}),
    ],
)
def test_control_modes(task, options, scores):
    assert_scores(task, options, scores)


def test_the_contract_of_a_delayed_cue():
    contract = definition(TaskSpec("delayed_cue", {"delays": (32,)}))
    assert (contract.n_inputs, contract.n_effectors, contract.neural_frames) == (3, 2, 1)
    assert (contract.default_horizon, contract.outcome_key) == (48, "recall_accuracy")
    assert (contract.is_probe, contract.upper_bound, contract.minimum_scored_ticks) == (True, 1, 1)


def test_the_cells():
    horizons = {}
    for cell in CELLS:
        horizons.setdefault(cell.task, []).append(cell.horizon)
    assert [(len(each), sorted({*each})) for each in horizons.values()] == [
        (5, [16, 24, 48, 144, 272]),
        (6, [48, 144, 272]),
        (4, [24, 32, 56, 152]),
        (9, [24, 40, 72]),
        (36, [32, 48, 80]),
        (3, [32, 40, 64]),
        (1, [2_304]),
    ]
    named = "context_integration__pulses_32_evidence_250_conflicting_transient"
    assert named in {cell.id for cell in CELLS}
    assert [definition(t).default_horizon for t in horizons] == [144, 48, 56, 40, 48, 40, 2_304]
    assert [definition(t).n_inputs for t in horizons] == [3, 3, 5, 3, 7, 4, 8]


@pytest.mark.parametrize(
    ("delay", "starts"),
    [(32, [22]), (32, [15, 22, 29]), (128, [39, 70, 101]), (256, [134]), (256, [71, 134, 197])],
)
def test_distractors_start_where_they_should(delay, starts):
    options = {"delay": delay, "distractors": len(starts)}
    shown = run("oracle", "recall_interference", options, 64, 272)["receptors"][:, : delay + 16]
    expected = [*range(8), *(start + i for start in starts for i in range(4))]
    assert all(np.flatnonzero(trial[:, :2].sum(axis=1)).tolist() == expected for trial in shown)
    assert all((shown[:, start : start + 4] == shown[:, [start]]).all() for start in starts)
    assert np.flatnonzero(shown[0, :, 2]).tolist() == [*range(delay + 8, delay + 16)]


SHORT = {"cue_ticks": 2, "response_ticks": 1, "gap": 1}


@pytest.mark.parametrize(
    ("task", "options", "trials"),
    [
        ("delayed_xor", SHORT, {"1 00.224", "1 11.334", "2 00.334", "2 11.224"}),
        ("temporal_order", SHORT | {"terminal_ticks": 2}, {"1 00.11223", "2 11.00223"}),
        (
            "delayed_cue",
            {"cue_ticks": 1, "response_ticks": 2, "delays": [0, 2]},
            {"1 022", "2 122", "1 0..22", "2 1..22"},
        ),
    ],
)
def test_timelines(task, options, trials):
    """Each trial is its label, and then the channel that is on in each tick."""
    seen = run("oracle", task, options, 64, 9)
    found = set()
    for shown, label, ticks in zip(seen["receptors"], seen["label"], seen["tick"], strict=True):
        channels = (str(row.argmax()) if row.any() else "." for row in shown[: ticks.max()])
        found.add(f"{label[0]} {''.join(channels)}")
    assert found == trials
    known = resolved("oracle", task, options=options, horizon=None).composition.options
    assert known.distinct_trials() == len(trials)


def test_pulses_are_a_uniform_shuffle_but_for_a_last_one_that_says_nothing():
    options = {"pulse_count": 6, "evidence_fraction": 1 / 3, "pulse_ticks": 2}
    seen = run("oracle", "evidence_accumulation", options, 8_000, 12)
    right = seen["receptors"][:, :, 1]
    assert (right[:, ::2] == right[:, 1::2]).all()
    agrees = right[:, ::2] == (seen["label"][:, :1] == 2)
    assert (agrees.sum(axis=1) == 4).all()
    orders = Counter(map(tuple, agrees))
    expected = [4_000 / math.comb(5, 4 - order[-1]) for order in orders]
    assert len(orders) == math.comb(6, 4)
    assert stats.chisquare([*orders.values()], expected).pvalue > 1e-3


@pytest.mark.parametrize("task", DEFAULT_REGISTRY.tasks("probe"))
def test_hiding_changes_no_draw_and_nothing_trivial_tells_the_label(task):
    [mode] = [key for key in resolve(task) if key.endswith("_mode") and "distractor" not in key]
    shown, hidden = (run("oracle", task, o, 512, 56) for o in ({}, {mode: "hidden"}))
    assert (shown["label"] == hidden["label"]).all()
    assert (hidden["receptors"] <= shown["receptors"]).all()
    assert (hidden["receptors"] < shown["receptors"]).any()
    label, first_cue = shown["label"][:, 0], shown["receptors"][:, 0, 0]
    trivial = [shown["go"].argmax(axis=1), shown["receptors"].sum(axis=(1, 2))]
    trivial += [first_cue] * (task in ("delayed_xor", "context_integration", "reversal_adaptation"))
    for feature in (each for each in trivial if np.ptp(each)):
        assert stats.pearsonr(feature, label).pvalue > 1e-3


def test_a_round_of_reversal_and_its_measures():
    options = {"cue_ticks": 1, "response_ticks": 1, "feedback_ticks": 1, "reversal_range": [5, 5]}
    sim = simulate(TaskSpec("reversal_adaptation", options), "oracle", record=["receptors"])
    cue, response, feedback = sim.recording["receptors"].reshape(96, 3, 8).transpose(1, 0, 2)
    assert (cue[:, :2].sum(axis=1) == 1).all()
    assert not cue[:, 2:].any()
    assert (response == cue + np.eye(8)[2]).all()
    assert (feedback @ [9, 9, 9, 1, 1, 1, 1, 1] == 3).all()
    assert np.flatnonzero(feedback[1:, 7]).tolist() == [3]
    keys = "adaptation_accuracy", "recovery_rounds", "reversal_round", "ties"
    assert [sim.metrics[key] for key in keys] == [15 / 16, 1, 5, 0]
    assert sim.metrics["pre_reversal_accuracy"] == feedback[:4, 6].mean()


def test_silence_ties_and_answers_left():
    rows = evaluate(target("null_rate", "delayed_xor", parameters={"target_rate": 0}, horizon=99))
    sim = simulate("delayed_xor", "null_rate", n_nodes=30, parameters={"target_rate": 0})
    assert (sim.metrics["tie_fraction"], sim.metrics["left_fraction"]) == (1, 1)
    assert rows["window"].tolist() == [56]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("sizes", [(20, 20), (21, 14), (19, 23), (300, 200)])
def test_ties_are_those_of_exact_arithmetic(sizes, wide):
    spikes = np.random.default_rng(0).random((2_000, 8, sum(sizes))) < 0.3
    members = np.repeat(np.eye(2), sizes, axis=1)
    totals = (spikes @ members.T).sum(axis=1).astype(int).tolist()
    leads = np.array([Fraction(b, sizes[1]) - Fraction(a, sizes[0]) for a, b in totals])

    def answer(window):
        sums = decision.no_sums()
        for activity in window:
            sums = decision.add(sums, pool(jnp.asarray(members), activity), True)
        return decision.decide(sums)

    with jax.enable_x64(wide):
        choice, tied = jax.jit(jax.vmap(answer))(jnp.asarray(spikes, float))
    assert (tied.tolist(), choice.tolist()) == ((leads == 0).tolist(), (leads > 0).tolist())
    assert any(leads == 0) or sizes == (19, 23)


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("delayed_cue", {"horizon": 143}, "horizon: should be at least 144"),
        ("delayed_cue", {"warmup": 1}, "warmup: should be 0"),
        ("delayed_cue", {"options": {"delays": [4, 4]}}, "delays: should name each delay once"),
        ("delayed_cue", {"options": {"cue_ticks": True}}, "cue_ticks: should be a whole number"),
        ("recall_interference", {"options": LONG | {"delay": 32}}, "distractors: .* overlap"),
        ("recall_interference", {"options": {"delay": 20}}, "delay: should be at least 32"),
        ("evidence_accumulation", {"options": {"pulse_count": 8.5}}, "pulse_count: .* whole"),
        ("context_integration", {"options": {"pulse_count": 10}}, "fraction: .* 6.25 .* try 0.2"),
        ("reversal_adaptation", {"options": {"rounds": 70}}, "reversal_range: .* ≤ 55"),
        ("delayed_cue", {"node": "clock"}, "node: clock cannot do delayed_cue"),
    ],
)
def test_what_breaks_the_design_is_refused(task, keys, message):
    with pytest.raises(InvalidInput, match=message) as error:
        resolved(task=task, **{"horizon": None} | keys)
    assert len(error.value.faults) == 1

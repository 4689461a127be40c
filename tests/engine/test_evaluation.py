import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from support.targets import resolved, target
from trialflow import InvalidInput, TaskSpec, derive_seed, evaluate, simulate, task_outcome
from trialflow.engine import program, trials
from trialflow.engine.evaluation import trial_row
from trialflow.engine.trials import run_trials
from trialflow.specs.numerics import Numerics

KERNEL = Numerics(engine="kernel")
DIVERGING = {"lrate_wmat": 1e30, "rectify": False}


def assert_identical(a, b):
    pd.testing.assert_frame_equal(a, b, check_exact=True)


def test_rows_carry_their_coordinates_and_seeds():
    rows = evaluate(target(blocks=2, trials_per_block=2, warmup=10, root_seed=4101))
    assert rows[["block", "trial"]].to_numpy().tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]
    assert rows["world_seed"].dtype == np.uint64
    assert rows["world_seed"].tolist()[2] == derive_seed(4101, "world", 2, 1)
    assert set(rows["window"]) == {50}
    assert rows["rate_mean"].nunique() == 4


def test_a_trial_is_the_same_whatever_else_runs(monkeypatch):
    rows = evaluate(target(blocks=7), threads=1)
    assert_identical(evaluate(target(blocks=7), threads=3), rows)
    assert_identical(evaluate(target(blocks=3)), rows.head(3))
    later = run_trials(
        resolved(blocks=7), range(5, 7), lambda result: result.rate_mean, numerics=KERNEL
    )
    assert list(later) == rows["rate_mean"].tolist()[5:]
    monkeypatch.setattr(trials, "TICKS_PER_CALL", 7)
    assert_identical(evaluate(target(blocks=7)), rows)


def test_wide_batches_as_on_a_gpu_give_the_same_trials(monkeypatch):
    cart = target(task="cartpole_plank_easy", blocks=6)
    narrow = evaluate(cart, dtype="float64")
    assert program.batch_width(resolved().composition, "gpu") > 1
    monkeypatch.setattr(program, "batch_width", lambda composition, engine: 4)
    assert narrow["window"].nunique() > 1
    pd.testing.assert_frame_equal(evaluate(cart, dtype="float64"), narrow, rtol=1e-9)


def test_numbers_share_one_compilation():
    first = evaluate(target())
    compiled = program.program_for(program.separate(resolved(), KERNEL)[0]).run
    before = compiled._cache_size(), program.program_for.cache_info().misses
    second = evaluate(target(parameters={"leak": 0.9}, options={"x": 2}, horizon=80, warmup=3))
    assert (compiled._cache_size(), program.program_for.cache_info().misses) == before
    assert first["rate_mean"][0] != second["rate_mean"][0]


def test_an_episode_stops_at_the_fall():
    sim = simulate("cartpole_plank_easy", "null_random", horizon=10**9, record=[])
    shown = simulate("cartpole_plank_easy", "null_random", record=["pole_angle"])
    angles = np.abs(shown.recording["pole_angle"])
    assert task_outcome(sim).raw == len(angles)
    assert angles[:-1].max() <= 0.2095 < angles[-1]


def test_paired_conditions_meet_the_same_starts():
    starts = [
        evaluate(target(node, "cartpole_plank_easy", blocks=3))["initial_state"].tolist()
        for node in ("falandays", "null_random")
    ]
    assert starts[0] == starts[1]
    assert len({tuple(json.loads(start)) for start in starts[0]}) == 3


def test_only_ticks_after_the_warmup_are_scored_and_recorded():
    channels = ["heading", "stimulus", "rate"]
    sim = simulate("tracking", n_nodes=30, horizon=700, warmup=90, record=channels)
    seen = sim.recording
    assert seen["tick"].tolist() == list(range(91, 701))
    errors = seen["heading"] - seen["stimulus"]
    assert task_outcome(sim).raw == pytest.approx(np.cos(errors).mean(), abs=1e-6)
    assert sim.metrics["rate_mean"] == pytest.approx(seen["rate"].mean())
    assert sim.metrics["rate_var"] == pytest.approx(seen["rate"].var(), rel=1e-4)
    sparse = simulate(
        "tracking", n_nodes=30, horizon=700, warmup=90, record=channels, record_every=7
    )
    np.testing.assert_array_equal(sparse.recording["heading"], seen["heading"][6::7])
    assert sparse.metrics == sim.metrics


def test_samples_stay_on_their_grid_when_an_episode_ends():
    sim = simulate("cartpole_plank_easy", "null_random", record=["cart_x"], record_every=4)
    assert sim.recording["tick"].tolist() == list(range(4, int(task_outcome(sim).raw) + 1, 4))
    assert task_outcome(pickle.loads(pickle.dumps(sim))) == task_outcome(sim)


def test_a_long_sum_keeps_its_precision_in_float32():
    still = {"theta0": 1, "phi0": 0, "stim_speed_rad": 0, "movement_amp": 0}
    task = TaskSpec("tracking", still)
    sim = simulate(task, "null_rate", n_nodes=2, horizon=500_000)
    assert task_outcome(sim).raw == pytest.approx(math.cos(1), abs=1e-6)
    assert sim.metrics["rate_mean"] == pytest.approx(0.035, abs=4 * (0.035 / 10**6) ** 0.5)


@pytest.mark.parametrize(("rate", "alive"), [(0, False), (0.3, True), (1, False)])
def test_liveness(rate, alive):
    rows = evaluate(target("null_rate", parameters={"target_rate": rate}))
    assert rows["liveness"].tolist() == [alive]


@pytest.mark.parametrize(("raw", "expected"), [(-0.2, (0, "floor")), (0.4, (0.4, "none"))])
def test_normalised_scores_say_when_they_are_clipped(raw, expected):
    result = trials.TrialResult(1, 1, 60, True, {"track_score": raw}, 0.1, 0.1, None)
    row = trial_row(resolved(task="tracking"), result)
    assert (row["normalized_score"], row["normalized_bound"]) == expected


def test_divergence_keeps_its_row_and_has_no_score():
    [row] = evaluate(target(parameters=DIVERGING)).to_dict("records")
    assert row["status"] == "nonfinite"
    assert math.isnan(row["raw_score"])
    sim = simulate(target(parameters=DIVERGING).composition, horizon=60)
    assert sim.status == "nonfinite"
    assert math.isnan(task_outcome(sim).raw)


def test_the_wrong_kind_of_spec_is_named():
    with pytest.raises(TypeError, match="expected EvaluationTarget, but got CompositionSpec"):
        evaluate(target().composition)


def test_simulate_uses_the_preset():
    composition = simulate("wall", horizon=5, parameters={"leak": 0.5}).target.composition
    assert (composition.n_nodes, composition.parameters["input_weight"]) == (200, 4)
    assert composition.parameters["leak"] == 0.5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"record": ["spike"]}, "did you mean 'spikes'"),
        ({"dtype": "float16"}, "dtype"),
        ({"node": "falanday"}, "did you mean 'falandays'"),
    ],
)
def test_bad_arguments(keys, message):
    with pytest.raises(InvalidInput, match=message):
        simulate("wall", **keys)

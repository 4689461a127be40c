"""Our score and rate distributions against BrainlessLab's, wiring and world draws included."""

import numpy as np
import pandas as pd
import pytest

from support.reference import reference
from trialflow import DEFAULT_REGISTRY, CompositionSpec, EvaluationSpec, EvaluationTarget, evaluate

CONDITIONS = [
    f"{node}_{task}"
    for task in ("tracking_2000", "pong_7200", "wall", "plank_easy", "cartpole")
    for node in ("falandays", "null_random")
] + ["sorn_tracking_2000"]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_means_lie_within_four_standard_errors(condition):
    theirs = pd.read_csv(reference("brainlesslab/scores.csv")).query("condition == @condition")
    first = theirs.iloc[0]
    task = "cartpole_plank_easy" if "plank" in condition else first.task
    composition = DEFAULT_REGISTRY.default_composition(first.node, task)
    composition = composition or CompositionSpec("c", first.node, task, first.n_nodes)
    evaluation = EvaluationSpec(len(theirs), horizon=first.horizon, warmup=first.warmup)
    ours = evaluate(EvaluationTarget("c", composition, evaluation), dtype="float64")

    columns = {"raw_score": "hit_rate_after_warmup" if task == "pong" else "raw"}
    if "cartpole" not in task:  # their CartPole rate runs on after the fall
        columns["rate_mean"] = "rate_mean"
    for our_column, their_column in columns.items():
        a, b = ours[our_column], theirs[their_column]
        print(f"{condition} {our_column}: {a.mean():.3f} ± {a.sem():.3f}, {b.mean():.3f}")
        assert a.notna().all()
        assert abs(a.mean() - b.mean()) <= 4 * np.hypot(a.sem(), b.sem())

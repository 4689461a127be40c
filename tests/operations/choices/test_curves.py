"""The tables `curves`, `stay` and `psychometric`, of subjects whose answers are known."""

import math

import numpy as np
import pandas as pd
import pytest

from calibration.subjects.observers import CONTRASTS, observer
from trialflow.analysis.statistics import wilson_ends
from trialflow.operations.choices.run.curves import curves, stay
from trialflow.operations.choices.run.job import analyse
from trialflow.operations.choices.run.subjects import Design, Subject
from trialflow.operations.choices.spec.models import Model

NAN = math.nan


def subject(choice, by=(), options="lr", **columns):
    """A choice is a letter, or a dash for no answer. Its stimulus is any column `x`."""
    usual = {"session": 1, "trial": 1, "status": "analysed", "reward": NAN, "correct": NAN}
    rows = pd.DataFrame(usual | {"choice": [*choice], "rt": NAN} | columns)
    rows.loc[rows["choice"] == "-", ["choice", "status"]] = None, "no_answer"
    return Subject("animal", "a", rows, Design([*options], [*{"x"} & {*columns}], by, None, 0))


def test_a_curve_counts_only_analysed_trials():
    own = subject(
        "rrl-rl",
        x=[1, 1, 1, 1, 1, -1],
        status=["analysed"] * 4 + ["where", "analysed"],
        reward=[3, 0.5, 0, 0, 0, NAN],
        rt=[0.1, 0.2, 0.9, 5, 5, NAN],
    )
    first, second = curves(own).to_dict("records")
    ends = wilson_ends(2 / 3, 3)
    assert second == pytest.approx(
        {"value": 1, "n": 3, "share": 2 / 3, "accuracy": 2 / 3, "rt_mean": 0.4, "rt_median": 0.2}
        | dict(
            zip(["ci_lower", "ci_upper", "accuracy_lower", "accuracy_upper"], 2 * ends, strict=True)
        )
    )
    assert (first["share"], first["n"]) == (0, 1)
    assert np.isnan([first["accuracy"], first["rt_mean"]]).all()


def test_accuracy_is_from_correct_before_reward_with_any_number_of_options():
    own = subject("abcc", options="abc", x=1.0, correct=[1, 1, 1, 0], reward=[0, 0, 1, 0])
    assert curves(own)[["share", "accuracy"]].to_numpy().tolist() == [[0.5, 0.75]]


def test_without_a_stimulus_there_is_a_row_for_each_by_and_for_its_gaps():
    assert curves(subject("lrr")).empty
    table = curves(subject("lrrr", ["drug"], drug=["on", "on", "off", None]))
    assert table["drug"].fillna("").tolist() == ["off", "on", ""]
    assert table["share"].tolist() == [1, 0.5, 1]
    assert table["value"].isna().all()


def test_animals_and_networks_share_values_whatever_their_arithmetic():
    animal = subject("lrlrl", x=[0.1 + 0.2, 0.3, 0.3 - 0.1 - 0.2, 1e-8, 1e-7])
    network = subject("lrlr", x=np.array([0.3, -0.0, 1e-8, 1e-7], np.float32).astype(float))
    for own in animal, network:
        assert curves(own)["value"].tolist() == [0, 1e-8, 1e-7, 0.3]


def test_many_values_are_binned_and_another_subject_can_take_those_bins():
    animal = subject("l" * 40 + "r" * 50, x=np.arange(90.0))
    table = curves(animal)
    assert table["value"].tolist() == [4.5 + 10 * n for n in range(9)]
    assert table["share"].tolist() == [0] * 4 + [1] * 5
    agent = curves(subject("lrr", x=[-50, 9.4, 9.6]), like=animal)
    assert agent[["value", "n"]].to_numpy().tolist() == [[4.5, 2], [14.5, 1]]


def test_a_stay_follows_the_last_answer_of_its_session():
    own = subject(
        "l-lrr" + "rl",
        ["road"],
        session=[1] * 5 + [2] * 2,
        status=["analysed"] * 3 + ["where"] + ["analysed"] * 3,
        reward=[2, 0, 0, 0.5, 0, 0, 1],
        road=[*"abbbabb"],
    )
    assert stay(own)[["road", "reward", "n", "stay"]].to_numpy().tolist() == [
        ["a", 1, 1, 1],  # across the missed trial
        ["b", 0, 1, 0],  # in the second session
        ["b", 1, 1, 1],  # after the trial that `where` left out
    ]
    assert stay(subject("lr", session=[1, 2])).empty


def test_each_by_has_its_psychometric_fit_or_a_note():
    rng = np.random.default_rng(0)
    parts = [
        observer(rng, rng.choice(CONTRASTS, n), (bias, 20, 0.05, 0.05))
        for n, bias in ((3_000, -10), (3_000, 10), (20, 0))
    ]
    own = subject(
        ["lr"[choice] for part in parts for choice in part.choice],
        ["block"],
        x=np.concatenate([part.stimulus for part in parts]),
        block=np.repeat([1, 2, 3], [*map(len, parts)]),
    )
    table = dict(analyse(own, [Model("psychometric", "psychometric", {})], False))["psychometric"]
    assert table["n"].tolist() == [3_000, 3_000, 20]
    assert table["bias"].tolist() == pytest.approx([-10, 10, NAN], abs=2.5, nan_ok=True)
    assert table["note"].isna().tolist() == [True, True, False]
    assert "at least 40 trials" in table["note"][2]

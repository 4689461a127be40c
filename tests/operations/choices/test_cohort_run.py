"""Sessions, learning and groups, from a config to its tables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

from support.running import gathering_apart, run_here
from support.trial_files import choices_plan
from trialflow import read_record
from trialflow.operations.choices.tables.groups import TOO_FEW, group_tables

NAMES = [
    "files",
    "sessions",
    "trials",
    "learning",
    "learning_curves",
    "psychometric",
    "parameters",
    "groups",
]
GROUP = {f"m{n}": "wt" if n < 5 else "ko" for n in range(10)}


def animal(number):
    """The wild type guesses for 150 trials and then is good. The others go on guessing."""
    rng, trial = np.random.default_rng(number), np.arange(600)
    contrast = rng.choice([-1, -0.5, 0.5, 1], len(trial))
    knows = (trial >= 150) & (number < 5)
    right = rng.random(len(trial)) < special.expit(4 * contrast * knows)
    columns = {"subject": f"m{number}", "session": np.repeat([1, 2, 4], 200), "contrast": contrast}
    columns |= {"choice": np.where(right, "right", "left"), "side": trial // 20 % 2}
    columns |= {"correct": 1 * (right == (contrast > 0)), "rt": 0.5 + 0.01 * (number % 5)}
    return pd.DataFrame(columns).assign(early=1 * (trial % 200 == 0))


def run(folder, groups):
    pd.Series(groups, name="group").rename_axis("subject").to_csv(folder / "groups.csv")
    with gathering_apart():
        return run_here(folder / "config.yaml", "gather_tables")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    pd.concat(map(animal, range(10))).to_csv(folder / "trials.csv", index=False)
    section = {"trials": "trials.csv", "stimulus": "contrast", "by": "side", "where": "early == 0"}
    section |= {"models": ["history"], "groups": "groups.csv", "exclude": {"m9/4": "jam"}}
    data = {"id": "s", "operations": {"c": {"choices": section}}}
    (folder / "config.yaml").write_text(json.dumps(data))
    run(folder, GROUP)
    return folder


@pytest.fixture(scope="module")
def tables(folder):
    paths = {path.stem: path for path in folder.glob("results/**/data/*.parquet")}
    return {name: pd.read_parquet(paths[name]) for name in (*NAMES, "group_contrasts")}


def contrasts(tables):
    return group_tables(tables, ["side"], 0)["group_contrasts"]


def changed(tables, change, *names):
    return tables | {name: change(tables[name]) for name in names or NAMES[1:-1]}


def test_every_session_and_row_is_accounted_for(tables):
    own = tables["sessions"].query("subject == 'm9'").set_index("session")
    assert own["status"].tolist() == ["analysed", "analysed", "missing", "excluded"]
    assert own.loc[4, ["note", "label", "trials", "group"]].tolist() == ["jam", "4", 200, "ko"]
    successes = animal(9)["correct"][1:200].sum()
    assert own.loc[1, ["analysed", "where", "successes"]].tolist() == [199, 1, successes]
    counts = tables["files"].loc[0, ["rows", "excluded", "where", "analysed"]]
    assert counts.tolist() == [6_000, 200, 29, 5_771]
    assert len(tables["trials"]) == 5_771


def test_learning_is_found_where_it_began(tables):
    learning = tables["learning"].set_index("subject")
    learners = learning.query("group == 'wt'")
    assert learners["learning_trial"].between(100, 175).all()
    assert (learners["last_score"] > 0.8).all()
    assert learning.query("group == 'ko'")["learning_trial"].count() <= 1
    curve = tables["learning_curves"].query("subject == 'm0'")
    assert (len(curve), *curve["trial"].iloc[[0, -1]]) == (500, 1, 597)
    assert curve["estimate"].iloc[-1] == learning.loc["m0", "final_estimate"]


def test_groups_are_described_on_all_trials_and_compared_on_those_in_common(tables):
    scores = {name: animal(n).query("early == 0")["correct"] for n, name in enumerate(GROUP)}
    described = tables["groups"].query("group == 'wt'").set_index("measure")["value"]
    assert described["score"] == pytest.approx(np.mean([*scores.values()][:5]))
    assert described["rt"] == pytest.approx(0.52)
    found = tables["group_contrasts"].set_index("measure")
    shared = [own.iloc[:398].mean() for own in scores.values()]
    score = found.loc["score"]
    assert score[["group", "other", "sessions", "choices"]].tolist() == ["ko", "wt", 2, 398]
    assert score["difference"] == pytest.approx(np.mean(shared[5:]) - np.mean(shared[:5]))
    # Three measures, in a family with two thirds of the risk.
    assert score[["p_value", "p_holm"]].tolist() == pytest.approx([2 / 252, 4.5 * 2 / 252])
    assert found.loc["rt", ["difference", "p_value"]].tolist() == pytest.approx([0, 1])
    assert found.loc["contrast", ["family", "model", "note"]].tolist() == [
        "models",
        "history",
        TOO_FEW,
    ]


def test_curves_are_compared_for_each_by_and_states_not_at_all(tables):
    curves = tables["learning"][["source", "subject", "group"]].merge(
        pd.DataFrame({"side": [0.0, 1.0]}), "cross"
    )
    curves["bias"] = curves["side"] * (curves["group"] == "ko")
    curves = tables["psychometric"].reindex(curves.index).assign(**curves)
    states = tables["parameters"].assign(state=1)
    found = contrasts(tables | {"psychometric": curves, "parameters": states})
    fits = found[found["family"] != "performance"]
    assert fits[["measure", "by", "difference"]].to_numpy().tolist() == [
        ["bias", "side = 0", 0],
        ["bias", "side = 1", 1],
    ]


def test_fits_to_unequal_training_are_not_tested(tables):
    found = contrasts(changed(tables, lambda t: t.query("group == 'ko' or session < 2"), "trials"))
    fits = found[found["family"] == "models"]
    assert fits["p_holm"].isna().all()
    assert "unequal training" in fits["note"].iloc[0]


@pytest.mark.parametrize("sources", [("animal", "simulated_file"), ("model", "model")])
def test_neither_two_sources_nor_conditions_are_compared(tables, sources):
    source = dict(zip(("wt", "ko"), sources, strict=True))
    found = group_tables(changed(tables, lambda t: t.assign(source=t["group"].map(source))), [], 0)
    assert found["group_contrasts"].empty
    assert {*found["groups"]["source"]} == {*sources}


def test_a_reward_rate_is_not_set_beside_accuracies(tables):
    learning = tables["learning"].copy()
    learning.loc[learning["subject"] == "m0", ["scored_by", "chance"]] = "reward", np.nan
    found = contrasts(tables | {"learning": learning}).set_index("measure")["left_out"]
    assert found[["score", "learning_trial", "rt"]].tolist() == [1, 1, 0]


def test_new_groups_fit_nothing_again(folder, tables):
    assert run(folder, dict.fromkeys(GROUP, "all")) == ["gather_tables"]


def test_a_subject_that_never_answered_keeps_its_trials_and_is_in_no_comparison(tmp_path):
    groups = {"a": "x", "b": "x", "c": "y", "d": "y"}
    rows = [
        f"{name},{group},{n % 2},{n % 3 > 0}" for name, group in groups.items() for n in range(60)
    ]
    lines = ["subject,group,choice,correct", *rows, "mute,x,,", "mute,x,,"]
    choices_plan(tmp_path, {"v.csv": "\n".join(lines)})
    study = json.loads((tmp_path / "config.yaml").read_text()) | {"execution": {"reports": []}}
    (tmp_path / "config.yaml").write_text(json.dumps(study))
    run_here(tmp_path / "config.yaml")
    tables = read_record(tmp_path / "results/s/c").tables
    assert tables["trials"].query("subject == 'mute'")["status"].tolist() == ["no_answer"] * 2
    assert (
        tables["skipped"].query("subject == 'mute'")["reason"].item() == "no trial is left to fit"
    )
    assert tables["groups"].query("measure == 'score'")["n"].tolist() == [2, 2]

"""Networks as the models of conditions: trained, waited for, and tested on other delays."""

import copy
import json
import shutil
from contextlib import chdir

import numpy as np
import pytest

from support.running import run_here
from support.trained import composition_of
from trialflow import InvalidInput, derive_seed, load_network, read_plan, read_record, simulate
from trialflow.cogtask.batching import Parts
from trialflow.specs.cognitive.network import MAX_HELD_OUT
from trialflow.specs.cognitive.simulated import CognitiveOptions
from trialflow.workflow.planning import plan_jobs
from trialflow.workflow.study import load_study
from trialflow.worlds.cognitive.building import build_task

pytestmark = pytest.mark.usefixtures("unoptimised")

TASK = {
    "inputs": {"fixation": 1, "cue": 2},
    "outputs": {"fixation": 1, "choice": 2},
    "variables": {"side": {"choice": 2}},
    "phases": [
        {
            "name": "cue",
            "duration": 20,
            "inputs": {"cue": {"one_hot": "side"}},
            "noise": {"cue": 3},
        },
        {"name": "delay", "duration": 20, "inputs": {"fixation": 1}},
        {"name": "response", "duration": 40, "label": "1 + side"},
        {"name": "rest", "duration": 20, "inputs": {"fixation": 1}},
    ],
}
"""It goes on after its response, and its noise keeps every network well below 100%."""
TRAIN = {
    "task": "side",
    "network": {"kind": "rate", "units": 8, "tau": 40},
    "learning_rate": 0.03,
    "steps": 150,
    "checkpoint_every": 150,
    "seeds": [3, 5],
}
DELAYS = {"parameter": "task_options.durations.delay", "values": ["20 ms", "20 s"]}
STUDY = {
    "id": "s",
    "execution": {"reports": []},
    "tasks": {"side": TASK},
    "evaluation": {"blocks": 8, "trials_per_block": 64},
    "conditions": {
        "both": {"model": {"operation": "rnn", "seed": "all"}},
        "few": {"model": {"operation": "rnn", "seed": "all"}, "evaluation": {"blocks": 2}},
    },
    "operations": {
        "rnn": {"train": TRAIN},
        "score": {"benchmark": {"cases": [{"id": "own", "conditions": ["both"]}]}},
        "delays": {"sweep": {"target": "few", "axes": [DELAYS]}},
    },
}


def saved(folder, study):
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml"


def job_names(folder, study, stage):
    with chdir(folder):
        jobs = plan_jobs(load_study(saved(folder, study)))
    return {job.name for job in jobs if job.stage == stage}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    run_here(saved(folder, STUDY))
    return folder


def test_each_networks_score_agrees_with_its_training_record(folder):
    trained, scored = (read_record(folder / "results/s" / name) for name in ("rnn", "score"))
    held_out = trained.tables["trials"].groupby("seed")["score"].mean()
    own = scored.tables["trials"].groupby("replicate")["raw_score"].mean()
    assert own.index.tolist() == [3, 5]
    assert held_out.between(0.7, 0.95).all()
    error = np.sqrt(held_out * (1 - held_out) * (1 / 512 + 1 / 2_000))
    assert (abs(own.to_numpy() - held_out) < 3 * error).all()
    [row] = scored.summary["statistics"]
    assert (row["n"], row["inference_unit"]) == (2, "seed")


def test_it_is_scored_on_neither_its_training_trials_nor_its_held_out_ones(folder):
    """The noise of its first input tells each trial from all others."""
    composition = composition_of(folder / "results/s/rnn", 3, response_phase="response")
    met = [simulate(composition, seed=root, record="receptors") for root in (0, 3)]
    first_inputs = np.array([each.recording["receptors"][0] for each in met])
    task = build_task(CognitiveOptions(**composition.task_options).request(), seed=0)[0]
    for seed, first in ((0, 0), (derive_seed(3, "training_trials", 0), MAX_HELD_OUT)):
        task.seed = seed
        known = np.asarray(task.draw_batch(TRAIN["steps"] * 32, first, Parts()).inputs[0])
        assert abs(known[None] - first_inputs[:, None]).max(axis=2).min() > 1e-5


def test_a_sweep_tests_the_networks_on_a_delay_that_they_never_saw(folder):
    tables = read_record(folder / "results/s/delays").tables
    assert tables["sweep_cells"][DELAYS["parameter"]].tolist() == DELAYS["values"]
    assert tables["trials"].groupby("cell")["window"].unique().tolist() == [[4], [1003]]
    assert tables["fresh_trials"]["replicate"].value_counts().to_dict() == {3: 128, 5: 128}


def test_a_record_names_its_networks_without_holding_them(folder):
    record = folder / "results/s/score"
    [target] = read_record(record).resolved["targets"]
    assert (target["model"]["path"], target["model"]["seed"]) == ("results/s/rnn", "all")
    assert not {"layout", "weights"} & target["parameters"].keys()
    with chdir(folder):
        assert read_plan(record / "request.toml").targets[0].model.coordinates_sha256


def test_a_finished_record_gives_the_same_trials_without_running_them(folder, tmp_path):
    shutil.copytree(folder / "results", tmp_path / "results")
    shutil.copytree(folder / "results/s/rnn", tmp_path / "kept")
    study = STUDY | {
        "tasks": {},
        "conditions": {"both": {"model": {"path": "kept", "seed": 5}}},
        "operations": {"again": STUDY["operations"]["score"]},
    }
    chunks = {*tmp_path.glob("results/s/_jobs/chunks/*")}
    run_here(saved(tmp_path, study))
    again, first = (read_record(tmp_path / "results/s" / n).tables for n in ("again", "score"))
    first = first["trials"].query("replicate == 5")
    assert again["trials"]["raw_score"].tolist() == first["raw_score"].tolist()
    assert len({*tmp_path.glob("results/s/_jobs/chunks/*")} - chunks) == 1  # its example trial


def test_training_anew_simulates_anew_and_a_frozen_record_gives_its_own_networks(folder, tmp_path):
    longer = copy.deepcopy(STUDY)
    longer["operations"]["rnn"]["train"]["steps"] += 1
    before = job_names(tmp_path, STUDY, "simulate_trials")
    assert not before & job_names(tmp_path, longer, "simulate_trials")

    shutil.copytree(folder / "results", tmp_path / "results")
    frozen = STUDY | {"evidence_state": "frozen", "version": "1.0.0", "title": "t", "question": "q"}
    run_here(saved(tmp_path, frozen | {"operations": {"rnn": STUDY["operations"]["rnn"]}}))
    shutil.rmtree(tmp_path / "results/s/_jobs")
    operations = {"rnn": STUDY["operations"]["rnn"], "later": STUDY["operations"]["score"]}
    assert "train_network" not in run_here(saved(tmp_path, frozen | {"operations": operations}))
    later, first = (read_record(tmp_path / "results/s" / name) for name in ("later", "score"))
    assert later.tables["trials"].equals(first.tables["trials"])


def test_a_varied_training_with_a_combination_that_diverges(tmp_path):
    train = TRAIN | {"vary": {"learning_rate": [0.03, 1e30]}}
    model = {"operation": "rnn", "seed": 3}
    study = STUDY | {
        "evaluation": {"blocks": 2},
        "conditions": {
            "sound": {"model": model | {"variant": 1}},
            "lost": {"model": model | {"variant": {"learning_rate": 1e30}}},
        },
        "operations": {
            "rnn": {"train": train | {"seeds": [3]}},
            "score": {
                "benchmark": {
                    "cases": [{"id": "c", "conditions": ["sound", "lost"], "baseline": "sound"}]
                }
            },
        },
    }
    run_here(saved(tmp_path, study))
    record = read_record(tmp_path / "results/s/score")
    assert record.tables["trials"]["status"].tolist() == ["ok", "ok", "nonfinite", "nonfinite"]
    assert "lost has no network for seed 3" in " ".join(record.summary["warnings"])
    assert load_network(tmp_path / "results/s/rnn", variant={"learning_rate": 0.03}).units == 8
    with pytest.raises(InvalidInput, match="variant: should name one of the 2 combinations"):
        load_network(tmp_path / "results/s/rnn")
    with pytest.raises(InvalidInput, match="seed: 3 diverged"):
        load_network(tmp_path / "results/s/rnn", variant=2)


def test_a_path_inside_a_record_is_answered_with_the_record(folder, tmp_path):
    inside = {"model": {"path": str(folder / "results/s/rnn/data/weights.parquet"), "seed": 5}}
    study = STUDY | {"conditions": {"both": inside}}
    study["operations"] = {"again": STUDY["operations"]["score"]}
    with pytest.raises(InvalidInput, match=r"inside a training's record; give its folder, .*rnn"):
        load_study(saved(tmp_path, study))

"""Files from other labs' rigs, unchanged, give their known counts from a config alone."""

import json

import pytest

from support.projects import command
from support.reference import reference
from support.running import run_here
from trialflow import read_record

FORAGING = {
    "columns": {"choice": "animal_response"},
    "values": {"choice": {0: "left", 1: "right", 2: "none"}},
    "derive": {"reward": "rewarded_historyL or rewarded_historyR"},
}
MAPPINGS = {
    "foraging": {"files": "727456_*.nwb", **FORAGING},
    "one_trial": {"files": "705599_*.nwb", **FORAGING},
    "nested": {
        "files": "BeadlDataSample.mat",
        "derive": {
            "choice": "'left' if missing(TimeOut) else 'right'",
            "reward": "not missing(Reward)",
        },
    },
    "whiskers": {
        "files": "session_file01.mat",
        "derive": {
            "choice": "'left' if missing(RightReward) else 'right'",
            "correct": "not missing(HIT)",
        },
    },
    "pellets": {
        "files": "example_rat_multipellet",
        "format": "medpc",
        "times": "D",
        "events": "E",
        "time_unit": 0.01,
        "trial_starts": 6,
        "derive": {"choice": "'left' if missing(event_7) else 'right'"},
    },
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rigs")
    (folder / "rigs").symlink_to(reference("choices/rigs"))
    entries = [keys | {"files": f"rigs/{keys['files']}"} for keys in MAPPINGS.values()]
    section = {"trials": entries, "options": ["left", "right"], "models": ["history"]}
    study = {"id": "s", "operations": {"c": {"choices": section}}, "execution": {"reports": []}}
    (folder / "config.yaml").write_text(json.dumps(study))
    run_here(folder / "config.yaml")
    return read_record(folder / "results/s/c").tables


@pytest.fixture(scope="module")
def trials(tables):
    return dict([*tables["trials"].groupby("subject")])


def test_nwb(tables, trials):
    mouse = trials["727456"]
    assert len(mouse) == 225
    assert [(mouse["choice"] == side).sum() for side in ("left", "right")] == [73, 145]
    assert ((mouse["status"] == "no_answer").sum(), mouse["reward"].sum()) == (7, 76)
    assert tables["files"]["rows"].tolist()[:2] == [225, 1]
    assert trials["705599"]["status"].tolist() == ["no_answer"]


def test_bpod(trials):
    nested, whiskers = trials["BeadlDataSample"], trials["session_file01"]
    assert (len(nested), nested["reward"].sum(), nested["TimeOut"].count()) == (153, 98, 55)
    assert whiskers[["choice", "correct"]].to_numpy().tolist() == 2 * [["right", 1]]


def test_medpc(trials):
    """The program's own counters, in the array C, are 153, 81 and 18."""
    rat = trials["R101"]
    assert (len(rat), rat["event_7"].count(), rat["event_8"].count()) == (153, 81, 18)
    flags = ["--format", "medpc", "--times", "D", "--events", "E", "--time-unit", 0.01]
    printed = command(reference("choices/rigs"), "describe", "example_rat_multipellet", *flags)
    assert "has 2,064 rows" in printed

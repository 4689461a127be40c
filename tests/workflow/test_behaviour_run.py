"""One run: two real rats, groups from files, a rig in mid-study, and models of all kinds."""

import json

import numpy as np
import pandas as pd
import pytest
from nwbinspector import inspect_nwbfile
from pynwb import NWBHDF5IO

from support.manual import undocumented
from support.mazes import Scripted
from support.pages import Page
from support.projects import CHECKOUT
from support.running import run_here
from support.searches import evolve
from trialflow import read_record

pytestmark = pytest.mark.usefixtures("unoptimised")

NAME = "<b> $x$"
RATS = CHECKOUT / "config/examples/rats"
W = {"control": "w_alternation", "start": "home", "max_visits": 30}
MAZE = {"task": "maze", "task_options": {"protocol": "w", "sessions": 2}}
RAT = {"species": "Rattus norvegicus", "sex": "F", "date_of_birth": "2025-01-31"}
SIX = {"files": str(RATS / "sixarm_rat.csv"), "protocol": "six", "keep": {"poke": 1}}
STUDY = {
    "id": "maze",
    "title": "Alternation",
    "lab": {
        "institution": "Example Institute",
        "experimenter": "Lab, Example",
        "keywords": ["maze"],
    },
    "protocols": {
        "w": W,
        "anywhere": W | {"start": "any"},
        "six": W | {"total_arms": 6, "open_all_arms": True},
    },
    "rigs": {"box": {"device": "keyboard"}, "virtual": {"device": "simulated"}},
    "subjects": {"rat": RAT | {"rig": "box"}, "demo": {"rig": "virtual"}},
    "schedule": [
        {"sessions": 1, "protocol": "w"},
        {"sessions": 2, "protocol": "w", "subjects": "rat"},
    ],
    "evaluation": {"blocks": 3},
    "conditions": {
        NAME: MAZE | {"node": "q_learning"},
        "a": MAZE | {"node": "falandays", "n_nodes": 20, "evaluation": {"root_seed": 1}},
        "evolved": {"model": {"operation": "search", "id": "selected"}},
    },
    "operations": {
        "search": evolve(training=["a"], run={"iterations": 1}),
        "rats": {
            "behaviour": {
                "protocol": "w",
                "visits": [
                    str(RATS / "wtrack_rat.csv"),
                    SIX | {"sequence_from": ["left", "home", "right"]},
                ],
            }
        },
        "all": {
            "behaviour": {
                "protocol": "w",
                "visits": [
                    "cohort.csv",
                    {"files": str(RATS / "wtrack_rat.csv"), "protocol": "anywhere"},
                ],
                "subjects": "all",
                "exclude": {"rat/3": "feeder jam"},
                "conditions": [NAME, "evolved"],
            }
        },
    },
}
WALK = [2, 1, 2, 1, 3, 2, 2, 1]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("behaviour")
    Scripted(folder, protocols={"w": W}, schedule=STUDY["schedule"][:1]).run(
        "start", *(z for arm in WALK for z in (arm, arm / 4, 0))
    )
    cycles = {"good": [2, 1, 2, 3], "lost": [1, 3]}
    rows = [
        (f"{group}{n}", group, arm)
        for group, cycle in cycles.items()
        for n in range(4)
        for arm in [1, 3] * n + cycle * (40 // len(cycle))
    ]
    pd.DataFrame(rows, columns=["subject", "group", "arm"]).to_csv(
        folder / "cohort.csv", index=False
    )
    (folder / "config.yaml").write_text(json.dumps(STUDY))
    run_here(folder / "config.yaml")
    return folder / "results/maze"


def test_the_real_rats_give_their_known_figures(results):
    record = read_record(results / "rats")
    totals = record.tables["subjects"].set_index("subject")
    assert totals.drop(columns=["source", "group", "choices", "returns"]).to_dict("list") == {
        "sessions": [15, 51],
        "visits": [1_042, 3_281],
        "successes": [921, 2_760],
        "inbound_correct": [502, 1_546],
        "inbound_choices": [530, 1_661],
        "outbound_correct": [419, 1_191],
        "outbound_choices": [497, 1_569],
        "crossings": [28, 78],
        "reentries": [0, 0],
        "disagreements": [0, 0],
        "longest_run": [83, 77],
    }
    own = {
        name: record.tables[name].query("subject == 'wtrack_rat'")
        for name in ("transitions", "learning", "curves")
    }
    assert own["transitions"]["count"].tolist() == [0, 254, 14, 253, 0, 244, 14, 248, 0]
    # Smith et al.'s own approximation, with its fitted variance, gives these trials and estimates.
    for series, trial, curve in [
        ("outbound", 45, [0.511, 0.744, 0.934]),
        ("inbound", 33, [0.460, 0.951, 0.9995]),
    ]:
        [row] = own["learning"].query(f"series == {series!r}").itertuples()
        assert abs(row.learning_trial - trial) <= 6
        estimates = own["curves"].query(f"series == {series!r}")["estimate"].to_numpy()
        assert estimates[[0, 99, -1]] == pytest.approx(curve, abs=0.04)
    assert record.summary["warnings"] == []


def test_rule_blocks_follow_the_columns_and_no_row_is_lost(results):
    tables = read_record(results / "rats").tables
    blocks = tables["rule_blocks"].query("subject == 'sixarm_rat'")
    assert blocks["first_session"].tolist() == [15, 30, 36, 45, 54, 60]
    assert blocks["sequence"].tolist() == ["2 3 4", "1 2 3", "3 4 5", "2 4 6", "2 3 4", "4 5 6"]
    assert blocks["perseverative_share"].isna().tolist() == [True] + [False] * 5
    assert (blocks["null_lower"] < blocks["chance"]).all()
    assert (blocks["chance"] < blocks["null_upper"]).all()
    assert tables["files"][["rows", "filtered"]].to_numpy().tolist() == [[1_042, 0], [4_263, 602]]
    visits = tables["visits"]
    assert (len(visits), (visits["reason"] == "no_rule").sum()) == (1_042 + 4_263 - 602, 380)
    assert visits["trip"].value_counts().to_dict() == {
        "inbound": 530 + 1_661,
        "outbound": 497 + 1_569,
    }
    walkers = tables["fitted_curves"].query("strategy == 'random_walker' and series == 'all'")
    assert walkers.groupby("subject")["mean"].mean().tolist() == pytest.approx([0.2, 0.5], abs=0.01)


def test_journals_files_and_models_stand_in_one_table(results):
    record = read_record(results / "all")
    visits, sessions = record.tables["visits"], record.tables["sessions"]
    assert visits.groupby("source")["subject"].nunique().to_dict() == {
        "animal": 9,
        "model": 6,
        "simulated_rig": 2,
    }
    assert visits.groupby("subject")["disagrees"].sum().loc[lambda n: n > 0].to_dict() == {
        "wtrack_rat": 15
    }
    assert any(
        "disagrees with anywhere at 15 of 1,042" in text for text in record.summary["warnings"]
    )
    on_rig = read_record(results / "sessions/rat/001").tables["visits"]
    assert visits.query("subject == 'rat'")["reason"].tolist() == on_rig["reason"].tolist()
    assert sessions.query("subject == 'rat'")["status"].tolist() == [
        "analysed",
        "missing",
        "excluded",
    ]
    assert len(visits.query("group == 'evolved'")) == 3 * 60


def test_groups_are_compared_by_animal_and_one_that_never_learns_has_no_trial(results):
    tables = read_record(results / "all").tables
    contrasts = tables["group_contrasts"].set_index("measure")
    assert contrasts.loc["score", ["n", "n_other"]].tolist() == [4, 4]
    assert contrasts.loc[["score", "learning_trial"], "p_value"].tolist() == pytest.approx(
        [2 / 70] * 2
    )
    learnt = tables["learning"].query("series == 'all'").groupby("group")["learning_trial"].count()
    assert learnt[["good", "lost"]].tolist() == [4, 0]


def test_the_manual_has_every_column(results):
    assert undocumented(results / "rats") + undocumented(results / "all") == []


def test_reports(results):
    rats, both = (
        Page((results / name / "report/index.html").read_bytes()) for name in ("rats", "all")
    )
    assert "wtrack_rat learnt w from inbound trial 32 and outbound trial 50" in rats.text
    for words in ("0 of 4 have an inbound learning trial", "feeder jam", f"{NAME} (simulated)"):
        assert words in both.text
    assert "b" not in both.tags
    headline = next(iter(both.figures()))
    assert all(
        label in headline for label in ("good, n = 4", "evolved (simulated)", "best-fitting")
    )
    assert (
        "It has no NWB file, which would need the subject"
        in Page((results / "simulated_sessions/demo/001/report/index.html").read_bytes()).text
    )


def test_a_session_is_a_clean_nwb_file(results):
    path = results / "sessions/rat/001/data/session.nwb"
    assert [*inspect_nwbfile(path)] == []
    with NWBHDF5IO(path) as io:
        file = io.read()
        trials = file.trials.to_dataframe()
        assert trials["arm"].tolist() == WALK
        assert trials["success"].tolist() == [True, True, True, False, False, True, False, True]
        assert [each.tolist() for each in trials["possible"][:3]] == [[2], [1, 3], [2]]
        assert np.array_equal(trials["start_time"][1:], trials["stop_time"][:-1])
        assert file.processing["behavior"]["zone"].data[:4].tolist() == [2, 0, 1, 0]
        assert sum(file.events["food_pulses"]["on"][:]) == trials["food_units"].sum() == 5
        assert file.session_start_time.tzinfo
        assert file.subject.species == RAT["species"]

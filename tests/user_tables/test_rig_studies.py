"""Rigs' files as the trials of `choices` and the visits of `behaviour`."""

import json
import math
import sys

import pytest

from support import tables
from support.manual import blocks, passage
from support.rig_files import (
    TRIALS,
    medpc_text,
    pycontrol_text,
    write_bpod,
    write_examples,
    write_nwb,
)
from trialflow.specs.faults import InvalidInput
from trialflow.workflow.study import load_study

MEDPC = {"format": "medpc", "times": "D", "events": "E", "time_unit": 0.01}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    write_examples(folder := tmp_path_factory.mktemp("rigs"))
    return folder


def planned(folder, text):
    (folder / "config.yaml").write_text(text)
    return load_study(folder / "config.yaml").operations[0].plan


def choices(folder, **keys):
    return planned(
        folder, json.dumps({"id": "s", "operations": {"c": {"choices": {"trials": keys}}}})
    )


@pytest.mark.parametrize("heading", ["NWB", "Bpod", "pyControl", "MED-PC"])
def test_each_mapping_in_the_manual_gives_the_trials_that_were_run(examples, heading):
    plan = planned(examples, blocks(passage(f"rig-files.md#{heading}"), "yaml")[0])
    assert [*plan.subjects] == ["M1", "M2"]
    for subject in plan.subjects.values():
        own = subject.columns
        times = [None if math.isnan(rt) else rt for rt in own["rt"]]
        found = zip([each or None for each in own["choice"]], own["reward"], times, strict=True)
        assert [*found] == 2 * TRIALS
        assert [each.label[:10] for each in subject.sessions.values()] == [
            "2026-01-05",
            "2026-01-06",
        ]
    is_folded = heading in ("pyControl", "MED-PC")
    assert any("4 events come before" in each for each in plan.warnings) == is_folded


def test_the_manuals_pokes_are_visits(examples):
    plan = planned(examples, blocks(passage("rig-files.md#pyControl"), "yaml")[1])
    assert tables.arms(plan) == {name: 2 * [[2, 1, 2, 3, 2]] for name in ("M1", "M2")}
    assert plan.animals["M1"][0].visits.times == [1, 2, 3, 4, 5]


def test_visits_come_from_the_other_rigs_too(tmp_path):
    write_nwb(tmp_path / "a.nwb", {"arm": [2, 1, 2]}, "N")
    trials = [({"Reward": [0.5, 1]}, {"Tup": 1})] * 3
    write_bpod(tmp_path / "B_W_20260105_100000.mat", trials, TrialTypes=[2, 3, 2])
    text = medpc_text({"D": [1000, 2000, 3000, 4000], "E": [9, 1, 2, 3]}, "M")
    visits = [
        "a.nwb",
        {"files": "*.mat", "columns": {"arm": "TrialTypes"}},
        {"files": "m", **MEDPC, "columns": {"arm": "code"}, "drop": {"code": 9}},
    ]
    plan = tables.plan(tmp_path, {"m": text}, visits=visits)
    assert tables.arms(plan) == {"N": [[2, 1, 2]], "B": [[2, 3, 2]], "M": [[1, 2, 3]]}
    assert plan.animals["B"][0].visits.rewards == [None] * 3, "the time of a state is no reward"


def test_the_time_of_a_state_cannot_be_named_as_the_reward(tmp_path):
    write_bpod(tmp_path / "a.mat", [({"Reward": [0.5, 1]}, {"Tup": 1})] * 2, TrialTypes=[1, 2])
    with pytest.raises(InvalidInput, match=r'Reward holds times.*"not missing\(Reward\)"'):
        choices(tmp_path, files="a.mat", columns={"choice": "TrialTypes", "reward": "Reward"})


def test_a_pattern_names_the_subject_and_session(examples):
    keys = {"columns": {"choice": "animal_response"}, "drop": {"choice": 2}}
    plan = choices(examples, files="nwb/M{subject}-{session}.nwb", **keys)
    assert {name: [*own.sessions] for name, own in plan.subjects.items()} == {
        "1": [3, 4],
        "2": [3, 4],
    }
    keys = {"trial_starts": 2, "derive": {"choice": "missing(event_5)"}}
    plan = choices(examples, files="medpc/!2026-01-{session}", **MEDPC, **keys)
    assert [[*own.sessions] for own in plan.subjects.values()] == [[5, 6], [5, 6]]


def test_a_session_may_lack_a_state_or_have_no_trials(tmp_path):
    days = {
        "a.tsv": [(1, "state", "cue"), (2, "state", "reward"), (3, "state", "cue")],
        "b.tsv": [(1, "state", "cue")],
        "c.tsv": [(1, "state", "wait")],
    }
    for day, (name, lines) in enumerate(days.items(), 1):
        (tmp_path / name).write_text(pycontrol_text(lines, start=f"2026-01-0{day}T10:00:00"))
    derive = {"choice": "missing(reward)", "reward": "not missing(reward)"}
    plan = choices(tmp_path, files="*.tsv", format="pycontrol", trial_starts="cue", derive=derive)
    assert [*plan.subjects["M1"].columns["reward"]] == [1, 0, 0]
    assert "c.tsv has no trials." in plan.warnings


def test_another_animals_new_file_leaves_a_subjects_columns_as_they_were(tmp_path):
    def columns_after(subject, names):
        lines = [(time, "state", name) for time, name in enumerate(names)]
        (tmp_path / f"{subject}.tsv").write_text(pycontrol_text(lines, subject))
        keys = {"format": "pycontrol", "trial_starts": "cue", "derive": {"choice": "missing(a)"}}
        return repr(choices(tmp_path, files="*.tsv", **keys).subjects["M2"].columns)

    alone = columns_after("M2", ["cue", "a", "cue", "b"])
    assert columns_after("M1", ["cue", "b", "new", "a"]) == alone


def test_one_nwb_file_may_have_no_trials(tmp_path):
    write_nwb(tmp_path / "a.nwb", None)
    write_nwb(tmp_path / "b.nwb", {"side": ["left", "right"]})
    plan = choices(tmp_path, files="*.nwb", columns={"choice": "side"})
    assert len(plan.subjects["M1"]) == 2
    assert "a.nwb has no trials." in plan.warnings


def test_medpc_sessions_without_a_subject_are_not_taken_for_one_animal(tmp_path):
    arrays = {"D": [1000, 2000], "E": [1, 2]}
    (tmp_path / "m").write_text("".join(medpc_text(arrays, "0", box=box) for box in (1, 2)))
    with pytest.raises(InvalidInput, match="subject is 'NA'"):
        choices(tmp_path, files="m", **MEDPC, columns={"choice": "code"})
    plan = choices(tmp_path, files="m", **MEDPC, columns={"choice": "code", "subject": "box"})
    assert [*plan.subjects] == ["1", "2"]


@pytest.mark.parametrize("name", ["pycontrol", "medpc"])
def test_a_rigs_file_without_its_format_points_to_the_key(examples, name):
    with pytest.raises(InvalidInput, match=f"set `format: {name}`"):
        choices(examples, files=f"{name}/*")
    with pytest.raises(InvalidInput, match=f"set `format: {name}`"):
        tables.plan(examples, {}, {"files": f"{name}/*"})


def test_a_plain_table_with_pycontrols_header_is_still_plain(tmp_path):
    text = "time\ttype\tsubtype\tcontent\n1\tinfo\tx\t2\n2\tinfo\tx\t1\n"
    plan = tables.plan(tmp_path, {"R.tsv": text}, {"files": "R.tsv", "columns": {"arm": "content"}})
    assert tables.arms(plan) == {"R": [[2, 1]]}


def test_a_table_of_groups_may_lie_among_a_rigs_files(tmp_path):
    files = {
        "d/m": medpc_text({"D": [1000, 2000], "E": [1, 2]}),
        "d/g.csv": "subject,group\nM1,a\n",
    }
    keys = {"files": "d/*", **MEDPC, "columns": {"arm": "code"}}
    assert tables.plan(tmp_path, files, keys, groups="d/g.csv").groups == {"M1": "a"}


@pytest.mark.parametrize(("files", "package"), [("nwb/*", "h5py"), ("bpod/**/*.mat", "scipy")])
def test_a_package_that_is_not_installed_is_named(examples, monkeypatch, files, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InvalidInput, match=f"pip install {package}"):
        choices(examples, files=files)

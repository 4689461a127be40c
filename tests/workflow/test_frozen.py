"""From `frozen` on, a finished record stays as it is until the version rises."""

import json

import pytest

from support.projects import command, contents
from support.running import run_here
from trialflow import read_record
from trialflow.operations import digests

MODEL = {"node": "falandays", "task": "wall", "n_nodes": 30, "preset": "none"}
STUDY = {
    "id": "study",
    "version": "1.0.0",
    "evaluation": {"blocks": 4, "horizon": 60, "warmup": 0},
    "conditions": {"a": MODEL},
    "operations": {"one": {"benchmark": {"cases": [{"id": "c", "conditions": ["a"]}]}}},
    "execution": {"reports": []},
}
FROZEN = STUDY | {"evidence_state": "frozen"}
LEAKY = {"conditions": {"a": MODEL | {"parameters": {"leak": 0.5}}}}


@pytest.fixture
def run(tmp_path):
    def run(study):
        (tmp_path / "config.yaml").write_text(json.dumps(study))
        return run_here(tmp_path / "config.yaml")

    return run


@pytest.fixture
def record(run, tmp_path):
    run(FROZEN)
    return tmp_path / "results/study/one"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (LEAKY, "change in conditions.a; undo it, or raise `version`"),
        (LEAKY | {"evidence_state": "exploratory"}, "change in conditions.a"),
        (LEAKY | {"version": "0.9.0"}, "change in conditions.a"),
        ({"version": "0.9.0"}, "is below 1.0.0"),
        ({"evaluation": {"blocks": 5, "horizon": 60, "warmup": 0}}, "change in conditions.a"),
        ({"execution": {"reports": [], "dtype": "float64"}}, "change in execution.dtype"),
    ],
)
def test_a_change_is_refused_and_nothing_is_lost(run, record, change, message):
    before = contents(record.parent)
    with pytest.raises(SystemExit, match=message):
        run(FROZEN | change)
    assert contents(record.parent) == before


def test_the_refusal_gives_the_values_that_made_the_record(run, record):
    made_with = r"`evaluation: \{blocks: 4\}` and `parameters: \{leak: 0.25\}` in conditions.a"
    with pytest.raises(SystemExit, match=made_with):
        run(FROZEN | LEAKY | {"evaluation": {"horizon": 60, "warmup": 0}})


def test_words_defaults_and_new_operations_are_no_change(run, record):
    before, operations = contents(record), STUDY["operations"]
    spelt_out = {"conditions": {"a": MODEL | {"parameters": {"leak": 0.25}}}}
    assert run(FROZEN | spelt_out | {"title": "New", "evidence_state": "confirmed"}) == []
    assert "publish_record" in run(FROZEN | {"operations": operations | {"two": operations["one"]}})
    assert contents(record) == before


def test_a_higher_version_replaces_the_record_and_keeps_the_old(run, record):
    before = contents(record)
    run(FROZEN | LEAKY | {"version": "1.1.0"})
    assert read_record(record).manifest["experiment"]["version"] == "1.1.0"
    assert [*map(contents, record.parent.glob("_previous/*"))] == [before]


def test_freezing_guards_what_was_made_before(run):
    run(STUDY)
    run(STUDY | LEAKY)
    with pytest.raises(SystemExit, match="is frozen"):
        run(FROZEN)


def test_other_code_leaves_it_standing_with_a_warning(run, record, monkeypatch, capsys):
    before = contents(record)
    monkeypatch.setattr("trialflow.operations.workloads.SHARED_CODE", ("trialflow.engine",))
    assert run(FROZEN) == []
    assert "the code that made it has changed" in capsys.readouterr().err
    assert "frozen, and kept" in command(record.parents[2], "check")
    assert contents(record) == before


@pytest.mark.parametrize("module", ["readings", "catalogue.analysis_readings"])
def test_the_rules_for_reading_a_profile_are_among_that_code(
    run, record, monkeypatch, capsys, module
):
    own, edited = digests._own, f"trialflow.specs.{module}"
    monkeypatch.setattr(digests, "_own", lambda name: [] if name == edited else own(name))
    assert run(FROZEN) == []
    assert "the code that made it has changed" in capsys.readouterr().err


def test_a_damaged_record_is_not_silently_made_anew(run, record):
    (record / "data/trials.csv").write_text("edited")
    with pytest.raises(SystemExit, match="restore it, or move the record away"):
        run(FROZEN)

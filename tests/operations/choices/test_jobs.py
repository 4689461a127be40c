"""Which jobs an operation has, and which of them an edit runs again."""

import re
from contextlib import chdir
from pathlib import Path

import pytest

import trialflow
from support.trial_files import choices_plan
from trialflow import InvalidInput
from trialflow.operations.choices.jobs import _CODE, _TASK_CODE, SEPARATE_SUBJECTS, STAGE
from trialflow.workflow.planning import plan_jobs
from trialflow.workflow.study import load_study


def table(sessions):
    rows = (
        f"{subject},{session},{('left', 'right')[trial % 2]}\n"
        for subject, count in sessions.items()
        for session in range(1, count + 1)
        for trial in range(4)
    )
    return {"v.csv": "subject,session,choice\n" + "".join(rows)}


def jobs(folder, sessions, **section):
    choices_plan(folder, table(sessions), **section)
    with chdir(folder):
        planned = plan_jobs(load_study(folder / "config.yaml"))
    return {job.label: job.name for job in planned if job.stage == STAGE}


def test_a_new_session_or_animal_refits_nobody_else(tmp_path):
    before = jobs(tmp_path, {"a": 2, "b": 2, "c": 2})
    after = jobs(tmp_path, {"new": 1, "a": 2, "b": 3, "c": 2})
    assert [*before] == ["c: a", "c: b", "c: c"]
    assert [label for label in after if after[label] != before.get(label)] == ["c: new", "c: b"]


def test_a_slow_model_has_jobs_of_its_own_and_leaves_the_others(tmp_path):
    before = jobs(tmp_path, {"a": 1, "b": 1})
    after = jobs(tmp_path, {"a": 1, "b": 1}, models=["history", "tiny_rnn"])
    assert dict(before.items() & after.items()) == before
    assert after.keys() - before.keys() == {"c: a, tiny_rnn", "c: b, tiny_rnn"}


def test_the_code_that_decides_results_is_in_their_digest():
    """Otherwise an edit to it would leave stale results standing."""
    elsewhere = "cogtask", "operations.simulation", "worlds.cognitive"  # in a task's own digest
    no_numbers = "analysis.arrays", "jobs", "rig.journal.entries", "specs.faults", "specs.user_code"
    known = *_CODE, *_TASK_CODE, *(f"trialflow.{name}" for name in (*elsewhere, *no_numbers))
    folders = "analysis/choices analysis/cohorts operations/choices/run operations/choices/tables"
    imported = {
        f"{module}.{name}"
        for folder in folders.split()
        for path in (Path(trialflow.__file__).parent / folder).rglob("*.py")
        for module, name in re.findall(r"from (trialflow\S*) import (\w*)", path.read_text())
    }
    assert imported
    assert {name for name in imported if not name.startswith(known)} == set()


def test_the_subjects_of_a_large_cohort_share_jobs(tmp_path):
    assert len(jobs(tmp_path, {f"s{n}": 1 for n in range(SEPARATE_SUBJECTS + 1)})) < 10


@pytest.mark.parametrize(
    ("models", "names"),
    [
        ("history", ["history"]),
        ([{"glm_hmm": {"states": [2, 3]}}], ["glm_hmm_2", "glm_hmm_3"]),
        ([{"glm_hmm": {"states": [4]}}], ["glm_hmm"]),
        (["history", {"history": {"lags": 3}}], ["history_1", "history_3"]),
        (["diffusion", {"diffusion": {"collapse": True}}], ["diffusion", "diffusion_collapse"]),
        ([{"history": None}], ["history"]),
        ([], []),
    ],
)
def test_models_are_named_by_what_sets_them_apart(tmp_path, models, names):
    plan = choices_plan(tmp_path, table({"a": 1}), models=models)
    assert [model.name for model in plan.models] == names


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["histroy"], "did you mean 'history'"),
        (["history", "history"], "'history' is listed twice"),
        ([{"history": {"lag": 2}}], "did you mean 'lags'"),
        ([{"history": {"lags": [1, -1]}}], "history.lags: should be greater"),
        ([{"history": {"lags": [*range(50)]}}], "more than 40 models"),
    ],
)
def test_faulty_models_are_refused(tmp_path, models, message):
    with pytest.raises(InvalidInput, match=message):
        choices_plan(tmp_path, table({"a": 1}), models=models)

"""`glm_hmm` and `drifting`, from an experiment file to their tables."""

import numpy as np
import pandas as pd
import pytest

from calibration.subjects.changing import NAMES, STATES, chain, choosing
from support.running import run_here
from support.trial_files import choices_plan
from trialflow import InvalidInput, read_record
from trialflow.analysis.choices.regressors import regressors

STUDY = """\
id: s
operations:
  c:
    choices:
      trials: {files: mouse.csv}
      stimulus: contrast
      where: "contrast < 2"
      models: [{glm_hmm: {states: [2, 3], starts: 2}}, {drifting: {regressors: [bias, contrast]}}]
execution: {reports: []}
"""
FILES = {"v.csv": "choice,reward,contrast\na,1,1\nb,0,2\n"}


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    return choosing(rng, STATES[chain(rng, 1_000)])


def test_the_tables_have_rows_for_each_analysed_trial(trials, tmp_path):
    columns = {"session": trials.session, "contrast": trials.stimulus, "reward": trials.reward}
    columns["choice"] = np.take(trials.options, trials.choice)
    pd.DataFrame(columns).to_csv(tmp_path / "mouse.csv", index=False)
    (tmp_path / "config.yaml").write_text(STUDY)
    run_here(tmp_path / "config.yaml")
    tables = read_record(tmp_path / "results/s/c").tables
    analysed = [*zip(tables["trials"]["session"], tables["trials"]["trial"], strict=True)]
    assert len(analysed) == (trials.stimulus < 2).sum() < len(trials)
    assert tables["models"]["held_out_bits"].gt(0).sum() == 3
    totals = tables["states"].groupby(["model", "session", "trial"])["probability"].sum()
    assert [*totals["glm_hmm_2"].index] == [*totals["glm_hmm_3"].index] == analysed
    np.testing.assert_allclose(totals, 1)
    values = tables["parameters"].query("model == 'glm_hmm_3'").set_index(["parameter", "state"])
    assert [*values.index.unique("parameter")] == [*NAMES, "dwell", "share"]
    shares = tables["states"].query("model == 'glm_hmm_3'").groupby("state")["probability"].mean()
    np.testing.assert_allclose(values["value"]["share"], shares)
    weights = tables["weights"].pivot(index=["session", "trial"], columns="parameter")["value"]
    assert ([*weights.index], [*weights.columns]) == (analysed, ["bias", "contrast"])


def test_check_accepts_every_regressor_that_a_fit_has(trials, tmp_path):
    listed = {"regressors": [*regressors(trials, 3)], "lags": 3}
    plan = choices_plan(tmp_path, FILES, stimulus="contrast", models=[{"drifting": listed}])
    assert len(plan.models[0].parsed_options.regressors) == 8


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"drifting": {"regressors": ["bias", "contrst"]}}, "regressors.*did you mean 'contrast'"),
        ({"drifting": {"regressors": "win_stay_2"}}, "unknown regressor 'win_stay_2'.*`lags`"),
        ({"drifting": {"regressors": ["bias", "bias"]}}, "'bias' is listed twice"),
        ({"glm_hmm": {"states": 1}}, "states.*2"),
    ],
)
def test_check_refuses_faulty_options(tmp_path, model, message):
    with pytest.raises(InvalidInput, match=message):
        choices_plan(tmp_path, FILES, stimulus="contrast", models=[model])

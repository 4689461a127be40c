"""A real mouse's hidden states and a real rat's drifting weights, from experiment files alone."""

import json

import numpy as np
import pytest

from support.reference import reference
from support.running import run_here
from trialflow import read_record
from trialflow.analysis.choices.glm_hmm import GlmHmm
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.specs.catalogue.choice_models.changing import GlmHmmOptions

MOUSE = """\
      trials:
        files: %s
        columns: {session: date, reward: feedbackType}
        values:
          choice: {1: left, -1: right, 0: none}
          reward: {1: 1, -1: 0}
          contrastLeft: {empty: 0}
          contrastRight: {empty: 0}
        derive: {contrast: "100 * (contrastRight - contrastLeft)"}
      options: [left, right]
      stimulus: contrast
      models: [{glm_hmm: {states: [2, 3]}}]
"""
RAT = """\
      trials: %s
      where: overall_trial <= 10000
      stimulus: [s1, s2]
      models: [{drifting: {regressors: [bias, s1, s2]}}]
"""
TWO, THREE = -3_420.57, -3_179.99
"""The mouse's log likelihoods by EM with so many states. Those of the three states follow."""
GAINS, BIASES, SHARES = [17.6, 4.2, 2.3], [0.0, 1.8, -1.4], [0.57, 0.23, 0.20]


def tables_of(folder, keys):
    study = f"id: s\nexecution: {{reports: []}}\noperations:\n  c:\n    choices:\n{keys}"
    (folder / "config.yaml").write_text(study)
    run_here(folder / "config.yaml")
    return read_record(folder / "results/s/c").tables


@pytest.fixture(scope="module")
def mouse(tmp_path_factory):
    file = json.dumps(str(reference("choices/ibl_mouse.csv")))
    return tables_of(tmp_path_factory.mktemp("mouse"), MOUSE % file)


def test_the_mouse_has_its_known_states(mouse):
    two, three = mouse["models"]["log_likelihood"]
    assert two > TWO - 0.1
    assert three == pytest.approx(THREE, abs=0.1)
    assert [*mouse["models"]["n"]] == [7_825, 7_825]
    assert mouse["models"]["held_out_bits"].notna().all()
    rows = mouse["parameters"].query("model == 'glm_hmm_3'").set_index("parameter")
    assert [*rows["value"]["share"]] == pytest.approx(SHARES, abs=0.005)
    # The prior may move a weight, but only by a small part of its interval.
    for name, known in (("contrast", np.divide(GAINS, 100)), ("bias", BIASES)):
        own = rows.loc[name]
        assert (abs(own["value"] - known) < (own["ci_upper"] - own["ci_lower"]) / 10).all()


def test_without_the_prior_it_has_them_to_the_last_digit(mouse):
    rows = mouse["trials"].query("status == 'analysed'")
    trials = ChoiceTrials(
        options=("left", "right"),
        choice=(rows["choice"] == "right").to_numpy(np.int64),
        session=rows["session"].to_numpy(),
        counted=np.ones(len(rows), bool),
        stimuli={"contrast": rows["contrast"].to_numpy() / 100},
        reward=rows["reward"].to_numpy(),
    )
    rng = np.random.default_rng(0)
    two, three = (GlmHmm.fit(trials, GlmHmmOptions(states=n, prior=False), rng) for n in (2, 3))
    heights = [each.log_likelihood(trials) for each in (two, three)]
    assert heights == pytest.approx([TWO, THREE], abs=0.005)
    assert three.weights[:, 0] == pytest.approx(GAINS, abs=0.05)
    assert three.weights[:, -1] == pytest.approx(BIASES, abs=0.05)


def test_the_rat_has_the_drift_that_psytrack_finds(tmp_path):
    file = json.dumps(str(reference("choices/delayed_comparison_rat.csv")))
    tables = tables_of(tmp_path, RAT % file)
    sigmas = tables["parameters"].set_index("parameter")["value"].to_dict()
    expected = {"log2_sigma_bias": -5.81, "log2_sigma_s1": -8.28, "log2_sigma_s2": -8.44}
    assert sigmas == pytest.approx(expected, abs=0.1)
    assert tables["models"]["log_likelihood"].item() == pytest.approx(-6_389.27, abs=0.2)
    assert [*tables["weights"]["value"][-3:]] == pytest.approx([-0.193, 0.751, -1.077], abs=0.01)

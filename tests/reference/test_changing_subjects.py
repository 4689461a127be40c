"""A real mouse's hidden states and a real rat's drifting weights, from experiment files alone."""

import json

import pytest

from support.reference import reference
from support.running import run_here
from trialflow import read_record

MOUSE = """\
      trials:
        files: %s
        columns: {session: date, reward: feedbackType}
        values:
          choice: {1: left, -1: right, 0: none}
          reward: {1: 1, -1: 0}
          contrastLeft: {empty: 0}
          contrastRight: {empty: 0}
        derive: {contrast: "%d * (contrastRight - contrastLeft)"}
      options: [left, right]
      stimulus: contrast
      models: [{glm_hmm: {states: [2, 3], prior: %s}}]
"""
RAT = """\
      trials: rat.csv
      stimulus: [s1, s2]
      models: [{drifting: {regressors: [bias, s1, s2]}}]
"""


def tables_of(folder, keys):
    study = f"id: s\nexecution: {{reports: []}}\noperations:\n  c:\n    choices:\n{keys}"
    (folder / "config.yaml").write_text(study)
    run_here(folder / "config.yaml")
    return read_record(folder / "results/s/c").tables


@pytest.mark.parametrize(("unit", "prior"), [(100, "true"), (1, "false")])
def test_the_mouse_has_its_known_states(tmp_path, unit, prior):
    file = json.dumps(str(reference("choices/ibl_mouse.csv")))
    tables = tables_of(tmp_path, MOUSE % (file, unit, prior))
    two, three = tables["models"]["log_likelihood"]
    assert two > -3_420.57 - 0.1
    assert three == pytest.approx(-3_179.99, abs=0.1)
    assert [*tables["models"]["n"]] == [7_825, 7_825]
    assert tables["models"]["held_out_bits"].notna().all()
    rows = tables["parameters"].query("model == 'glm_hmm_3'")
    values = rows.pivot(index="state", columns="parameter", values="value")
    assert [*values["contrast"] * unit] == pytest.approx([17.6, 4.2, 2.3], abs=0.15)
    assert [*values["bias"]] == pytest.approx([0.0, 1.8, -1.4], abs=0.1)
    assert [*values["share"]] == pytest.approx([0.57, 0.23, 0.20], abs=0.01)


def test_the_rat_has_the_drift_that_psytrack_finds(tmp_path):
    lines = reference("choices/delayed_comparison_rat.csv").read_text().splitlines(keepends=True)
    (tmp_path / "rat.csv").write_text("".join(lines[:10_001]))
    tables = tables_of(tmp_path, RAT)
    sigmas = tables["parameters"].set_index("parameter")["value"].to_dict()
    expected = {"log2_sigma_bias": -5.81, "log2_sigma_s1": -8.28, "log2_sigma_s2": -8.44}
    assert sigmas == pytest.approx(expected, abs=0.1)
    assert tables["models"]["log_likelihood"].item() == pytest.approx(-6_389.27, abs=0.2)
    assert [*tables["weights"]["value"][-3:]] == pytest.approx([-0.193, 0.751, -1.077], abs=0.01)

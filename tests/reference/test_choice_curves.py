"""Curves and fits of a real mouse and real monkeys, against other programs' figures."""

import json

import pandas as pd
import pytest

from support.reference import reference
from support.running import run_here

CURVE = ["bias", "width", "lapse_low", "lapse_high", "log_likelihood"]
AUGUST = {"date": ["2020-08-21", "2020-08-24", "2020-08-25"]}


def mouse(models=("psychometric",), by=(), no_answer="none", **keep):
    trials = {
        "files": str(reference("choices/ibl_mouse.csv")),
        "columns": {"session": "date", "reward": "feedbackType"},
        "values": {
            "choice": {1: "left", -1: "right", 0: no_answer},
            "reward": {1: 1, -1: 0},
            "contrastLeft": {"empty": 0},
            "contrastRight": {"empty": 0},
        },
        "derive": {"contrast": "100 * (contrastRight - contrastLeft)"},
        "keep": keep,
    }
    return {"trials": trials, "stimulus": "contrast", "by": by, "models": models}


def monkeys(**keys):
    trials = {
        "files": str(reference("choices/roitman_rts.csv")),
        "columns": {"choice": "correct"},
        "values": {"choice": {0: "error", 1: "right"}},
    }
    return {"stimulus": "coh"} | keys | {"trials": trials | keys.get("trials", {})}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    operations = {
        "august": mouse(**AUGUST),
        "as_left": mouse(no_answer="left", **AUGUST),
        "blocks": mouse(by="probabilityLeft", protocol="biased"),
        "whole": mouse(["history"]),
        "monkey": monkeys(
            trials={"keep": {"monkey": 1}},
            where="rt > 0.1 and rt < 1.65",
            models=[{"diffusion": {"collapse": [False, True]}}],
        ),
        "monkeys": monkeys(models=[]),
        "apart": monkeys(by="correct", models=[]),
    }
    study = {
        "id": "real",
        "execution": {"reports": []},
        "operations": {name: {"choices": keys} for name, keys in operations.items()},
    }
    folder = tmp_path_factory.mktemp("choices")
    (folder / "config.yaml").write_text(json.dumps(study))
    run_here(folder / "config.yaml")
    return lambda record, name: pd.read_parquet(
        folder / f"results/real/{record}/data/{name}.parquet"
    )


@pytest.mark.parametrize(
    ("record", "row", "n", "expected"),
    [
        ("as_left", 0, 1_868, [4.0449, 21.6294, 0.0191, 0.1727, -870.150]),
        ("august", 0, 1_855, [3.8526, 21.4802, 0.0195, 0.1739, -866.267]),
        ("blocks", 0, 2_054, [-9.784, 22.483, 0.0955, 0.0274, -783.951]),
        ("blocks", -1, 2_158, [2.051, 29.413, 0.0443, 0.0275, -1_070.107]),
    ],
)
def test_the_mouses_psychometric_fits(table, record, row, n, expected):
    found = table(record, "psychometric").iloc[row]
    assert found["n"] == n
    assert found[CURVE].tolist() == pytest.approx(expected, rel=0.005)


def test_the_mouses_blocks_bias_it_at_zero_contrast(table):
    shares = table("blocks", "curves").query("value == 0").set_index("probabilityLeft")["share"]
    assert shares[[0.2, 0.8]].tolist() == pytest.approx([0.733, 0.432], abs=5e-4)


def test_the_mouses_history_regression(table):
    expected = [5.2522 / 100, 0.6068, -0.0828, 0.0433]
    assert table("whole", "parameters")["value"].tolist() == pytest.approx(expected, rel=0.005)
    assert table("whole", "models")["log_likelihood"].item() == pytest.approx(-3_760.153, abs=1e-3)


def test_the_monkeys_accuracy_and_times(table):
    accuracy = [0.4995, 0.6420, 0.7766, 0.9413, 0.9951, 1]
    assert table("monkeys", "curves")["accuracy"].tolist() == pytest.approx(accuracy, abs=1e-4)
    times = table("apart", "curves").query("correct == 1")["rt_mean"].tolist()
    assert times == pytest.approx([0.8283, 0.8064, 0.7584, 0.6749, 0.5417, 0.4231], abs=1e-4)


def test_a_monkeys_diffusion(table):
    found = table("monkey", "parameters").query("model == 'diffusion'")["value"].tolist()
    assert found == pytest.approx([10.31, 0.746, 0.309], rel=0.005)
    fixed, collapsing = table("monkey", "models").itertuples()
    assert (fixed.n, fixed.log_likelihood) == (2_611, pytest.approx(-205.5, abs=0.1))
    # PyDDM reaches 326.6 on its 5 ms grid. That is partly the grid's error: at our parameters it
    # gives 329.9, 326.2, 324.9 and 323.2 with steps of 10, 5, 2 and 1 ms.
    assert 321 < collapsing.log_likelihood < 323.2
    assert len(table("monkey", "chronometric")) == 12

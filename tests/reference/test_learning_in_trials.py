"""Real animals' scores and learning, from configs alone."""

import pandas as pd
import pytest

from support.reference import reference
from support.running import gathering_apart, run_here
from support.trial_files import choices_plan


def learning(folder, name, keys=(), **section):
    keys = {"files": str(reference(f"choices/{name}.csv"))} | dict(keys)
    choices_plan(folder, {}, keys, **section)
    with gathering_apart():
        run_here(folder / "config.yaml", "gather_tables")
    return pd.read_parquet(next(folder.glob("results/**/data/learning.parquet"))).iloc[0]


def test_a_rat_learns_to_compare_tones(tmp_path):
    rat = learning(tmp_path, "delayed_comparison_rat", stimulus=["s1", "s2"])
    assert rat[["first_score", "last_score"]].tolist() == pytest.approx([0.5675, 0.695])
    assert rat["chance"] == pytest.approx(0.5, abs=0.02)
    assert rat["learning_trial"] < 2_000


def test_a_rat_in_a_y_maze_is_tested_once_reward_is_said_to_be_right(tmp_path):
    keys = {"columns": {"session": "SessionIndex"}}
    (tmp_path / "correct").mkdir()
    rat = learning(tmp_path, "y_maze_rat", keys)
    assert rat["score"] == pytest.approx(0.6218, abs=5e-5)
    assert rat[["chance", "p_value", "learning_trial"]].isna().all()
    assert "derive: {correct: reward > 0}" in rat["note"]
    rat = learning(tmp_path / "correct", "y_maze_rat", keys | {"derive": {"correct": "reward > 0"}})
    assert rat["p_value"] < 0.01


def test_a_mouse_is_rewarded_for_the_side_of_its_stimulus(tmp_path):
    empty = {"empty": 0}
    keys = {
        "columns": {"session": "date", "reward": "feedbackType"},
        "values": {"choice": {"1": "left", "-1": "right", "0": "none"}}
        | {"contrastLeft": empty, "contrastRight": empty},
        "derive": {"contrast": "contrastRight - contrastLeft"},
    }
    mouse = learning(tmp_path, "ibl_mouse", keys, stimulus="contrast")
    assert mouse["scored_by"] == "reward"
    assert 0.5 < mouse["chance"] < 0.6 < mouse["score"]
    assert mouse["p_value"] < 1e-9

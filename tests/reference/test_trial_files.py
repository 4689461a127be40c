"""Five labs' trial files, read unchanged from configs alone, have their known counts."""

import pandas as pd
import pytest

from support.reference import reference
from support.trial_files import choices_plan


def read(folder, name, keys=(), **section):
    """The plan, and the trials of all its subjects."""
    keys = {"files": str(reference(f"choices/{name}.csv"))} | dict(keys)
    plan = choices_plan(folder, {}, keys, **section)
    tables = {name: pd.DataFrame(own.columns) for name, own in plan.subjects.items()}
    return plan, pd.concat(tables, names=["subject"]).reset_index("subject")


def test_a_mouse_judging_contrast(tmp_path):
    keys = {
        "columns": {"session": "date", "reward": "feedbackType"},
        "values": {
            "choice": {"1": "left", "-1": "right", "0": "none"},
            "contrastLeft": {"empty": 0},
            "contrastRight": {"empty": 0},
        },
        "derive": {
            "contrast": "100 * (contrastRight - contrastLeft)",
            "rt": "response_times - stimOn_times",
        },
    }
    plan, trials = read(tmp_path, "ibl_mouse", keys, stimulus="contrast")
    assert plan.files[0][1] == {"analysed": 7_825, "no_answer": 19}
    assert (trials["session"].nunique(), {*trials["reward"]}, plan.warnings) == (11, {0, 1}, ())

    plan, trials = read(tmp_path, "ibl_mouse", keys, where="date <= '2020-08-25'")
    assert plan.files[0][1] == {"analysed": 1_855, "no_answer": 13, "where": 7_844 - 1_868}
    at_zero = trials.query("status != 'where' and contrast == 0")
    assert at_zero["rt"].median() == pytest.approx(0.83655, abs=1e-4)

    _, trials = read(tmp_path, "ibl_mouse", keys, where="protocol == 'biased'")
    blocks = trials.query("status == 'analysed'")["probabilityLeft"].value_counts()
    assert (blocks[0.2], blocks[0.8]) == (2_054, 2_158)


def test_monkeys_judging_motion(tmp_path):
    keys = {"columns": {"subject": "monkey", "choice": "trgchoice"}}
    _, trials = read(tmp_path, "roitman_rts", keys, where="0.1 < rt < 1.65")
    assert len(trials) == 6_149
    assert len(trials.query("subject == '1' and status == 'analysed'")) == 2_611
    accuracy = trials.groupby("coh")["correct"].mean().round(4).tolist()
    assert accuracy == [0.4995, 0.6420, 0.7766, 0.9413, 0.9951, 1]


def test_rats_on_the_two_step_task(tmp_path):
    keys = {"columns": {"subject": "rat"}, "drop": {"violation": 1}}
    plan, _ = read(tmp_path, "two_step_rats", keys, by="common", outcome="port")
    assert plan.files[0][1] == {"analysed": 23_146, "filtered": 1}
    assert [*plan.subjects] == ["M055", "M064"]


def test_a_rat_comparing_tones(tmp_path):
    _, trials = read(tmp_path, "delayed_comparison_rat", stimulus=["s1", "s2"])
    assert (len(trials), trials["session"].nunique()) == (20_000, 80)
    assert (trials["correct"][:2_000].sum(), trials["correct"][-2_000:].sum()) == (1_135, 1_390)


def test_a_rat_in_a_y_maze(tmp_path):
    plan, trials = read(tmp_path, "y_maze_rat", {"columns": {"session": "SessionIndex"}})
    assert (len(trials), trials["session"].nunique(), plan.warnings) == (394, 14, ())
    assert trials["reward"].mean() == pytest.approx(0.6218, abs=5e-5)

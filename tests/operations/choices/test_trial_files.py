"""Trial files as labs have them become subjects, and every row is counted."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.trial_files import choices_plan, column
from trialflow.jobs.attachments import attached_table

CLEAN = "session,x,choice,reward,rt\n1,-0.5,left,1,0.25\n1,1.5,right,0,0.5\n2,0,,0,\n2,1,left,1,1\n"
COLUMNS = {
    "session": [1, 1, 2, 2],
    "trial": [1, 2, 1, 2],
    "status": ["analysed", "analysed", "no_answer", "analysed"],
    "choice": ["left", "right", None, "left"],
    "reward": [1, 0, 0, 1],
    "correct": [None] * 4,
    "rt": [0.25, 0.5, None, 1],
    "x": [-0.5, 1.5, 0, 1],
}
CODES = {"values": {"choice": {"1": "left", "-1": "right", "0": "none"}}}

FORMS = {
    "clean": (CLEAN, {}),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "headings": (CLEAN.replace("x,choice", " X ,Choice"), {}),
    "a title": ("Rat 1, spring\n\n" + CLEAN, {}),
    "no header": (CLEAN.partition("\n")[2], {"header": CLEAN.partition("\n")[0].split(",")}),
    "renamed": (CLEAN.replace("choice", "Key Press"), {"columns": {"choice": "key_press"}}),
    "letter case": (CLEAN.replace("1,left", "1,LEFT"), {}),
    "none": (CLEAN.replace(",,0,", ",None,0,NaN"), {}),
    "codes": (CLEAN.replace("left", "1.0").replace("right", "-1").replace(",,", ",0,"), CODES),
    "rewards of -1": (CLEAN.replace("t,0,", "t,-1,").replace(",,0,", ",,-1,"), {}),
    "words": (CLEAN.replace("t,1,", "t,yes,").replace("t,0,", "t,No,"), {}),
    "dates backwards": (
        "session,x,choice,reward,rt\n2026-02-01,0,,0,\n2026-02-01,1,left,1,1\n"
        "2026-01-31,-0.5,left,1,0.25\n2026-01-31,1.5,right,0,0.5\n",
        {},
    ),
}


@pytest.mark.parametrize(("content", "keys"), FORMS.values(), ids=FORMS)
def test_a_file_reads_like_the_clean_one(tmp_path, content, keys):
    plan = choices_plan(tmp_path, content, keys, stimulus="x")
    assert {name: column(plan, name) for name in plan.subjects["v"].columns} == COLUMNS
    assert plan.options == ("left", "right")
    assert plan.files[0][1] == {"analysed": 3, "no_answer": 1}
    assert not plan.warnings


def test_parquet_with_lists_and_short_floats(tmp_path):
    table = {
        "choice": [-1, 1, None],
        "licks": [[0.5, 0.75], [], None],
        "p": pa.array([0.2, 0.8, 0.2], pa.float32()),
        "laser": [True, False, None],
    }
    pq.write_table(pa.table(table), tmp_path / "v.pqt")
    plan = choices_plan(tmp_path, {}, {"files": "v.pqt"}, where="p == 0.2")
    assert column(plan, "status") == ["analysed", "where", "no_answer"]
    assert column(plan, "laser") == [1, 0, None]
    assert column(plan, "licks")[0] == "[0.5, 0.75]"


def test_every_row_is_counted(tmp_path):
    text = "x,choice,ok\n1,a,1\n2,b,1\n,a,1\n1,,1\n9,a,1\n1,b,0\n"
    plan = choices_plan(tmp_path, text, {"drop": {"ok": 0}}, stimulus="x", where="x < 5")
    counts = {"analysed": 2, "no_stimulus": 1, "no_answer": 1, "where": 1, "filtered": 1}
    assert plan.files[0][1] == counts
    assert column(plan, "trial") == [1, 2, 3, 4, 5]
    assert "have no x" in plan.warnings[0]


def test_subjects_may_take_turns_and_have_no_session(tmp_path):
    text = "monkey,choice\n1,a\n2,b\n1,b\n2,b\n"
    plan = choices_plan(tmp_path, text, {"columns": {"subject": "monkey"}})
    assert [column(plan, "choice", name) for name in ("1", "2")] == [["a", "b"], ["b", "b"]]
    assert column(plan, "session") == [1, 1]
    assert "read as one subject" in choices_plan(tmp_path, text).warnings[0]


def test_a_pattern_names_subjects_and_sessions(tmp_path):
    files = {
        "r1/day10.csv": "choice\na\n",
        "r1/day2.csv": "choice\nb\nb\n",
        "r2/day1.csv": "choice,group\na,lesion\n",
        "r2/day2.csv": "choice\n",
        "made.csv": "choice\nb\n",
    }
    made = {"files": "made.csv", "subject": "agent", "simulated": True}
    plan = choices_plan(tmp_path, files, trials=["{subject}/{session}.csv", made])
    assert (column(plan, "choice"), column(plan, "session")) == (["b", "b", "a"], [1, 1, 2])
    assert [each.label for each in plan.subjects["r1"].sessions.values()] == ["day2", "day10"]
    assert [each.source for each in plan.subjects.values()] == ["animal"] * 2 + ["simulated_file"]
    assert plan.groups == {"r2": "lesion"}
    assert [sum(counts.values()) for _, counts in plan.files] == [2, 1, 1, 0, 1]
    assert "day2.csv has no trials." in plan.warnings


def test_a_pattern_passes_over_the_groups(tmp_path):
    files = {"r1.csv": "choice\na\nb\n", "groups.csv": "subject,group\nr1,sham\n"}
    plan = choices_plan(tmp_path, files, {"files": "*.csv"}, groups="groups.csv")
    assert ([*plan.subjects], plan.groups) == (["r1"], {"r1": "sham"})


def test_a_variable_has_one_type_and_one_spelling(tmp_path):
    files = {"a.csv": "choice,Dose\nl,1\nr,2.5\n", "b.csv": "choice,dose\nl,high\n"}
    for trials in ("*.csv", ["a.csv", "b.csv"]):
        plan = choices_plan(tmp_path, files, trials=trials)
        assert [column(plan, "Dose", name) for name in "ab"] == [["1", "2.5"], ["high"]]


def test_a_column_of_another_subject_changes_nothing(tmp_path):
    def digest(other):
        files = {"a.csv": "choice,x\nl,1\nr,2\n", "b.csv": other}
        return attached_table(choices_plan(tmp_path, files, trials="*.csv").subjects["a"].columns)

    assert digest("choice,x\nl,1\n").digest == digest("note,choice,x\nill,l,1\n").digest


def test_names_that_are_ours_are_kept_apart(tmp_path):
    text = "trial,status,source,choice,key\n11,ok,x,9,a\n12,bad,y,9,b\n"
    plan = choices_plan(tmp_path, text, {"columns": {"choice": "key"}}, where="status == 'ok'")
    assert column(plan, "status") == ["analysed", "where"]
    own = [column(plan, f"file_{name}")[0] for name in ("trial", "status", "source", "choice")]
    assert own == [11, "ok", "x", 9]


def test_where_reads_sessions_and_trials(tmp_path):
    text = "date,choice\n2026-01-30,a\n2026-01-30,b\n2026-01-31,a\n2026-01-31,b\n"
    keys = {"columns": {"session": "date"}}
    for where in ("session == 2 and trial > 1", "date >= '2026-01-31' and choice == 2"):
        plan = choices_plan(tmp_path, text, keys, where=where)
        assert column(plan, "status") == ["where"] * 3 + ["analysed"]


def test_where_counts_through_each_subjects_sessions(tmp_path):
    text = "subject,session,choice\nr,2,a\nr,2,b\nq,1,a\nr,1,b\nr,1,\nq,1,b\n"
    plan = choices_plan(tmp_path, text, where="overall_trial <= 3")
    assert column(plan, "status", "r") == ["analysed", "no_answer", "analysed", "where"]
    assert (column(plan, "status", "q"), plan.warnings) == (["analysed"] * 2, ())
    (warning,) = choices_plan(tmp_path, text, where="trial <= 3").warnings
    assert "`overall_trial`" in warning


def test_a_files_own_overall_trial_comes_first(tmp_path):
    plan = choices_plan(tmp_path, "overall_trial,choice\n7,a\n8,b\n", where="overall_trial > 7")
    assert column(plan, "status") == ["where", "analysed"]


@pytest.mark.parametrize("named", ["choice", "correct"])
def test_correctness_as_the_choice_is_still_correctness(tmp_path, named):
    keys = {"columns": {"choice": "correct"}, "values": {named: {"0": "error", "1": "hit"}}}
    plan = choices_plan(tmp_path, "x,correct\n1,1.0\n2,0.0\n3,\n", keys, by="correct")
    assert column(plan, "choice") == ["hit", "error", None]
    assert column(plan, "correct") == [1, 0, None]


def test_a_subject_may_have_the_name_of_a_constant_column(tmp_path):
    plan = choices_plan(tmp_path, "rat,choice\n7,a\n7,b\n", {"subject": "rat"})
    assert [*plan.subjects] == ["rat"]


def test_derive_reads_either_name_after_values(tmp_path):
    text = "L,R,resp,key_resp.rt,RT\n0.4,0.7,1,5,250\n,0.3,-1,6,500\n"
    keys = {
        "columns": {"choice": "resp"},
        "values": CODES["values"] | {"L": {"empty": 0}},
        "derive": {
            "x": "R - L",
            "rt": "rt / 1000",
            "sum": "resp + choice + key_resp_rt",
            "correct": "(x > 0) == (choice == 'right')",
        },
    }
    plan = choices_plan(tmp_path, text, keys)
    found = [column(plan, name) for name in ("x", "rt", "file_RT", "sum", "correct")]
    assert found == [[0.3, 0.3], [0.25, 0.5], [250, 500], [7, 10], [0, 1]]


def test_derive_makes_a_choice_from_states(tmp_path):
    text = "Made in spring\nLeft,Right,Reward\n1.5,,2\n,2.5,\nNA,NA,NA\n"
    derive = {
        "choice": "'l' if not missing(Left) else 'r' if not missing(Right) else 'none'",
        "reward": "not missing(Reward)",
        "delay": "Reward - Left + choice",
    }
    plan = choices_plan(tmp_path, text, {"derive": derive})
    found = [column(plan, name) for name in ("choice", "reward", "delay")]
    assert found == [["l", "r", None], [1, 0, 0], [1.5, None, None]]


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("True", "False"), ("1", "0")])
def test_a_detection_task_is_scored(tmp_path, yes, no):
    text = f"choice,shown\n{yes},{yes}\n{no},{yes}\n{no},{no}\n{yes},{no}\n"
    keys = {"derive": {"correct": "choice == shown"}}
    plan = choices_plan(tmp_path, text, keys, stimulus="shown")
    assert (column(plan, "correct"), column(plan, "shown")) == ([1, 0, 1, 0], [1, 1, 0, 0])


def test_values_explain_a_derived_choice(tmp_path):
    keys = {"derive": {"choice": "sign(wheel)"}} | CODES
    plan = choices_plan(tmp_path, "wheel\n30\n-12\n0\n", keys)
    assert column(plan, "choice") == ["left", "right", None]


OPTIONS = {
    "by value": ("10 9 -1.0", {}, ("-1", "9", "10")),
    "signs": ("+ -", {}, ("+", "-")),
    "given": ("a B", {"options": ["b", "a"]}, ("b", "a")),
    "three that are given": ("1 0 -1", {"options": ["-1", "0", "1"]}, ("-1", "0", "1")),
    "one trial": ("1", {"keys": CODES}, ("left", "right")),
}


@pytest.mark.parametrize(("cells", "section", "options"), OPTIONS.values(), ids=OPTIONS)
def test_options(tmp_path, cells, section, options):
    plan = choices_plan(tmp_path, "\n".join(["choice", *cells.split()]), **section)
    assert plan.options == options
    assert {*column(plan, "choice")} <= {*options}


def test_rows_are_sorted_by_the_column_that_is_named(tmp_path):
    text = "session,n,choice\n2,1,b\n1,2,b\n2,2,a\n1,1,a\n"
    plan = choices_plan(tmp_path, text, {"columns": {"trial": "n"}})
    assert column(plan, "choice") == ["a", "b", "b", "a"]


def test_rows_that_are_vouched_for_keep_their_order(tmp_path):
    plan = choices_plan(tmp_path, "trial,choice\n2,b\n1,a\n", {"columns": {"trial": None}})
    assert column(plan, "choice") == ["b", "a"]


def test_a_count_may_start_again_with_each_block(tmp_path):
    plan = choices_plan(tmp_path, "session,trial,choice\n1,1,a\n1,2,b\n1,1,a\n1,2,a\n")
    assert (column(plan, "trial"), plan.warnings) == ([1, 2, 3, 4], ())


def test_losses_beside_zero_stay_and_no_answer_needs_no_code(tmp_path):
    text = "choice,reward,correct,rt\na,1,1,1\nb,-1,0,1\nb,0,0,1\n,0,-1,-1\n"
    plan = choices_plan(tmp_path, text)
    assert (column(plan, "reward"), column(plan, "correct")) == ([1, -1, 0, 0], [1, 0, 0, None])


WARNINGS = {
    "three options": ("choice\n0\n1\n1\n0\n2\n", {}, "`values: {choice: {2: none}}`"),
    "a constant stimulus": ("choice,x\na,1\nb,1\n", {"stimulus": "x"}, "(v.csv), x is always 1"),
    "no value of by": ("choice,k\na,1\nb,\n", {"by": "k"}, "have no k"),
    "two spellings": ("choice,k\na,on\nb,On\n", {"by": "k"}, "k has both 'on' and 'On'"),
    "always rewarded": ("choice,reward\na,1\nb,2\n", {}, "every trial counts as rewarded"),
    "a misspelt text": ("choice,k\na,hit\nb,miss\n", {"where": "k != 'mis'"}, "k is never 'mis'"),
    "hidden sessions": ("trial,choice\n1,a\n2,b\n1,a\n", {}, "starts again in row 4"),
    "a repeated trial": ("trial,choice\n1,a\n2,b\n2,b\n", {}, "row 4 has the same trial"),
    "an idle subject": ("subject,choice\nr,a\nr,b\nq,\n", {}, "subject q has no trial"),
}


@pytest.mark.parametrize(("text", "section", "words"), WARNINGS.values(), ids=WARNINGS)
def test_warnings(tmp_path, text, section, words):
    (warning,) = choices_plan(tmp_path, text, **section).warnings
    assert words in warning


def test_a_subject_that_never_answered_can_be_excluded(tmp_path):
    plan = choices_plan(tmp_path, "subject,choice\nr,a\nr,b\nq,\n", exclude={"q": "asleep"})
    assert ([*plan.subjects], plan.warnings) == (["r"], ())

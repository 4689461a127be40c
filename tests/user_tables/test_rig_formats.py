"""Each rig's format, as the table that it gives."""

import datetime as dt

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from support.rig_files import NEVER, bpod_session, medpc_text, pycontrol_text, write_bpod, write_nwb
from trialflow.specs.faults import InvalidInput
from trialflow.user_tables.rigs.keys import RigFiles
from trialflow.user_tables.rigs.sources import RigSources
from trialflow.user_tables.table import Table


def read(path, text=None, **keys):
    """Its columns, each as its cells with `|` between them, and the warnings."""
    if text is not None:
        path.write_bytes(text.encode())
    rigs = RigSources([path], keys := RigFiles(files=path.name, **keys))
    table = Table(path, keys, (), None, rigs.source(path))
    rows = [row for _, row in table.rows()]
    assert all(name.isidentifier() for name in table.header)
    columns = {name: "|".join(row[n] for row in rows) for n, name in enumerate(table.header)}
    return columns, " ".join(rigs.warnings())


def refusal(path, text=None, **keys):
    with pytest.raises(InvalidInput) as error:
        read(path, text, **keys)
    assert path.name in str(error.value)
    return str(error.value)


def test_nwb_gives_plain_ragged_and_wide_columns(tmp_path):
    columns = {
        "p": np.float32([0.1, np.nan]),
        "was rewarded": [True, False],
        "licks": [[1.5, 2.5], []],
        "tags": [["a", "b"], ["c"]],
        "xy": [[1, 2], [3, 4]],
        "trace": np.zeros((2, 100)),
        "block": [5, 6],
        "block_index": [1, 1],
    }
    write_nwb(tmp_path / "a.nwb", columns, ragged=("licks", "tags"))
    assert read(tmp_path / "a.nwb")[0] == {
        "subject": "M1|M1",
        "session": "2026-01-05 10:00:00|2026-01-05 10:00:00",
        "id": "0|1",
        "p": "0.1|",
        "was_rewarded": "1|0",
        "licks_first": "1.5|",
        "licks_count": "2|0",
        "tags": "a, b|c",
        "xy_1": "1|3",
        "xy_2": "2|4",
        "block": "5|6",
        "block_index": "1|1",
    }


def test_an_nwb_table_keeps_its_own_sessions(tmp_path):
    write_nwb(tmp_path / "a.nwb", {"session": [1, 2]}, subject=None)
    assert read(tmp_path / "a.nwb")[0] == {"id": "0|1", "session": "1|2"}


def test_wrong_nwb_files_are_refused(tmp_path):
    path = tmp_path / "a.nwb"
    write_nwb(path, None)
    assert "no rows in `intervals/trials`" in refusal(path)
    write_nwb(path, {"a": [1, 2], "b": [1]})
    assert "'b' has 1 values for 2 trials" in refusal(path)
    path.write_bytes(path.read_bytes()[:3_000])
    assert "cannot be read as NWB" in refusal(path)
    assert "cannot be read as NWB" in refusal(path, "choice\n1\n")
    h5py.File(path, "w").close()
    assert "not NWB 2" in refusal(path)


FIRST = {"Wait": [[0, 1], [2, 3]], "Reward": NEVER}, {"Port1In": [0.5, 2.5]}
SECOND = {"Wait": [0, 1.25], "Extra": [1.25, 2], "Reward": [2, 3]}, {"Port2In": 1.25}


def test_bpod_gives_first_times_and_what_the_protocol_stored(tmp_path):
    write_bpod(
        path := tmp_path / "M1_Task_20260105_100000.mat",
        [FIRST, SECOND],
        TrialTypes=[3, 4, 5, 6],
        Weight=23,
        Custom={"Side": np.array(["L", "R"], dtype=object), "Reward": [0, 5]},
        TrialSettings=np.array([{"GUI": {"Delay": 1}}, {"GUI": {"Delay": 2}}], dtype=object),
    )
    assert read(path)[0] == {
        "subject": "M1|M1",
        "session": "2026-01-05 10:00:00|2026-01-05 10:00:00",
        "start_time": "10|20",
        "TrialTypes": "3|4",
        "Side": "L|R",
        "Reward": "0|5",
        "settings_Delay": "1|2",
        "Wait": "0|0",
        "Reward_time": "|2",
        "Port1In": "0.5|",
        "Extra": "|1.25",
        "Port2In": "|1.25",
    }


def test_bpod_with_one_trial_nested_in_other_structs(tmp_path):
    started = dt.date(2026, 1, 5).toordinal() + 366 + 0.75  # as MATLAB counts days
    session = bpod_session([SECOND], TrialTypes=2, Info={"SessionStartTime_MATLAB": started})
    savemat(tmp_path / "a.mat", {"Lab": {"Raw": {"SessionData": session}}, "other": [1, 2]})
    columns, _ = read(tmp_path / "a.mat")
    expected = {"session": "2026-01-05 18:00:00", "TrialTypes": "2", "Reward": "2"}
    assert expected.items() <= columns.items()


def test_bpod_stopped_in_a_trial(tmp_path):
    write_bpod(tmp_path / "a.mat", [FIRST, SECOND, None], TrialTypes=1)
    columns, warning = read(tmp_path / "a.mat")
    assert (columns["Reward"], columns["TrialTypes"]) == ("|2", "1|")
    assert "only 2 of its 3 trials were saved" in warning


@pytest.mark.parametrize(
    ("name", "subject", "session"),
    [
        ("M_1/Two_Tones/Session Data/M_1_Two_Tones_20260105_100000", "M_1", "2026-01-05 10:00:00"),
        ("M_1_Tones_20260105_100000", "M_1_Tones", "2026-01-05 10:00:00"),
        ("M1_Tones_Jan05_2026_Session2", "M1", "2026-01-05 session 2"),
        ("renamed", None, None),
    ],
)
def test_bpod_names_its_subject_in_the_path(tmp_path, name, subject, session):
    write_bpod(tmp_path / f"{name}.mat", [FIRST])
    columns, _ = read(tmp_path / f"{name}.mat")
    assert (columns.get("subject"), columns.get("session")) == (subject, session)


def test_wrong_matlab_files_are_refused(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"spikes": [1, 2]})
    assert "it holds spikes, but no `SessionData`" in refusal(path)
    savemat(path, {"a": bpod_session([FIRST]), "b": bpod_session([FIRST])})
    assert "2 sessions (a, b)" in refusal(path)
    savemat(path, {"SessionData": {"Info": {"a": 1}}})
    assert "it has no trials" in refusal(path)
    write_bpod(path, [FIRST, None, FIRST])
    assert "trial 2 has no states" in refusal(path)
    path.write_bytes(path.read_bytes()[:-40])
    assert "cannot be read as a MATLAB file" in refusal(path)
    assert "cannot be read as a MATLAB file" in refusal(path, "")
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400))
    assert "'-v7'" in refusal(path)


LINES = [
    (0, "state", "wait"),
    (0.5, "event", "poke 1"),
    (1, "state", "trial"),
    (1.1, "event", "poke 1"),
    (1.2, "event", "poke 1"),
    (2, "variable", {"side": "L", "won": False}),
    (3, "variable", {"won": True}),
    (3, "print", 'said "so'),
    (3, "state", "trial"),
    (3.5, "state", "side"),
]
TSV = pycontrol_text(LINES)
TXT = """I Experiment name  : x
I Task name : bandit
I Subject ID : M1
I Start date : 2026/01/05 10:00:00

S {'wait': 1, 'trial': 2, 'side': 3}

E {"poke 1": 4}

V 0 side stale
D 0 1
D 500 4
D 1000 2
D 1100 4
D 1200 4
P 2000 {"side": "L", "won": false}
P 3000 {"won": true}
P 3000 said "so
on two lines
D 3000 2
D 3500 3
V -1 side stale
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.tsv", TSV), ("a.tsv", "\ufeff" + TSV.replace("\n", "\r\n").strip()), ("a.txt", TXT)],
    ids=["new", "from Windows", "old"],
)
def test_pycontrol_folds_into_trials(tmp_path, name, text):
    columns, warning = read(tmp_path / name, text, format="pycontrol", trial_starts="trial")
    assert columns == {
        "subject": "M1|M1",
        "session": "2026-01-05 10:00:00|2026-01-05 10:00:00",
        "task": "bandit|bandit",
        "start_time": "1|3",
        "side": "L|",
        "won": "1|",
        "trial_time": "0|0",
        "poke_1": "0.1|",
        "side_time": "|0.5",
        "wait": "|",
    }
    assert (
        warning == f"{name}: 2 events come before the first trial of a session, and so in no trial."
    )


def test_pycontrol_has_a_row_for_each_line_without_trial_starts(tmp_path):
    keep = {"type": "variable", "subtype": "print"}
    columns, warning = read(tmp_path / "a.tsv", TSV, format="pycontrol", keep=keep)
    assert (columns["time"], columns["side"], columns["won"], warning) == ("2|3", "L|", "0|1", "")


def test_a_pycontrol_file_that_was_cut_short_is_read_as_far_as_it_is_whole(tmp_path):
    columns, warning = read(tmp_path / "a.txt", TXT[: TXT.index(" 4\nP 2000")], format="pycontrol")
    assert columns["time"] == "0|0|0.5|1|1.1"
    assert "last line is cut short" in warning
    assert "no `end_time`" in read(tmp_path / "a.tsv", TSV.split("9999")[0], format="pycontrol")[1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", TSV.replace("1.100", "soon"), "line 9 is 'soon"),
        ("a.tsv", TSV.replace("true}", "tr"), "line 12 is"),
        ("a.tsv", TSV + TSV, "which pyControl does not write"),
        ("a.tsv", TSV.replace("3.500", "0.500"), "before the line above it"),
        ("a.tsv", TSV.replace("\ttrial", "\ttrials"), "did you mean 'trials'"),
        ("a.tsv", "choice\trt\n1\t2\n", "does not start with pyControl's header"),
        ("a.txt", TXT.replace("D 500 4", "D 500 9"), "line 12 is 'D 500 9'"),
        ("a.txt", TXT + TXT, "which pyControl does not write"),
        ("a.txt", "choice\n1\n", "lacks the lines `I`, `S` and `E`"),
    ],
    ids=range(9),
)
def test_wrong_pycontrol_files_are_refused(tmp_path, name, text, message):
    assert message in refusal(tmp_path / name, text, format="pycontrol", trial_starts="trial")


MEDPC = {"format": "medpc", "times": "D", "events": "E", "time_unit": 0.01}
ARRAYS = {"D": [0, 1000, 1050, 1070, 3000, 3125, 0, 0], "E": [1, 2, 3, 3, 2, 4, 0, 0, 0, 0, 0]}


def test_medpc_folds_each_session_by_itself(tmp_path):
    sealed = {"D": [500, 900, -987.987, 7], "E": [3, 2, -987.987, 7]}
    text = medpc_text(ARRAYS) + "\\a comment\r\n" + medpc_text(sealed, "M2", "01/06/2026", box=2)
    names = {"2": "cue", "3": "left", "9": "never"}
    columns, warning = read(tmp_path / "a", text, **MEDPC, trial_starts="2", event_names=names)
    assert {
        "subject": "M1|M1|M2",
        "session": "2026-01-05 10:00:00|2026-01-05 10:00:00|2026-01-06 10:00:01",
        "box": "1|1|2",
        "start_time": "10|30|9",
        "cue": "0|0|0",
        "left": "0.5||",
        "event_4": "|1.25|",
        "never": "||",
    }.items() <= columns.items()
    assert "2 events come before the first trial" in warning


def test_medpc_events_from_two_arrays_or_one(tmp_path):
    columns, _ = read(tmp_path / "a", medpc_text(ARRAYS), **MEDPC, event_names={"2": "cue"})
    assert (columns["time"], columns["code"]) == ("0|10|10.5|10.7|30|31.25", "1|2|3|3|2|4")
    assert columns["event"].startswith("event_1|cue|")
    text = medpc_text({"D": [1000.02, 3125.11, 0]})
    columns, _ = read(tmp_path / "a", text, **MEDPC | {"events": "d"})
    assert (columns["time"], columns["code"]) == ("10|31.25", "20|110")


def test_a_code_that_is_written_just_before_its_trials_start(tmp_path):
    text = medpc_text({"D": [1000, 1000, 3000, 3000], "E": [7, 2, 8, 2]})
    columns, warning = read(tmp_path / "a", text, **MEDPC, trial_starts="2")
    assert columns["event_8"] == "20|"
    assert "event_8 always comes at the time of a trial's start" in warning
    columns, warning = read(tmp_path / "a", **MEDPC, trial_starts=["2", "7", "8"])
    assert (columns["event_7"], columns["event_8"], warning) == ("0|", "|0", "")


def test_another_medpc_program_can_be_left_out(tmp_path):
    text = medpc_text(ARRAYS) + medpc_text({"B": [1]}, "0", program="Flush")
    assert "`keep: {program: NAME}`" in refusal(tmp_path / "a", text, **MEDPC)
    columns, warning = read(tmp_path / "a", **MEDPC, keep={"program": "Levers"})
    assert columns["code"] == "1|2|3|3|2|4"
    assert "another program" in warning


def test_a_unit_that_is_ten_times_too_small_is_doubted(tmp_path):
    _, warning = read(tmp_path / "a", medpc_text(ARRAYS), **MEDPC | {"time_unit": 0.001})
    assert "check `time_unit`" in warning


WHOLE = medpc_text(ARRAYS)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (WHOLE, {"times": None}, "it has D (8 long: 0, 1000, 1050, 1070, …), E (11"),
        (WHOLE, {"time_unit": None}, "its last time is 3,125, and it lasted 60 s"),
        (WHOLE, {"time_unit": 0.1}, "too short for `time_unit: 0.1`"),
        (WHOLE, {"times": "E", "events": "D"}, "the time 2 after 3 in E"),
        (WHOLE, {"events": "Z"}, "has no array Z"),
        (WHOLE, {"trial_starts": "9"}, "unknown state or event 'event_9'"),
        (WHOLE, {"sheet": "a"}, "`sheet` is for plain tables"),
        (WHOLE, {"format": None}, "`times` needs `format: medpc`"),
        (WHOLE[: WHOLE.rindex("     5:")], {}, "has 8 values in D and 5 in E"),
        (WHOLE.replace("     5:", "    10:"), {}, "line 14 is '10:"),
        (WHOLE.replace("01/05/26", "25/01/26"), {}, "month/day/year"),
        ("choice\n1\n", {}, "no line `Start Date:`"),
    ],
    ids=range(12),
)
def test_wrong_medpc_files_and_keys_are_refused(tmp_path, text, keys, message):
    assert message in refusal(tmp_path / "a.txt", text, **MEDPC | keys)


@pytest.mark.parametrize("names", [{"cue": "cue"}, {"2": "left lever"}, {"2": "a", "2.0": "b"}])
def test_event_names_are_for_codes_and_can_stand_in_expressions(names):
    with pytest.raises(InvalidInput, match="event_names"):
        RigFiles(files="a", event_names=names)

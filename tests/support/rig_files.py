"""Small files as NWB, Bpod, pyControl and MED-PC write them."""

import json
import math

import h5py
import numpy as np
from scipy.io import savemat

NEVER = [math.nan, math.nan]


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_nwb(path, columns, subject="M1", start="2026-01-05T10:00:00.25-07:00", ragged=()):
    """`columns` is None for a file without trials. Those in `ragged` have a list for each row."""
    with h5py.File(_made(path), "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        file["session_start_time"] = start
        if subject:
            file["general/subject/subject_id"] = subject
        if columns is None:
            return
        table = file.create_group("intervals/trials")
        table.attrs["colnames"] = [*columns]
        table["id"] = np.arange(len(next(iter(columns.values()))))
        for name, values in columns.items():
            table[name] = [x for row in values for x in row] if name in ragged else values
            if name in ragged:
                table[f"{name}_index"] = np.cumsum([*map(len, values)])
                table[f"{name}_index"].attrs["target"] = table[name].ref


def bpod_session(trials, **fields):
    """Each trial is its states and its events, or None if it was not saved."""
    saved = np.empty(len(trials), dtype=object)
    for position, trial in enumerate(trials):
        saved[position] = dict(zip(("States", "Events"), trial, strict=True)) if trial else []
    return {
        "nTrials": len(trials),
        "RawEvents": {"Trial": saved},
        "TrialStartTimestamp": 10.0 * np.arange(1, len(trials) + 1),
    } | fields


def write_bpod(path, trials, **fields):
    savemat(_made(path), {"SessionData": bpod_session(trials, **fields)}, do_compression=True)


def pycontrol_text(lines, subject="M1", start="2026-01-05T10:00:00.647"):
    """Each line is its time, type and content. A dict is printed variables."""
    rows = [("time", "type", "subtype", "content"), ("0.000", "info", "task_name", "bandit")]
    rows += [("0.000", "info", "subject_id", subject), ("0.000", "info", "start_time", start)]
    rows += [("0.000", "variable", "run_start", '{"side": "stale"}')]
    for time, kind, content in lines:
        subtype = {"event": "input", "variable": "print", "print": "task"}.get(kind, "")
        text = json.dumps(content) if isinstance(content, dict) else content
        rows.append((f"{time:.3f}", kind, subtype, text))
    rows.append(("9999.000", "info", "end_time", "2026-01-31T23:00:00.000"))
    return "".join("\t".join(row) + "\n" for row in rows)


def medpc_text(arrays, subject="M1", day="01/05/26", box=1, program="Levers", end="10:01:00"):
    """One session, which starts at 10:00 and a second later in each further box."""
    lines = ["", f"Start Date: {day}", f"End Date: {day}", f"Subject: {subject}", "Experiment: 0"]
    lines += ["Group: 0", f"Box: {box}", f"Start Time: 10:00:{box - 1:02}", f"End Time: {end}"]
    lines += [f"MSN: {program}", "A:       3.000"]
    for letter, values in arrays.items():
        lines.append(f"{letter}:")
        for at in range(0, len(values), 5):
            lines.append(f"{at:6}:" + "".join(f"{value:13.3f}" for value in values[at : at + 5]))
    return "\r\n".join(lines) + "\r\n"


TRIALS = [("left", 1, 0.5), ("right", 0, 0.25), (None, 0, None), ("right", 1, 1.5), ("left", 0, 2)]
"""The choice, reward and reaction time of each trial of each of the manual's sessions."""


def write_examples(folder):
    """The files that the mappings in docs/rig-files.md read: two days of M1 and M2."""
    for day in (5, 6):
        for subject in ("M1", "M2"):
            start = f"2026-01-0{day}T10:00:00"
            write_nwb(folder / f"nwb/{subject}-{9 - day}.nwb", _nwb_columns(), subject, start)
            name = f"bpod/{subject}/Tones/Session Data/{subject}_Tones_2026010{day}_100000.mat"
            write_bpod(folder / name, [*map(_bpod_trial, TRIALS)], TrialTypes=[1, 2] * 50)
            name = f"{subject}-{9 - day}.tsv"
            text = pycontrol_text(_pycontrol_lines(), subject, start)
            _made(folder / "pycontrol" / name).write_text(text)
            pokes = [(n, "event", f"poke_{arm}") for n, arm in enumerate((2, 1, 2, 3, 2), 1)]
            text = pycontrol_text([(0, "state", "run"), *pokes], subject, start)
            _made(folder / "maze" / name).write_text(text)
        boxes = (medpc_text(_medpc_arrays(), f"M{box}", f"01/0{day}/26", box) for box in (1, 2))
        _made(folder / f"medpc/!2026-01-0{day}").write_text("File: C:\\MED-PC\r\n" + "".join(boxes))


def _nwb_columns():
    choices, rewards, times = zip(*TRIALS, strict=True)
    cues = 10.0 * np.arange(len(TRIALS))
    return {
        "animal_response": [["left", "right", None].index(each) for each in choices],
        "rewarded_left": (np.array(choices) == "left") & np.array(rewards, bool),
        "rewarded_right": (np.array(choices) == "right") & np.array(rewards, bool),
        "go_cue_time": cues,
        "response_time": cues + np.array(times, float),
    }


def _bpod_trial(trial):
    choice, reward, rt = trial
    states = {"Stimulus": [1, 2]} | dict.fromkeys(("WentLeft", "WentRight", "Reward"), NEVER)
    if choice:
        states[f"Went{choice.title()}"] = [1 + rt, 4]
    return states | ({"Reward": [4, 5]} if reward else {}), {"Tup": [1, 5]}


def _pycontrol_lines():
    for number, (choice, reward, rt) in enumerate(TRIALS):
        yield 10 * number, "state", "wait"
        yield 10 * number + 1, "state", "cue"
        if choice:
            yield 10 * number + 1 + rt, "state", f"chose_{choice}"
        yield 10 * number + 5, "variable", {"side": choice and choice[0].upper(), "outcome": reward}


def _medpc_arrays():
    events = [(0, 1)]
    for number, (choice, reward, rt) in enumerate(TRIALS):
        events.append((cue := 100 + 1000 * number, 2))
        if choice:  # and then the other lever
            first, second = (3, 4) if choice == "left" else (4, 3)
            events += [(cue + 100 * rt, first), (cue + 300, second)]
        events += [(cue + 400, 5)] * reward
    times, codes = zip(*events, strict=True)
    return {"D": [*times, 0, 0, 0], "E": [*codes, 0, 0, 0]}

"""The record of the session that `Scripted` has left in a folder."""

from nwbinspector import inspect_nwbfile

from trialflow.operations.sessions.gathering import gather
from trialflow.records.files import files_in
from trialflow.records.reading import open_record

SETTINGS = {"experiment": "maze", "subject": "rat", "session": 1}
NWB = {
    "file": {"experiment_description": "A cycle", "institution": "Example Institute"}
    | {"experimenter": ["Lab, Example"], "keywords": ["maze"]},
    "subject": {"subject_id": "rat", "description": "A script", "species": "Rattus norvegicus"}
    | {"sex": "F", "age": "P90D"},
}


def record_of(folder, edit=bytes, nwb=None):
    files = {path.name: path.read_bytes() for path in sorted(folder.glob("raw/rat/*"))}
    files = {name: edit(content) for name, content in files.items()}
    gather(SETTINGS | {"nwb": nwb or {"missing": ["a lab"]}}, files, folder / "record")
    return open_record(folder / "record", files_in(folder / "record"), {})


def nwb_complaints(record):
    """But for the hint that a table has one row, which one gap or one note cannot avoid."""
    messages = inspect_nwbfile(record.directory / "data/session.nwb")
    return [each for each in messages if each.check_function_name != "check_single_row"]

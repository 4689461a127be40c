"""`trialflow describe FILE`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.projects import command
from support.rig_files import medpc_text, pycontrol_text
from support.tables import write_files

ROWS = [["side", "rt"], ["L", 0.5], ["R", None], ["L", 2]]
SHOWN = """ has 3 rows and 2 columns.

Each column's values, with the number of rows that have them:
  side  L (2), R (1)
  rt    0.5 (1), 2 (1), empty (1)

The first 2 rows:
  side  rt
  L     0.5
  R
"""


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.xlsx", "a.parquet"])
def test_any_table_shows_its_values_and_first_rows(tmp_path, name):
    files = {
        "a.csv": "side,rt\nL,0.5\nR,\nL,2\n",
        "a.txt": "Rat 1 on Monday\n\nside\trt\nL\t0.5\nR\t\nL\t2\n",
        "a.xlsx": [["Rat 1"], *ROWS],
    }
    write_files(tmp_path, files)
    pq.write_table(
        pa.table({"side": ["L", "R", "L"], "rt": [0.5, None, 2]}), tmp_path / "a.parquet"
    )
    assert command(tmp_path, "describe", name, "--rows", 2) == name + SHOWN


def test_many_numbers_are_a_range_beside_the_codes_among_them(tmp_path):
    write_files(tmp_path, "rt\n" + "\n".join(map(str, range(100))) + "\nlate\n")
    assert "numbers from 0 to 99 (100), late (1)" in command(tmp_path, "describe", "v.csv")


def test_flags_are_the_keys_of_a_format(tmp_path):
    write_files(tmp_path, {"day1": medpc_text({"D": [0, 1000, 1050], "E": [1, 2, 3]})})
    flags = ["describe", "day1", "--format", "medpc"]
    assert "--format" in command(tmp_path, *flags[:2], expect=1)
    assert "it has D (3 long: 0, 1000, 1050)" in command(tmp_path, *flags, expect=1)
    flags += ["--times", "D", "--events", "E", "--time-unit", 0.01, "--trial-starts", "cue"]
    printed = " ".join(command(tmp_path, *flags, "--event-names", "2=cue,3=lever").split())
    assert "lever 0.5 (1)" in printed
    assert "1 event comes before the first trial" in printed


def test_a_rigs_file_that_passes_for_a_table_points_to_its_format(tmp_path):
    write_files(tmp_path, {"a.tsv": pycontrol_text([(1, "state", "cue")])})
    assert "set `format: pycontrol`" in command(tmp_path, "describe", "a.tsv")
    assert "`format" not in command(tmp_path, "describe", "a.tsv", "--format", "pycontrol")


def test_a_files_text_cannot_command_the_terminal(tmp_path):
    write_files(tmp_path, {"a.csv": 'a\x1b[2J,b\n"x\x1b]0;y\x07\nz",\u202e\x9b\n'})
    printed = command(tmp_path, "describe", "a.csv")
    assert all(each.isprintable() or each == "\n" for each in printed)
    assert r"x\x1b]0;y\x07\nz (1)" in printed


def test_an_entry_comes_before_a_file_of_its_name(tmp_path):
    write_files(tmp_path, {"pong": "a,b\n1,2\n"})
    assert command(tmp_path, "describe", "pong").startswith("pong: ")
    assert "has 1 row and 2 columns" in command(tmp_path, "describe", "./pong")
    assert "no file is at gone.csv" in command(tmp_path, "describe", "gone.csv", expect=1)

import csv

import pandas as pd
import pyarrow.parquet as pq
import pytest

from support.projects import contents
from trialflow import InvalidInput, read_record
from trialflow.records.files import building
from trialflow.records.manifest import seal, verify
from trialflow.records.tables import write_table

TABLE = pd.DataFrame(
    {
        "condition": pd.Series(["=1+1", 'a, "b"', None], dtype="str"),
        "seed": pd.Series([2**64 - 1, 0, 1], dtype="uint64"),
        "score": [0.1 + 0.2, -1.0, None],
        "viable": pd.Series([True, False, None], dtype="boolean"),
    }
)


@pytest.fixture
def record(tmp_path):
    write_table(tmp_path, "trials", TABLE)
    (tmp_path / "summary").mkdir()
    (tmp_path / "summary/summary.json").write_text("{}")
    (tmp_path / "resolved.toml").write_text("")
    seal(tmp_path, {"kind": "profile"})
    return tmp_path


def test_parquet_is_exact_and_labelled(record):
    pd.testing.assert_frame_equal(read_record(record).tables["trials"], TABLE, check_exact=True)
    metadata = pq.read_schema(record / "data/trials.parquet").metadata
    assert (metadata[b"format_version"], metadata[b"source"]) == (b"1", b"simulated")


def test_csv_keeps_numbers_whole_and_formulas_inert(record):
    assert list(csv.reader((record / "data/trials.csv").read_text().splitlines()))[1:] == [
        ["'=1+1", "18446744073709551615", "0.30000000000000004", "true"],
        ['a, "b"', "0", "-1.0", "false"],
        ["", "1", "", ""],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data/trials.csv", "edited", "data/trials.csv has changed"),
        ("data/trials.parquet", None, "data/trials.parquet is missing"),
        ("DONE", None, "not marked DONE"),
        ("FAILED", "OSError: disk full", "disk full"),
        ("record.toml", None, "has no record.toml"),
        ("record.toml", "[", "is damaged"),
        ("record.toml", "format = 'trialflow-record'\nformat_version = 2", "version 2, and this"),
        ("record.toml", "format = 'trialflow-record'\nformat_version = 1", "file lists"),
    ],
)
def test_damage_is_named(record, name, content, message):
    (record / name).unlink(missing_ok=True)
    if content:
        (record / name).write_text(content)
    with pytest.raises(InvalidInput, match=message):
        read_record(record)


def test_an_added_file_fails_verification_but_is_never_read(record):
    (record / ".DS_Store").write_text("")
    verify(record)
    (record / "data/mine.parquet").write_text("")
    assert list(read_record(record).tables) == ["trials"]
    with pytest.raises(InvalidInput, match="not part of the record"):
        verify(record)


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    def build(content, fails=False):
        with building(tmp_path / "record", tmp_path / "scratch", tmp_path / "previous") as new:
            (new / "file").write_bytes(content)
            if fails:
                raise OSError

    build(b"first")
    with pytest.raises(OSError):  # noqa: PT011
        build(b"half", fails=True)
    assert contents(tmp_path) == {"record/file": b"first"}
    build(b"second")
    assert contents(tmp_path / "record") == {"file": b"second"}
    assert list(contents(tmp_path / "previous").values()) == [b"first"]

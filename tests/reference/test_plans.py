"""BrainlessLab's own example plans run unchanged."""

import pytest

from support.projects import command
from support.reference import reference
from support.running import without_snakemake
from trialflow import read_record


@pytest.mark.parametrize(
    ("name", "rows", "analyses"),
    [
        ("profile_tracking", {"trials": 2, "statistics": 0, "contrasts": 0}, 2),
        ("benchmark_core", {"trials": 8, "statistics": 4, "contrasts": 2}, 0),
    ],
)
def test_example_plan(tmp_path, name, rows, analyses):
    plan = reference(f"plans/plans/{name}.toml")
    with without_snakemake():
        said = command(tmp_path, "run", plan, "--root", "out")
    [record] = (read_record(tmp_path / line) for line in said.splitlines() if line[:4] == "out/")
    assert {table: len(record.tables[table]) for table in rows} == rows
    if analyses:
        assert record.tables["analyses"]["analysis"].nunique() == analyses
    assert "is a short run" in said
    assert record.manifest["diagnostic"] is True
    assert (record.directory / "request.toml").read_bytes() == plan.read_bytes()

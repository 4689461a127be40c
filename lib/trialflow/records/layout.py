"""The names and version of the record format."""

FORMAT = "trialflow-record"
VERSION = 1

MANIFEST = "record.toml"
REQUEST = "request.toml"
RESOLVED = "resolved.toml"
ENVIRONMENT = "environment/Manifest.toml"
SUMMARY = "summary/summary.json"
REPORT = "report/index.html"

DONE = "DONE"
DONE_TEXT = b"complete\n"
FAILED = "FAILED"


def table_path(name: str) -> str:
    """Where a table's Parquet file stands in a record."""
    folder = {"seeds": "", "statistics": "summary/", "contrasts": "summary/"}.get(name, "data/")
    return f"{folder}{name}.parquet"

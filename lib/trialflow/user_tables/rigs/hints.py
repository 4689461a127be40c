"""Point to `format` when a rig's file fails as a plain table. No file is read by this guess."""

from contextlib import suppress
from pathlib import Path

_PYCONTROL = ("time\ttype\tsubtype\tcontent", "I Experiment name", "I Task name")


def format_hint(path: Path) -> str:
    """A sentence to follow a fault, if the file starts as a rig's does."""
    start = ""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(1_000)
    if start.startswith(_PYCONTROL):
        return "If pyControl wrote this file, set `format: pycontrol`"
    if "\nStart Date:" in f"\n{start}" and "\nBox:" in start:
        return "If MED-PC wrote this file, set `format: medpc`"
    return ""

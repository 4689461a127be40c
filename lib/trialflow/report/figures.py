"""Draw a record's figures into SVG files."""

import warnings
from pathlib import Path
from types import ModuleType

import matplotlib.style

from trialflow.records.reading import Record
from trialflow.report import benchmark, profile, trials
from trialflow.report.style import STYLE

_VIEWS = {"benchmark": benchmark, "profile": profile, "trials": trials}


def view_of(record: Record) -> ModuleType:
    """The module with this operation's findings, figures, tables, template and values for it."""
    return _VIEWS[record.resolved["operation"]]


def draw_figures(record: Record, folder: Path) -> None:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so the browser's fonts matter and Matplotlib's do not.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, figure in view_of(record).figures(record):
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})

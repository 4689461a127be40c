"""Draw a record's figures into SVG files."""

import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import ModuleType

import matplotlib.style
from matplotlib.figure import Figure

from trialflow.records.reading import Record
from trialflow.report import (
    ablation,
    agents,
    atlas,
    behaviour,
    benchmark,
    evolution,
    profile,
    session,
    sweep,
    training,
    trials,
)
from trialflow.report.style import STYLE

_VIEWS = {
    "ablate": ablation,
    "atlas": atlas,
    "sweep": sweep,
    "behaviour": behaviour,
    "benchmark": benchmark,
    "evolve": evolution,
    "profile": profile,
    "session": session,
    "train": training,
    "trials": trials,
}


def view_of(record: Record) -> ModuleType:
    """The module with this operation's findings, figures, tables, template and values for it."""
    return _VIEWS[record.resolved["operation"]]


def draw_figures(record: Record, folder: Path) -> None:
    save_figures(chain(view_of(record).figures(record), agents.figures(record)), folder)


def save_figures(figures: Iterator[tuple[str, Figure | bytes]], folder: Path) -> None:
    """`figures` draws each as it is asked for, and so in the shared style."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so the browser's fonts matter and Matplotlib's do not.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, figure in figures:
            if isinstance(figure, bytes):
                (folder / f"{name}.svg").write_bytes(figure)
            else:
                figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})

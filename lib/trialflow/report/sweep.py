"""The findings, figures and tables of a sweep."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from trialflow.records.reading import Record
from trialflow.report import simulation, style
from trialflow.report.content import HEADLINE, Finding, Table, targets_of
from trialflow.report.examples import example_figure
from trialflow.report.wording import count, number, span, with_interval

TEMPLATE = "simulation.qmd"
MAX_PANELS, MAX_WRITTEN_CELLS = 12, 64

Axis = Mapping[str, Any]


def _text(value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else json.dumps(value).strip('"')
    return text if len(text) <= 24 else f"{text[:23]}…"


def _cells(record: Record) -> pd.DataFrame:
    """With its settings as text, and its place on each axis (−1 if that is not varied)."""
    cells, settings = record.tables["sweep_cells"], record.resolved["operation_settings"]
    varied = [cell["parameters"] for cell in settings["cells"]]
    places = {
        f"place_{position}": [
            axis["values"].index(cell[axis["parameter"]]) if axis["parameter"] in cell else -1
            for cell in varied
        ]
        for position, axis in enumerate(settings["axes"])
    }
    names = [axis["parameter"] for axis in settings["axes"]]
    text = [", ".join(f"{k} = {_text(cell[k])}" for k in names if k in cell) for cell in varied]
    return cells.assign(setting=text, **places)


def _axes(record: Record) -> Sequence[Axis]:
    return record.resolved["operation_settings"]["axes"]  # type: ignore[no-any-return]


def _is_grid(record: Record) -> bool:
    return record.summary["mode"] == "factorial" and len(_axes(record)) > 1


def findings(record: Record) -> Iterator[Finding]:
    cells, name = _cells(record), record.resolved["operation_settings"]["target"]
    scored: list[Any] = [*cells.dropna(subset="raw_mean").sort_values("raw_mean").itertuples()]
    if not scored:
        yield Finding(f"{name} has no score in any cell.", "Every trial diverged.")
        return
    low, high, unit = scored[0], scored[-1], record.resolved["targets"][0]["outcome"]["label"]
    ends = "; ".join(
        f"{word} at {row.setting}: "
        + with_interval(row.raw_mean, row.raw_ci_lower, row.raw_ci_upper)
        for word, row in (("highest", high), ("lowest", low))
    )
    yield Finding(
        f"Over {count(len(cells), 'cell')}, {name} scored from {number(low.raw_mean)} to "
        f"{number(high.raw_mean)}.",
        f"Score ({unit}), over {count(high.blocks, 'block')}: {ends}. The highest of several cells "
        "is flattered by chance, so confirm it on new seeds.",
    )


def answer_values(record: Record) -> dict[str, Any]:
    return simulation.answer_values(record) | {"is_grid": _is_grid(record)}


def page_values(record: Record) -> dict[str, Any]:
    return simulation.page_values(record, {"example": "The first and the last cell"})


def figures(record: Record) -> Iterator[tuple[str, Figure]]:
    yield HEADLINE, _grid_figure(record) if _is_grid(record) else _line_figure(record)
    yield "example", example_figure(record, [*record.tables["example_trial"]["condition"].unique()])


def _positions(axes: Axes, axis: Axis) -> Any:
    """Numbers stand to scale, on a log scale if they span more than tenfold."""
    values, labels = axis["values"], [_text(value) for value in axis["values"]]
    numeric = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    positions = np.array(values if numeric else range(len(values)), float)
    if numeric and 0 < 10 * positions.min() < positions.max():
        axes.set_xscale("log")
    if len(values) <= 8 or not numeric:
        axes.set_xticks(positions, labels, rotation=30 * (len("".join(labels)) > 28))
        axes.minorticks_off()
    axes.set_xlabel(axis["parameter"])
    axes.margins(x=0.08)
    return positions


def _draw_line(axes: Axes, x: Any, cells: pd.DataFrame, colour: Any, label: str = "") -> None:
    cells, x = cells.iloc[np.argsort(x)], np.sort(x)
    axes.plot(x, cells["raw_mean"], "o-", color=colour, markersize=4, linewidth=1.2, label=label)
    axes.vlines(x, cells["raw_ci_lower"], cells["raw_ci_upper"], colour, linewidth=1, alpha=0.7)


def _finish(axes: Axes, record: Record) -> None:
    outcomes = [target["outcome"] for target in targets_of(record).values()]
    style.draw_chance(axes, outcomes, across=True)
    axes.set_ylabel(style.wrapped(outcomes[0]["label"], 26))


def _new_figure(record: Record, height: float) -> Figure:
    figure = Figure(figsize=(style.WIDTH_INCHES, 0.4 + height))
    name, task = (
        record.resolved["operation_settings"]["target"],
        record.resolved["targets"][0]["task"],
    )
    title = style.wrapped(f"{name} on {task} (simulated)", 80)
    figure.suptitle(title, x=0.005, ha="left", fontsize=10, fontweight="bold")
    return figure


def _line_figure(record: Record) -> Figure:
    cells, shown = _cells(record), _axes(record)[:MAX_PANELS]
    columns = min(2, len(shown))
    rows = -(-len(shown) // columns)
    figure = _new_figure(record, 2.5 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for position, (axes, axis) in enumerate(zip(panels, shown, strict=False)):
        _draw_line(
            axes, _positions(axes, axis), cells[cells[f"place_{position}"] >= 0], style.MODEL
        )
        _finish(axes, record)
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    return figure


def _grid_figure(record: Record) -> Figure:
    """The first two axes, as lines and as a map, for each combination of the others."""
    cells, (first, second, *others) = _cells(record), _axes(record)
    keys = [f"place_{position}" for position in range(2, 2 + len(others))]
    facets = [own for _, own in cells.groupby(keys)][:MAX_PANELS] if keys else [cells]
    figure = _new_figure(record, 3.1 * len(facets))
    scale = Normalize(*cells["raw_mean"].agg(["min", "max"]).fillna(0))
    shades = matplotlib.colormaps["plasma"](np.linspace(0, 0.8, len(second["values"])))
    grid = figure.subplots(len(facets), 2, squeeze=False)
    for (lines, plane), own in zip(grid, facets, strict=True):
        x = _positions(lines, first)
        for place, value in enumerate(second["values"]):
            _draw_line(lines, x, own[own["place_1"] == place], shades[place], _text(value))
        if len(shades) <= 8:
            lines.legend(
                title=second["parameter"], fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
            )
        rest = zip(others, own[keys].iloc[0], strict=True)
        title = ", ".join(f"{axis['parameter']} = {_text(axis['values'][i])}" for axis, i in rest)
        lines.set_title(style.wrapped(title, 40))
        if lines is not grid[0, 0]:
            lines.sharey(grid[0, 0])
        _finish(lines, record)
        _draw_map(plane, own["raw_mean"].to_numpy().reshape(len(x), -1).T, first, second, scale)
    return figure


def _draw_map(axes: Axes, means: Any, first: Axis, second: Axis, scale: Normalize) -> None:
    image = axes.imshow(
        means, "viridis", scale, aspect="auto", origin="lower", interpolation="none"
    )
    for ruler, axis in ((axes.xaxis, first), (axes.yaxis, second)):
        places = range(0, len(axis["values"]), 1 + len(axis["values"]) // 9)
        ruler.set_ticks(places, [_text(axis["values"][place]) for place in places])
        ruler.set_label_text(axis["parameter"])
    if means.size > MAX_WRITTEN_CELLS or means.shape[1] > 6:
        axes.figure.colorbar(image, ax=axes)
        return
    for (row, column), mean in np.ndenumerate(means):
        ink = "white" if scale(mean) < 0.6 else style.INK
        axes.text(column, row, number(mean), color=ink, fontsize=8, ha="center", va="center")


def tables(record: Record) -> dict[str, Table]:
    cells: list[Any] = [*_cells(record).itertuples()]
    rows = [
        [
            row.cell,
            row.setting,
            number(row.n),
            number(row.raw_mean),
            span(row.raw_ci_lower, row.raw_ci_upper),
            number(row.raw_std),
            number(row.nonfinite_trials),
        ]
        for row in cells
    ]
    header = ["Cell", "Setting", "Blocks", "Mean", "95% CI", "SD", "Diverged"]
    return {"Cells": Table(header, rows, 2)}

import numpy as np
import pytest

from support.chunks import simulated
from support.targets import target
from trialflow import SweepAxis, SweepPlan, resolve
from trialflow.operations.gathering import gather
from trialflow.records import spool
from trialflow.records.files import files_in
from trialflow.records.reading import open_record
from trialflow.report import sweep
from trialflow.report.figures import draw_figures
from trialflow.report.wording import number
from trialflow.specs.numerics import Numerics

pytestmark = pytest.mark.usefixtures("unoptimised")

AXES = {
    "lrate_wmat": [1e30, 0.5],
    "leak": [2.0**-power for power in range(9, 0, -1)],
    "input_weight": [1.0, 2.0, 3.0, 4.0],
}


def gathered(folder, condition, axes):
    plan = resolve(SweepPlan("s", condition, [SweepAxis(*axis) for axis in axes.items()]))
    simulated(plan, folder / "chunks")
    gather(plan, Numerics(), folder / "chunks", folder / "record")
    return open_record(folder / "record", files_in(folder / "record"), {})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return gathered(tmp_path_factory.mktemp("large"), target(task="tracking", blocks=2), AXES)


def test_a_large_grid_is_sliced_through_its_highest_cell_and_mapped_on_its_longest_axes(large):
    means = large.tables["sweep_cells"]["raw_mean"].to_numpy().reshape(2, 9, 4)
    rate, leak, weight = np.unravel_index(np.nanargmax(means), means.shape)
    above, below = next(sweep.figures(large))[1].subfigs
    slices = means[::-1, leak, weight], means[rate, :, weight], means[rate, leak]
    for axes, expected in zip(above.axes, slices, strict=True):
        np.testing.assert_array_equal(axes.lines[0].get_ydata(), expected)
    maps = [image.get_array().filled(np.nan).T for axes in below.axes for image in axes.images]
    np.testing.assert_array_equal(maps, means)


def test_a_large_sweep_lists_only_its_highest_and_lowest_cells(large):
    ranked = large.tables["sweep_cells"]["raw_mean"].dropna().sort_values()
    shown = {name: [row[3] for row in table.rows] for name, table in sweep.tables(large).items()}
    assert shown == {
        "Highest cells": [*map(number, ranked[::-1].head(10))],
        "Lowest cells": [*map(number, ranked.head(10))],
    }


def test_a_log_axis_is_labelled_in_plain_numbers(large, tmp_path):
    draw_figures(large, tmp_path)
    drawing = (tmp_path / "headline.svg").read_text()
    assert ">0.01<" in drawing
    assert "mathdefault" not in drawing


def test_a_page_counts_and_averages_trials_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "BATCH_ROWS", 1)
    probe = target(task="delayed_cue", horizon=None, blocks=7)
    record = gathered(tmp_path, probe, {"input_weight": [0.0, 1.0, 8.0]})
    values, metrics = sweep.page_values(record), record.tables["task_metrics"]
    means = metrics.groupby("condition")[["raw_score", "tie_fraction", "left_fraction"]].mean()
    assert [row[4:] for row in values["probes"].rows] == means.map(number).to_numpy().tolist()
    assert values["n_trials"] == len(values["trials"].rows) == 21

"""Choose the cell of a sweep that is run again on fresh seeds."""

from dataclasses import replace
from pathlib import Path

from trialflow.analysis.cells import CellScores
from trialflow.analysis.statistics import block_values
from trialflow.operations.trials import Trials, read_replicates
from trialflow.operations.workloads import Workload, workloads_of
from trialflow.specs.numerics import Numerics
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.sweep import on_fresh_seeds


def add_cell(scores: CellScores, trials: Trials) -> None:
    target = trials.target
    scores.add(target.id, block_values(trials.frame, "raw_score", target.evaluation.aggregate))


def fresh_workload(cell: Workload) -> Workload:
    return replace(cell, target=on_fresh_seeds(cell.target))


def fresh_run(plan: ResolvedPlan, numerics: Numerics, chunks: Path) -> Workload | None:
    """The highest cell of a finished sweep, on fresh seeds. None if no cell has a score."""
    cells, scores = workloads_of(plan, numerics), CellScores()
    for cell in cells.values():
        add_cell(scores, Trials(cell.target, read_replicates(chunks, cell)[0]))
    highest = scores.highest()
    return None if highest is None else fresh_workload(cells[highest])

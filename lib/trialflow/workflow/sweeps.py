"""Plan the jobs that follow a sweep's cells: choosing the highest, and running it again."""

from collections.abc import Mapping, Sequence
from typing import Any

from trialflow.operations.digests import code_digest
from trialflow.operations.workloads import Workload
from trialflow.workflow.job import Job, table_cost
from trialflow.workflow.pages import CONDITION_SECONDS
from trialflow.workflow.simulations import bundles, fitted, trials_cost
from trialflow.workflow.sizing import Sizing

_SELECTION_CODE = (
    "trialflow.analysis.cells",
    "trialflow.analysis.statistics",
    "trialflow.operations.highest_cell",
    "trialflow.operations.trials",
    "trialflow.specs.plans.sweep",
)


def fresh_jobs(
    settings: Mapping[str, Any], cells: Sequence[Workload], needs: Sequence[Job], sizing: Sizing
) -> list[Job]:
    """The job that chooses the cell, and then those that simulate it on fresh seeds.

    `settings` say which sweep it is, and `needs` are its cells' jobs. Any cell may turn out the
    highest, so the jobs are given the time of the slowest and the memory of the largest.
    """
    slowest = max(cells, key=lambda cell: cell.trial_seconds)
    memory, n_trials = max(cell.thread_bytes for cell in cells), slowest.n_trials
    reading = table_cost(len(cells) * n_trials, n_trials)
    reading = reading._replace(seconds=reading.seconds + CONDITION_SECONDS * len(cells), disk=0)
    code = {"code": code_digest(_SELECTION_CODE)}
    selection = Job("select_cell", {**settings, **code}, tuple(needs), reading)
    simulated = (
        Job(
            "simulate_trials",
            {"work": [{"highest_of": selection.name, "trials": [bundle.start, bundle.stop]}]},
            (selection,),
            fitted(trials_cost(slowest, len(bundle))._replace(memory=memory), sizing),
        )
        for bundle in bundles(range(n_trials), slowest, sizing)
    )
    return [selection, *simulated]

"""Turn a plan's chunks into the tables, summary and resolved settings of its record."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from trialflow.operations import atlas, benchmark, profile, variations
from trialflow.operations.cognitive_outcome import shortcut_outcome
from trialflow.operations.highest_cell import fresh_workload
from trialflow.operations.trials import (
    Gathered,
    Trials,
    how_computed,
    read_chunks,
    read_replicates,
    simulated_fields,
)
from trialflow.operations.troubles import Tally
from trialflow.operations.workloads import Workload, workloads_of
from trialflow.records.documents import write_resolution, write_summary
from trialflow.records.spool import Spool
from trialflow.records.tables import write_table
from trialflow.specs.files.plan import target_data
from trialflow.specs.numerics import Numerics
from trialflow.specs.paths import portable
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.sweep import SweepSection
from trialflow.specs.resolution import ResolvedTarget, resolve_task
from trialflow.specs.values import freeze, thaw

_GATHERERS: dict[str, Callable[..., Gathered]] = {
    "benchmark": benchmark.gather,
    "profile": profile.gather,
    "ablate": variations.ablate,
    "atlas": atlas.gather,
}


class _Conditions(Mapping[str, Trials]):
    """Each run's trials, read whenever they are asked for. Only notes on them are kept."""

    def __init__(self, workloads: Mapping[str, Workload], chunks: Path) -> None:
        self._workloads, self._chunks = workloads, chunks
        self.tallies: dict[str, Tally] = {}
        self.computed: set[Mapping[bytes, bytes]] = set()

    def __getitem__(self, name: str) -> Trials:
        trials = self._read(self._workloads[name])
        self.tallies[name] = Tally.of(trials.target.composition, trials.frame)
        return trials

    def on_fresh_seeds(self, name: str) -> Trials:
        return self._read(fresh_workload(self._workloads[name]))

    def _read(self, workload: Workload) -> Trials:
        frame, chunk_metadata = read_replicates(self._chunks, workload)
        self.computed.update(map(how_computed, chunk_metadata))
        return Trials(workload.target, frame)

    def __iter__(self) -> Iterator[str]:
        return iter(self._workloads)

    def __len__(self) -> int:
        return len(self._workloads)

    def example(self, name: str) -> pd.DataFrame:
        workload = self._workloads[name]
        ticks, _ = read_chunks(self._chunks, workload.example())
        return Trials(workload.target, ticks).labelled(ticks)


def gather(plan: ResolvedPlan, numerics: Numerics, chunks: Path, record: Path) -> dict[str, Any]:
    """Write a plan's results into `record`, and return what its manifest should say of them."""
    conditions = _Conditions(workloads_of(plan, numerics), chunks)
    gathered = _write_tables(plan, numerics, conditions, chunks, record)
    tallies = {name: conditions.tallies[name] for name in conditions}
    named = gathered.named or {plan.runs[name].id: tally for name, tally in tallies.items()}
    summary = gathered.summary | {
        "diagnostic": plan.diagnostic,
        "nonfinite_trials": sum(tally.nonfinite for tally in tallies.values()),
        "warnings": [
            *gathered.warnings,
            *plan.warnings,
            *(text for name, tally in named.items() for text in tally.warnings(name)),
        ],
    }
    computed = [*conditions.computed, *gathered.computed]
    write_summary(record, summary)
    targets = [_resolved_target(target) for target in plan.simulated.values()]
    write_resolution(
        record,
        plan.operation,
        plan.id,
        numerics.dtype,
        targets=targets,
        operation_settings=gathered.settings,
    )
    return simulated_fields(plan.operation, numerics.dtype, computed) | {
        "diagnostic": plan.diagnostic,
        "engine": ", ".join(sorted({each[b"engine"].decode() for each in computed})),
        "threads": max(int(each[b"threads"]) for each in computed),
    }


def _write_tables(
    plan: ResolvedPlan, numerics: Numerics, conditions: _Conditions, chunks: Path, record: Path
) -> Gathered:
    tables = benchmark.empty_tables()
    drawn = plan.section.examples(plan.runs)
    if examples := [conditions.example(name) for name in conditions if name in drawn]:
        tables["example_trial"] = pd.concat(examples, ignore_index=True)
    record.mkdir(parents=True, exist_ok=True)
    # A compute node's own temporary folder is often small, or counts as memory.
    with TemporaryDirectory(dir=record) as folder:
        spool = Spool(Path(folder))
        if plan.operation == "evolve":
            # It imports JAX, which the other operations have no use for.
            from trialflow.operations.searches.gathering import gather as gather_search

            gathered = gather_search(plan, numerics, dict(conditions), chunks, record)
        elif isinstance(section := plan.section, SweepSection):
            fresh = conditions.on_fresh_seeds
            gathered = variations.sweep(plan.id, section, conditions, fresh, spool)
        else:
            gathered = _GATHERERS[plan.operation](plan.id, plan.section, conditions, spool)
        for name, table in (tables | gathered.tables).items():
            write_table(record, name, table, with_arrays=name in ("candidates", "models"))
        for name, batches in spool.tables().items():
            write_table(record, name, batches)
    return gathered


def _resolved_target(target: ResolvedTarget) -> dict[str, Any]:
    data = target_data(target.to_spec())
    composition: dict[str, Any] = data.pop("composition")
    if target.model:
        data["model"]["path"] = portable(data["model"]["path"])
        if not target.n_replicates:
            composition["parameters"] = thaw(target.composition.parameters)
    task = target.task
    outcome = {
        "key": task.outcome_key,
        "label": _label(target),
        "floor": task.floor,
        "floor_source": task.floor_source,
        "ceiling": task.ceiling,
        "chance": task.chance and asdict(task.chance) | {"applies": _chance_applies(target)},
    }
    if task.is_probe:
        options = target.composition.options
        shortcut = dict(zip(("shortcut", "shortcut_score"), options.best_shortcut(), strict=True))
        outcome |= shortcut | {"oracle": options.expected_scores()["oracle"]}
    outcome |= shortcut_outcome(target)
    return composition | data | {"composition_id": composition["id"], "outcome": outcome}


def _label(target: ResolvedTarget) -> str | None:
    """What a block's score is."""
    task, evaluation = target.composition.task, target.evaluation
    label = task.outcome_label or task.outcome_key
    if evaluation.scoring == "decoder":
        return f"{'accuracy' if task.binary_outcome else 'R²'} of a linear decoder"
    if evaluation.trials_per_block == 1 or evaluation.aggregate in ("mean", "none"):
        return label
    return f"{label}, as the {evaluation.aggregate} of {evaluation.trials_per_block:,} trials"


def _chance_applies(target: ResolvedTarget) -> bool:
    """Whether blocks are scored as the trials were from which the task's chance level comes."""
    composition, evaluation = target.composition, target.evaluation
    task = composition.task
    is_mean = evaluation.aggregate == "mean" or evaluation.trials_per_block == 1
    if task.whole_episodes or (task.chance and not task.chance.trials):
        return is_mean
    return (
        (target.horizon, target.warmup) == (task.default_horizon, task.default_warmup)
        and composition.task_options == freeze(resolve_task(task.key))
        and composition.neural_frames == task.neural_frames
        and is_mean
    )

"""Turn a plan's chunks into the tables, summary and resolved settings of its record."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from trialflow.operations import atlas, benchmark, profile, variations
from trialflow.operations.columns import METRIC
from trialflow.operations.searches.gathering import gather as gather_search
from trialflow.operations.trials import Gathered, Trials, read_chunks, read_replicates, typed
from trialflow.operations.workloads import workloads_of
from trialflow.records import layout
from trialflow.records.tables import write_table
from trialflow.specs.catalogue.probes import CHANCE
from trialflow.specs.evaluation import Dtype
from trialflow.specs.files.documents import to_toml
from trialflow.specs.files.plan import target_data
from trialflow.specs.models import portable
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.resolution import ResolvedTarget, resolve_task
from trialflow.specs.values import freeze, thaw

RUNAWAY = 2.0**24
"""In float32, a state this large no longer changes when an input of 1 is added."""

_GATHERERS: dict[str, Callable[..., Gathered]] = {
    "benchmark": benchmark.gather,
    "profile": profile.gather,
    "sweep": variations.sweep,
    "ablate": variations.ablate,
    "atlas": atlas.gather,
}


def gather(plan: ResolvedPlan, dtype: Dtype, chunks: Path, record: Path) -> dict[str, Any]:
    """Write a plan's results into `record`, and return what its manifest should say of them."""
    conditions, examples, computed = {}, [], []
    drawn = plan.section.examples(plan.runs)
    for name, workload in workloads_of(plan, dtype).items():
        frame, chunk_metadata = read_replicates(chunks, workload)
        conditions[name] = Trials(workload.target, frame)
        if name in drawn:
            examples.append(conditions[name].labelled(read_chunks(chunks, workload.example())[0]))
        computed += chunk_metadata
    if plan.operation == "evolve":
        gathered = gather_search(plan, dtype, conditions, chunks, record)
    else:
        gathered = _GATHERERS[plan.operation](plan.id, plan.section, conditions)
    computed += gathered.computed
    tables = {
        "statistics": typed([], benchmark.STATISTICS_COLUMNS),
        "contrasts": typed([], benchmark.CONTRAST_COLUMNS),
    }
    if examples:
        tables["example_trial"] = pd.concat(examples, ignore_index=True)
    for name, table in (tables | gathered.tables).items():
        write_table(record, name, table, with_arrays=name in ("candidates", "models"))
    named = gathered.named or conditions.values()
    summary = gathered.summary | {
        "diagnostic": plan.diagnostic,
        "nonfinite_trials": sum(trials.nonfinite for trials in conditions.values()),
        "warnings": [
            *gathered.warnings,
            *plan.warnings,
            *(text for t in named for text in _troubles(t)),
        ],
    }
    (record / layout.SUMMARY).write_text(json.dumps(thaw(summary), indent=2) + "\n", "utf-8")
    (record / layout.RESOLVED).write_bytes(to_toml(_resolution(plan, dtype, gathered)).encode())
    return {
        "kind": plan.operation,
        "source": "simulated",
        "diagnostic": plan.diagnostic,
        "dtype": dtype,
        "jax_version": metadata.version("jax"),
        "backend": ", ".join(sorted({chunk[b"backend"].decode() for chunk in computed})),
        "threads": max(int(chunk[b"threads"]) for chunk in computed),
    }


def _troubles(trials: Trials) -> Iterator[str]:
    name, total = trials.target.id, len(trials.frame)
    if trials.nonfinite:
        rest = "so its means describe only the trials that stayed finite"
        yield (
            f"Condition {name} diverged in {trials.nonfinite:,} of {total:,} trials. Those have no "
            f"score, {rest if trials.nonfinite < total else 'so it has no result'}."
        )
    composition, score = trials.target.composition, trials.frame["raw_score"].mean()
    adapts = composition.task.is_probe and not composition.task.binary_outcome
    if adapts and CHANCE < (oracle := composition.options.expected_scores()["oracle"]) < score:
        yield (
            f"Condition {name} scored {score:.3f}, above the {oracle:g} that feedback allows. "
            "It anticipates the reversal, or never learnt the first mapping."
        )
    peaks = trials.measures(METRIC)["state_peak"]
    if runaways := int((peaks > RUNAWAY).sum()):
        yield (
            f"Condition {name} was running away in {runaways:,} of {total:,} trials, with a state "
            f"as large as {peaks.max():.0e}. Those are scored, but the network is not stable."
        )


def _resolution(plan: ResolvedPlan, dtype: Dtype, gathered: Gathered) -> dict[str, Any]:
    return layout.resolution(plan.operation, plan.id, dtype) | {
        "targets": [_resolved_target(target) for target in plan.simulated.values()],
        "operation_settings": gathered.settings,
    }


def _resolved_target(target: ResolvedTarget) -> dict[str, Any]:
    data = target_data(target.to_spec())
    composition: dict[str, Any] = data.pop("composition")
    if target.model:
        data["model"]["path"] = portable(data["model"]["path"])
        if not target.n_replicates:
            composition["parameters"] = thaw(target.composition.parameters)
    task = target.composition.task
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
    if task.whole_episodes:
        return is_mean
    return (
        (target.horizon, target.warmup) == (task.default_horizon, task.default_warmup)
        and composition.task_options == freeze(resolve_task(task.key))
        and composition.neural_frames == task.neural_frames
        and is_mean
    )

"""Gather a search: its generations, its models, and their scores on the held-out targets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.statistics import block_values
from trialflow.engine.evaluation import trial_frame
from trialflow.operations import benchmark
from trialflow.operations.columns import METRIC
from trialflow.operations.searches.generations import finished
from trialflow.operations.searches.search import searches_of
from trialflow.operations.searches.tables import DEVELOPMENT, History, clip_counts
from trialflow.operations.trials import Gathered, Trials, seed_ledger, trial_tables, typed
from trialflow.records.tables import write_table
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.numerics import Numerics
from trialflow.specs.paths import portable
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import NORMALIZED, RAW, EvolveSection, start_name
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.schema import to_data
from trialflow.specs.values import thaw

HELDOUT = "heldout"
FLAT_SHARE = 0.9

_ENDS = ("mean", "ci_lower", "ci_upper")
BLOCK_COLUMNS = {
    "replicate": "int64",
    "target": "str",
    "block": "int64",
    "score": "float64",
    "start_score": "float64",
}
HELDOUT_COLUMNS = {
    "replicate": "int64",
    "target": "str",
    "measure": "str",
    "score": "float64",
    **dict.fromkeys(("trials", "blocks", "nonfinite_trials"), "int64"),
    **dict.fromkeys((*_ENDS, "start_score", *(f"start_{end}" for end in _ENDS)), "float64"),
    **dict.fromkeys(("difference", "difference_ci_lower", "difference_ci_upper"), "float64"),
    "p_value": "float64",
    **dict.fromkeys(clip_counts(trial_frame([])).columns, "int64"),
}


def gather(
    plan: ResolvedPlan, numerics: Numerics, runs: Mapping[str, Trials], chunks: Path, record: Path
) -> Gathered:
    """`runs` are the held-out trials. Those of the candidates go straight into `record`."""
    section, searches = plan.section, searches_of(plan, numerics)
    assert isinstance(section, EvolveSection)
    paths = [finished(search.store(chunks), section.run.iterations) for search in searches]
    history = History(searches, paths, section.training)
    write_table(record, "candidate_trials", history.trials())
    tables = history.tables() | _heldout_tables(plan, section, runs)
    candidates, models = tables["candidates"], tables["models"]
    summary = {
        "plan": plan.id,
        "node": searches[0].training[0].target.composition.node.key,
        "strategy": section.run.strategy,
        "iterations": section.run.iterations,
        "replicates": section.replicates,
        "candidates": len(candidates),
        "valid_candidates": int(candidates["valid"].sum()),
        "models": [
            {key: row[key] for key in ("replicate", "model_id", "role", "candidate")}
            | {"scores": row["scores"].tolist()}
            for row in models.to_dict("records")
        ],
        "training_scores_are_biased": True,
        "heldout": tables[HELDOUT].to_dict("records"),
        "contrasts": [
            _measured_contrast(runs, name, section.run.measure) for name in section.heldout
        ],
        "flat": [*(flat := dict(_flat(tables["candidate_scores"], section)))],
    }
    settings = to_data(section) | {
        "design": searches[0].design.described(),
        "centre": searches[0].centre,
        "start": thaw(section.start(plan.targets)),
    }
    if reference := settings["run"]["initialisation"]["reference"]:
        reference["path"] = portable(reference["path"])
    warnings = (*flat.values(), *_invalid(tables["candidate_scores"]))
    return Gathered(tables, summary, settings, warnings=warnings, computed=history.computed)


def _places(target: ResolvedTarget) -> Trials:
    """A training target's blocks and trials, which every candidate meets on the same seeds."""
    places = map(target.evaluation.coordinates, range(target.evaluation.n_trials))
    return Trials(target, pd.DataFrame(places, columns=["block", "trial"]), {"phase": DEVELOPMENT})


def _heldout_tables(
    plan: ResolvedPlan, section: EvolveSection, runs: Mapping[str, Trials]
) -> dict[str, pd.DataFrame]:
    labelled: list[Trials] = []
    rows: list[dict[str, Any]] = []
    contrasts, frames, blocks, measure = [], [], [], section.run.measure
    for name in section.heldout:
        labels = {"phase": HELDOUT, "case": name, "heldout_target": name}
        evolved, start = (replace(runs[key], labels=labels) for key in (name, start_name(name)))
        labelled += evolved, start
        contrasts += benchmark.corrected([benchmark.contrast_row(evolved, start)])
        for replicate, own in evolved.by_replicate().items():
            rows.append({"replicate": replicate} | _heldout_row(own, start, measure))
            frames.append(_heldout_trials(own, replicate, measure))
            score, at_start = (_measured(each, measure).blocks()[RAW] for each in (own, start))
            blocks += [
                (replicate, name, *each) for each in zip(score.index, score, at_start, strict=True)
            ]
    first = plan.targets[section.training[0]]
    nothing = Trials(first, trial_frame([]), {"phase": HELDOUT, "heldout_target": ""})
    tables = trial_tables(labelled or [nothing])
    met = [seed_ledger(_places(plan.targets[name])) for name in section.training]
    return tables | {
        "seeds": pd.concat([*met, tables["seeds"]], ignore_index=True),
        "heldout_blocks": pd.DataFrame(blocks, columns=[*BLOCK_COLUMNS]).astype(BLOCK_COLUMNS),
        HELDOUT: typed(rows, HELDOUT_COLUMNS),
        "heldout_trials": pd.concat(
            frames or [_heldout_trials(nothing, 1, RAW)], ignore_index=True
        ),
        "statistics": typed(map(benchmark.statistics_row, labelled), benchmark.STATISTICS_COLUMNS),
        "contrasts": typed(contrasts, benchmark.CONTRAST_COLUMNS),
    }


def _measured(trials: Trials, measure: str) -> Trials:
    """The trials with the search's measure in the place of their raw score."""
    composition, frame = trials.target.composition, trials.frame
    if measure in (RAW, composition.task.outcome_key):
        return trials
    column = measure if measure in frame else METRIC + measure
    values = frame[column].astype(float) if column in frame else np.nan
    task = replace(
        composition.task, binary_outcome=composition.task.binary_outcome and measure == NORMALIZED
    )
    target = replace(trials.target, composition=replace(composition, task=task))
    return replace(trials, target=target, frame=frame.assign(raw_score=values))


def _measured_contrast(runs: Mapping[str, Trials], name: str, measure: str) -> dict[str, Any]:
    """On the search's measure, and over all replicates."""
    evolved, start = (_measured(runs[key], measure) for key in (name, start_name(name)))
    row, own = benchmark.contrast_row(evolved, start), benchmark.statistics_row(evolved)
    row = {key: value for key, value in row.items() if not key.startswith("normalized")}
    means = {end: own[f"raw_{end}"] for end in _ENDS}
    return (
        row
        | means
        | {"start_mean": benchmark.statistics_row(start)["raw_mean"], "measure": measure}
    )


def _heldout_trials(trials: Trials, replicate: int, measure: str) -> pd.DataFrame:
    table = trials.rows().drop(columns="case", errors="ignore")
    table.insert(2, "replicate", replicate)
    return table.assign(measure_value=_measured(trials, measure).frame[RAW])


def _heldout_row(evolved: Trials, start: Trials, measure: str) -> dict[str, Any]:
    evolved, start = _measured(evolved, measure), _measured(start, measure)
    row: dict[str, Any] = {"target": evolved.target.id, "measure": measure}
    for prefix, trials in (("start_", start), ("", evolved)):
        own, pooled = benchmark.statistics_row(trials), trials.frame.assign(block=1)
        row[f"{prefix}score"] = block_values(pooled, RAW, trials.target.evaluation.aggregate).iloc[
            0
        ]
        row |= {prefix + end: own[f"raw_{end}"] for end in _ENDS}
    contrast = benchmark.contrast_row(evolved, start)
    return (
        row
        | {key: own[key] for key in HELDOUT_COLUMNS.keys() & own.keys()}
        | {"difference": contrast["raw_difference"], "p_value": contrast["p_value"]}
        | {f"difference_{end}": contrast[f"raw_{end}"] for end in _ENDS[1:]}
    )


def _flat(scores: pd.DataFrame, section: EvolveSection) -> Iterator[tuple[str, str]]:
    """Of a target on which nearly every candidate scored what most of the first generation did."""
    for name, own in scores[scores["valid"]].groupby("target", sort=False):
        level = own.loc[own["iteration"] == 1, "score"].mode().iloc[0]
        tied = own[np.isclose(own["score"], level, rtol=1e-9, atol=1e-12)]
        if len(tied) < max(2, FLAT_SHARE * len(own)):
            continue
        if tied["silent_trials"].sum() > tied["trials"].sum() / 2:
            cause = "Most networks were silent; raise `scale`, or start from a model that fires."
        elif section.run.measure == NORMALIZED and level in (0, 1):
            cause = "That is where normalised scores are clipped; try an easier target"
            archive = DEFAULT_REGISTRY.search_strategy(section.run.strategy).has_archive
            cause += "." if archive else ", or the measure raw_score."
        else:
            cause = "Raise `scale`, or train on more trials."
        yield (
            str(name),
            (
                f"Fitness was flat on {name}: {len(tied):,} of {len(own):,} valid candidates "
                "scored "
                f"{level:.3g}, so selection had almost nothing to go on. {cause}"
            ),
        )


def _invalid(scores: pd.DataFrame) -> Iterator[str]:
    total = len(scores) // scores["target"].nunique()
    for name, causes in scores.dropna(subset="failure").groupby("target", sort=False)["failure"]:
        yield (
            f"On {name}, {len(causes):,} of {total:,} candidates were invalid and ranked last, "
            f"most often because {causes.mode().iloc[0]}."
        )

"""The pages: one for each record, and the overview of an experiment."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trialflow.records import layout
from trialflow.records.reading import Record
from trialflow.report.content import HEADLINE, Table, targets_of
from trialflow.report.figures import view_of
from trialflow.report.quarto import fill, render
from trialflow.report.wording import MISSING, number
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.parts import Part

MAX_ROWS = 200
STYLESHEET = "report.css"


def _answer(record: Record, figure: str) -> dict[str, Any]:
    """What both kinds of page say first about an operation."""
    chances = (target["outcome"].get("chance") for target in record.resolved["targets"])
    return {
        "name": record.resolved["id"],
        "kind": record.resolved["operation"],
        "findings": list(view_of(record).findings(record)),
        "warnings": record.summary["warnings"],
        "figure": figure,
        "has_contrasts": bool(record.summary.get("contrasts")),
        "chance_differs": any(chance and not chance["applies"] for chance in chances),
    }


def record_page(
    record: Record, figures: Path, experiment: Mapping[str, Any] | None, templates: Path
) -> bytes:
    view, answer = view_of(record), _answer(record, f"{HEADLINE}.svg")
    trials = record.tables["trials"]
    values = {
        "answer": answer,
        "experiment": experiment,
        "examples": view.example_titles(record),
        "tables": {name: table for name, table in view.tables(record).items() if table.rows},
        "protocol": _protocol(record),
        "settings": {name: _settings(target) for name, target in targets_of(record).items()},
        "outcomes": _outcomes(record),
        "parts": _parts(record),
        "trials": _trials(trials.head(MAX_ROWS)),
        "n_trials": len(trials),
        "manifest": record.manifest,
    }
    files = {path.name: path for path in (*figures.glob("*.svg"), templates / STYLESHEET)}
    return render(fill(templates, "record.qmd", values), answer["name"], files)


def overview_page(
    records: Sequence[Record],
    figures: Sequence[Path],
    experiment: Mapping[str, Any],
    templates: Path,
) -> bytes:
    files, answers = {STYLESHEET: templates / STYLESHEET}, []
    for position, (record, folder) in enumerate(zip(records, figures, strict=True)):
        figure = f"{HEADLINE}-{position}.svg"
        files[figure] = folder / f"{HEADLINE}.svg"
        link = f"{record.directory.name}/{layout.REPORT}"
        answers.append(_answer(record, figure) | {"link": link})
    source = fill(templates, "overview.qmd", {"experiment": experiment, "answers": answers})
    return render(source, experiment["title"] or experiment["id"], files)


def _protocol(record: Record) -> Table:
    rows = []
    for target in record.resolved["targets"]:
        evaluation = target["evaluation"]
        rows.append(
            [
                *(target[key] for key in ("id", "node", "task")),
                number(target.get("n_nodes")),
                f"{evaluation['blocks']:,} × {evaluation['trials_per_block']:,}",
                number(evaluation["horizon"]),
                number(evaluation["warmup"]),
                str(evaluation["root_seed"]),
            ]
        )
    header = ["Condition", "Node", "Task", "Nodes", "Blocks × trials", "Ticks", "Warm-up", "Seed"]
    return Table(header, rows, 3)


def _settings(target: Mapping[str, Any]) -> str:
    evaluation = target["evaluation"]
    values = {
        **target["parameters"],
        **target["task_options"],
        "neural_frames": target["interaction_cycle"]["neural_frames"],
        **{
            key: evaluation[key]
            for key in ("construction_scope", "aggregate", "topology_seed")
            if key in evaluation
        },
    }
    return "; ".join(f"{key} = {json.dumps(value)}" for key, value in values.items())


def _outcomes(record: Record) -> Table:
    rows = []
    for task, outcome in {t["task"]: t["outcome"] for t in record.resolved["targets"]}.items():
        if "key" in outcome:
            chance = outcome.get("chance", {})
            level = "{mean:.4f} ± {standard_error:.4f}".format(**chance) if chance else MISSING
            anchors = chance.get("trials"), outcome["floor"], outcome["ceiling"]
            rows.append([task, outcome["key"], level.replace("-", "−"), *map(number, anchors)])
    return Table(["Task", "Score", "Chance ± SE", "Null trials", "Floor", "Ceiling"], rows, 2)


def _parts(record: Record) -> list[Part]:
    targets, registry = record.resolved["targets"], DEFAULT_REGISTRY
    parts: list[Part] = [registry.node_spec(target["node"]) for target in targets]
    parts += (registry.task_spec(target["task"]) for target in targets)
    parts += map(registry.analysis_spec, record.summary.get("analyses", ()))
    return list({id(part): part for part in parts}.values())


def _trials(trials: Any) -> Table:
    names = [name for name in ("case", "condition", "status") if name in trials]
    numbers = ["block", "trial", "window", "raw_score", "normalized_score", "rate_mean"]
    rows = [
        [*(row[name] for name in names), *(number(row[name]) for name in numbers)]
        for row in trials.to_dict("records")
    ]
    return Table([*names, *numbers], rows, len(names))

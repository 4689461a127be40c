"""What the pages of all simulations share: the protocol, the parts and the trials."""

import json
from collections.abc import Mapping
from typing import Any

from trialflow.records.reading import Record
from trialflow.report.content import Table, targets_of
from trialflow.report.wording import MISSING, number
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.parts import Part

MAX_ROWS = 200


def answer_values(record: Record) -> dict[str, Any]:
    chances = (target["outcome"].get("chance") for target in record.resolved["targets"])
    return {
        "has_contrasts": bool(record.summary.get("contrasts")),
        "chance_differs": any(chance and not chance["applies"] for chance in chances),
    }


def page_values(record: Record, examples: Mapping[str, str]) -> dict[str, Any]:
    """`examples` are the titles of the example figures, by name."""
    trials = record.tables["trials"]
    return {
        "examples": examples,
        "protocol": _protocol(record),
        "settings": {name: _settings(target) for name, target in targets_of(record).items()},
        "outcomes": _outcomes(record),
        "parts": _parts(record),
        "trials": _trials(trials.head(MAX_ROWS)),
        "n_trials": len(trials),
    }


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

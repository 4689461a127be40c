"""An ablation is shown as a benchmark of one case, whose baseline is the whole model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from trialflow.records.reading import Record
from trialflow.report import benchmark
from trialflow.report.content import Finding, Table, settings_of
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.plans.ablate import BASELINE

TEMPLATE = benchmark.TEMPLATE
answer_values = benchmark.answer_values


def _as_benchmark(record: Record) -> Record:
    settings, own = settings_of(record), record.tables
    name = settings["target"]
    case = {"id": name, "conditions": settings["cases"], "baseline": BASELINE}
    tables = {
        "example_trial": own["example_trial"],
        "statistics": own["cases"].assign(condition=own["cases"]["case"], case=name),
        "contrasts": own["case_contrasts"].assign(case=name),
        "blocks": own["blocks"].assign(case=name),
    }
    resolved = {**record.resolved, "operation_settings": {"cases": [case]}}
    return replace(record, tables=tables, resolved=resolved)


def findings(record: Record) -> Iterator[Finding]:
    return benchmark.findings(_as_benchmark(record))


def figures(record: Record) -> Iterator[tuple[str, Figure]]:
    return benchmark.figures(_as_benchmark(record))


def page_values(record: Record) -> dict[str, Any]:
    return benchmark.page_values(_as_benchmark(record))


def tables(record: Record) -> dict[str, Table]:
    keys = settings_of(record)["ablations"]
    meanings = [[key, DEFAULT_REGISTRY.ablation_spec(key).summary] for key in keys]
    scores = benchmark.tables(_as_benchmark(record))
    return {"Ablations": Table(["Ablation", "Meaning"], meanings, 2), **scores}

"""The pages: one for each record, and the overview of an experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from trialflow.records import layout
from trialflow.records.reading import Record
from trialflow.report.cohort import Cohort
from trialflow.report.content import HEADLINE
from trialflow.report.figures import save_figures, view_of
from trialflow.report.quarto import fill, render

_STYLES = ("report.css", "report.typ", "print.lua")


def _answer(record: Record, figure: str) -> dict[str, Any]:
    """What both kinds of page say first about an operation."""
    view = view_of(record)
    return {
        "name": record.resolved["id"],
        "kind": record.resolved["operation"],
        "simulated": record.manifest["source"] != "animal",
        "findings": list(view.findings(record)),
        "warnings": record.summary["warnings"],
        "figure": figure,
        **view.answer_values(record),
    }


def record_pages(
    record: Record,
    figures: Path,
    experiment: Mapping[str, Any] | None,
    templates: Path,
    formats: Sequence[str],
) -> dict[str, bytes]:
    view, answer = view_of(record), _answer(record, f"{HEADLINE}.svg")
    values = {
        "answer": answer,
        "experiment": experiment,
        "tables": {name: table for name, table in view.tables(record).items() if table.rows},
        "manifest": record.manifest,
        **view.page_values(record),
    }
    files = {path.name: path for path in figures.glob("*.svg")}
    files |= {name: templates / name for name in _STYLES}
    return render(fill(templates, view.TEMPLATE, values), answer["name"], files, formats)


def overview_pages(
    records: Mapping[str, Record],
    figures: Sequence[Path],
    cohort: Cohort,
    experiment: Mapping[str, Any],
    templates: Path,
    formats: Sequence[str],
) -> dict[str, bytes]:
    """`records` are by their paths from the overview's folder."""
    files, answers = {name: templates / name for name in _STYLES}, []
    for position, ((path, record), folder) in enumerate(zip(records.items(), figures, strict=True)):
        figure = f"{HEADLINE}-{position}.svg"
        files[figure] = folder / f"{HEADLINE}.svg"
        link = quote(f"{path}/{layout.REPORT}")
        answers.append(_answer(record, figure) | {"link": link})
    values = {
        "experiment": experiment,
        "answers": answers,
        "cohort": cohort.values(),
        "simulated": not cohort.has_animals and all(answer["simulated"] for answer in answers),
    }
    source = fill(templates, "overview.qmd", values)
    with TemporaryDirectory() as drawn:
        save_figures(cohort.figures(), Path(drawn))
        files |= {path.name: path for path in Path(drawn).iterdir()}
        return render(source, experiment["title"] or experiment["id"], files, formats)

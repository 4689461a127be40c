"""The pages: one for each record, and the overview of an experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from trialflow.records import layout
from trialflow.records.reading import Record
from trialflow.report.cohort import Cohort
from trialflow.report.content import HEADLINE
from trialflow.report.figures import save_figures, view_of
from trialflow.report.quarto import fill, render

STYLESHEET = "report.css"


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


def record_page(
    record: Record, figures: Path, experiment: Mapping[str, Any] | None, templates: Path
) -> bytes:
    view, answer = view_of(record), _answer(record, f"{HEADLINE}.svg")
    values = {
        "answer": answer,
        "experiment": experiment,
        "tables": {name: table for name, table in view.tables(record).items() if table.rows},
        "manifest": record.manifest,
        **view.page_values(record),
    }
    files = {path.name: path for path in (*figures.glob("*.svg"), templates / STYLESHEET)}
    return render(fill(templates, view.TEMPLATE, values), answer["name"], files)


def overview_page(
    records: Sequence[Record],
    figures: Sequence[Path],
    cohort: Cohort,
    experiment: Mapping[str, Any],
    templates: Path,
) -> bytes:
    files, answers = {STYLESHEET: templates / STYLESHEET}, []
    for position, (record, folder) in enumerate(zip(records, figures, strict=True)):
        figure = f"{HEADLINE}-{position}.svg"
        files[figure] = folder / f"{HEADLINE}.svg"
        link = f"{record.directory.name}/{layout.REPORT}"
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
        return render(source, experiment["title"] or experiment["id"], files)

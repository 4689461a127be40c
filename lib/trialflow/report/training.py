"""The findings and tables of trained networks."""

import math
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from trialflow.records.reading import Record
from trialflow.report import training_figures
from trialflow.report.content import HEADLINE, Finding, Table, rows_of, settings_of
from trialflow.report.training_figures import MEASURES
from trialflow.report.wording import MISSING, count, number, signed

TEMPLATE = "training.qmd"
MAX_TABLE_ROWS = 500


def _score(measure: str, value: float) -> str:
    if math.isnan(value):
        return MISSING
    return signed(f"{value:.3f}") if measure == "r2" else f"{value:.1%}"


def _last(record: Record, table: str) -> list[Any]:
    rows = record.tables[table]
    return [*rows[rows["step"] == rows["step"].max()].itertuples()]


def findings(record: Record) -> Iterator[Finding]:
    settings, networks = settings_of(record), _last(record, "learning")
    spec, seeds = settings["network"], len(settings["seeds"])
    for row in _last(record, "performance"):
        yield _finding(row, [each for each in networks if each.task == row.task])
    kind = "GRU" if spec["kind"] == "gru" else "leaky rate network"
    yield Finding(
        f"{count(seeds, 'simulated ' + kind)} of {count(spec['units'], 'unit')}.",
        f"{'Each was' if seeds > 1 else 'It was'} trained for {count(settings['steps'], 'step')} "
        f"of {count(settings['batch_size'], 'new trial')}, and scored on {settings['held_out']:,} "
        f"others{', of each task' * (len(record.resolved['tasks']) > 1)}.",
    )


def _finding(row: Any, networks: list[Any]) -> Finding:
    def shown(value: float) -> str:
        return _score(row.measure, value)

    who = "The network" if len(networks) == 1 else "The networks"
    if row.chance == 1 or math.isnan(row.score):
        error = number(sum(each.response_error for each in networks) / len(networks))
        claim = f"{row.task} has no final choice to score."
        return Finding(claim, f"The mean error over its response steps is {error}.")
    measure, above = MEASURES[row.measure], sum(each.ci_lower > row.chance for each in networks)
    scores = [each.score for each in networks]
    interval = f"{shown(row.ci_lower)} to {shown(row.ci_upper)}"
    if len(networks) == 1:
        spread = f"The 95% CI over trials is {interval}."
    elif min(scores) == max(scores):
        spread = f"Each of the {len(networks)} seeds has that score."
    else:
        spread = (
            f"That is the mean of {len(networks)} seeds (95% CI {interval}), which range from "
            f"{shown(min(scores))} to {shown(max(scores))}."
        )
    claim = f"{who} reached a held-out {measure} of {shown(row.score)} on {row.task}"
    if not above:
        claim += ", which is not clearly above chance"
    elif above < len(networks):
        claim += f", but only {above} of {len(networks)} clearly beat chance"
    return Finding(f"{claim}.", f"{spread} The best constant answer scores {shown(row.chance)}.")


def answer_values(record: Record) -> dict[str, Any]:
    if len(settings_of(record)["seeds"]) > 1:
        lines = "Thin lines are seeds, and the thick one is their mean, with its 95% interval."
    else:
        lines = "The band is the 95% interval over held-out trials."
    return {"caption": f"Simulated data. {lines} Chance is the best constant answer."}


def page_values(record: Record) -> dict[str, Any]:
    return {
        "tasks": record.resolved["tasks"],
        "settings": settings_of(record),
        "curves": {*record.tables["psychometric"]["task"]},
        "most_panels": training_figures.MAX_PANELS,
    }


def figures(record: Record) -> Iterator[tuple[str, Figure]]:
    learning, curves = record.tables["learning"], record.tables["psychometric"]
    yield HEADLINE, training_figures.learning_curves(learning, record.tables["performance"])
    seed = learning["seed"].iloc[0]
    trials, paths = (record.tables[name] for name in ("trials", "trajectories"))
    trials, paths = trials[trials["seed"] == seed], paths[paths["seed"] == seed]
    for position, task in enumerate(record.resolved["tasks"], start=1):
        name = task["name"]
        if len(own := curves[curves["task"] == name]):
            yield f"psychometric-{position}", training_figures.psychometric_curves(own)
        states = paths[paths["task"] == name], trials[trials["task"] == name]
        yield f"states-{position}", training_figures.trajectories(*states, task)


def tables(record: Record) -> dict[str, Table]:
    def cells(row: Any) -> list[str]:
        return [_score(row.measure, x) for x in (row.score, row.ci_lower, row.ci_upper)]

    scores, curves = ["Score", "95% CI from", "to"], record.tables["psychometric"]
    by_value = rows_of(curves[curves["choice"].isna()])
    by_seed = [
        [r.task, str(r.seed), *cells(r), number(r.response_error), number(r.loss)]
        for r in _last(record, "learning")
    ]
    cut = f" (the first {MAX_TABLE_ROWS} rows)" * (len(by_value) > MAX_TABLE_ROWS)
    return {
        "Each network after its last step": Table(
            ["Task", "Seed", *scores, "Response error", "Loss"], by_seed
        ),
        f"Score by variable{cut}": Table(
            ["Task", "Variable", "Value", "Trials", *scores],
            [
                [r.task, r.variable, f"{r.value:g}", number(r.trials), *cells(r)]
                for r in by_value[:MAX_TABLE_ROWS]
            ],
            2,
        ),
    }

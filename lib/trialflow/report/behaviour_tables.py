"""The tables in the report of a `behaviour` operation."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from trialflow.operations.behaviour.columns import COLUMNS, FILES, GROUP_CONTRASTS
from trialflow.records.reading import Record
from trialflow.report.behaviour_figures import STRATEGY_NAMES, stage_name
from trialflow.report.content import Table
from trialflow.report.wording import MISSING, marked, number, p_value, share, span

MAX_ROWS = 200

Cell = Callable[[Any], str]


def table_of(record: Record, name: str) -> pd.DataFrame:
    """A record's table, in which any column that its release did not write is empty."""
    table = record.tables[name]
    known = (COLUMNS | {"files": FILES, "group_contrasts": GROUP_CONTRASTS}).get(name, {})
    return table.assign(**{column: None for column in known if column not in table})


def _of(column: str, shown: Callable[[Any], str] = number, missing: str = MISSING) -> Cell:
    return lambda row: missing if pd.isna(row[column]) else shown(row[column])


def _text(column: str) -> Cell:
    return _of(column, str, "")


def _ratio(correct: str, total: str) -> Cell:
    return lambda row: MISSING if pd.isna(row[total]) else f"{row[correct]:,} / {row[total]:,}"


def _span(prefix: str) -> Cell:
    return lambda row: span(row[f"{prefix}_lower"], row[f"{prefix}_upper"])


def _learnt(row: Any) -> str:
    return "no curve" if pd.isna(row["variance"]) else _of("learning_trial", missing="none")(row)


def _parameters(row: Any) -> str:
    names = {"alpha": "α", "beta": "β", "gamma": "γ", "p_stay": "stay", "p_shift": "shift"}
    return ", ".join(
        f"{label} {row[key]:.3f}" for key, label in names.items() if pd.notna(row[key])
    )


_SUBJECT: dict[str, Cell] = {"Subject": lambda row: marked(row["source"], row["subject"])}
_RULE: dict[str, Cell] = {"Rule": lambda row: stage_name(row["protocol"], row["repeat"])}
_GROUP = _RULE | {
    "Measure": _text("measure"),
    "Group": lambda row: marked(row["source"], row["group"]),
}
_NO_MODELS = "source != 'model'"

_TABLES: dict[str, tuple[str, str, Mapping[str, Cell], Mapping[str, Cell]]] = {
    "Scores": (
        "rule_blocks",
        _NO_MODELS,
        _SUBJECT | _RULE | {"Sequence": _text("sequence")},
        {
            "Sessions": lambda row: f"{row['first_session']} to {row['last_session']}",
            "Correct": _ratio("successes", "choices"),
            "Chance": _of("chance", share),
            "p": _of("p_value", p_value),
            "Inbound": _ratio("inbound_correct", "inbound_choices"),
            "Outbound": _ratio("outbound_correct", "outbound_choices"),
        },
    ),
    "Learning": (
        "learning",
        _NO_MODELS,
        _SUBJECT | _RULE | {"Series": _text("series")},
        {"Trials": _of("trials"), "Chance": _of("chance", share), "Learning trial": _learnt}
        | {
            "Evident by": _of("evident_trial", missing=""),
            "Decline from": _of("decline_trial", missing=""),
        }
        | {"Final estimate": _of("final_estimate"), "σ²": _of("variance")},
    ),
    "Runs and perseveration": (
        "rule_blocks",
        _NO_MODELS,
        _SUBJECT | _RULE,
        {"Longest run": _of("longest_run"), "Criterion at": _of("criterion_trial", missing="never")}
        | {"Runs z": _of("runs_z"), "Crossings": _of("crossings"), "Re-entries": _of("reentries")}
        | {
            "Returns": _of("return_share", share),
            "Old-rule errors": _of("perseverative_share", share),
        }
        | {"Entropy (bits)": _of("transition_entropy")},
    ),
    "Strategies": (
        "strategies",
        _NO_MODELS,
        _SUBJECT
        | _RULE
        | {"Model": lambda row: STRATEGY_NAMES[row["strategy"]] + " (best)" * row["best"]}
        | {"Parameters": _parameters},
        {"Log-likelihood": _of("log_likelihood"), "Left out": _of("left_out_log_likelihood")}
        | {"BIC": _of("bic")},
    ),
    "Groups and model conditions": (
        "groups",
        "n > 0",
        _GROUP,
        {"n": _of("n"), "Learnt": _of("learnt"), "Mean, or median trial": _of("value")}
        | {"95% CI": _span("ci")},
    ),
    "Groups compared": (
        "group_contrasts",
        _NO_MODELS,
        _GROUP | {"Against": _text("other"), "On": _text("other_protocol")},
        {"Sessions": _of("sessions"), "Choices": _of("choices")}
        | {"Difference": _of("difference"), "95% CI": _span("ci")}
        | {"p": _of("p_value", p_value), "Holm p": _of("p_holm", p_value)},
    ),
    "Sessions left out": (
        "sessions",
        "status != 'analysed'",
        _SUBJECT
        | {"Session": _text("session"), "Status": _text("status"), "Reason": _text("note")},
        {},
    ),
    "Files": (
        "files",
        "rows >= 0",
        {"File": _text("file")},
        {"Rows": _of("rows"), "Visits": _of("visits"), "Left out by keep": _of("filtered")}
        | {"Centre": _of("centre"), "Repeated pokes merged": _of("merged")},
    ),
}
"""Each is the record's table, which of its rows, and the columns of text and of numbers."""


def tables(record: Record) -> dict[str, Table]:
    found = {}
    for title, (name, query, texts, numbers) in _TABLES.items():
        own, columns = table_of(record, name).query(query), {**texts, **numbers}
        rows = [
            [cell(row) for cell in columns.values()]
            for row in own.head(MAX_ROWS).to_dict("records")
        ]
        cut = f", the first {MAX_ROWS} of {len(own):,} rows" * (len(own) > MAX_ROWS)
        found[title + cut] = Table([*columns], rows, len(texts))
    return found

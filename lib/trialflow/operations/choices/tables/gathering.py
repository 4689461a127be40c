"""Join the jobs' tables into the record of a `choices` operation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trialflow.analysis.choices.comparison import HeldOut, best_model
from trialflow.jobs.job import RunningJob
from trialflow.operations.choices.jobs import STAGE
from trialflow.operations.choices.spec.models import Model
from trialflow.operations.choices.spec.plan import ChoicesPlan
from trialflow.operations.choices.spec.subjects import STATUSES
from trialflow.operations.choices.tables.columns import COLUMNS, FILES, typed
from trialflow.operations.choices.tables.conditions import condition_warnings
from trialflow.operations.choices.tables.effects import group_effects
from trialflow.operations.choices.tables.groups import group_tables
from trialflow.operations.choices.tables.sessions import with_all_sessions
from trialflow.operations.columns import typed_table
from trialflow.records.documents import write_resolution, write_summary
from trialflow.records.tables import write_table
from trialflow.rig.journal.entries import ANIMAL


def gather(settings: Mapping[str, Any], folders: Sequence[Path], record: Path) -> dict[str, Any]:
    """Write the results into `record`, and return what its manifest should say of them.

    `folders` are the outputs of the jobs that analysed its subjects.
    """
    tables = {name: _joined(name, folders, settings) for name in COLUMNS}
    tables["models"] = with_best(tables["models"], tables["folds"])
    tables["group_effects"] = group_effects(tables["effects"])
    tables["sessions"] = with_all_sessions(tables["sessions"], settings)
    tables |= group_tables(tables, settings["section"]["by"], settings["section"]["seed"])
    uncounted = dict.fromkeys(("filtered", "excluded", *STATUSES), 0)
    tables["files"] = typed_table((uncounted | row for row in settings["files"]), FILES)
    source = ANIMAL if ANIMAL in {*tables["trials"]["source"]} else "simulated"
    for name, table in tables.items():
        write_table(record, name, table, source)
    kind = ChoicesPlan.operation
    best = tables["models"][tables["models"]["best"]]
    summary = {
        kind: settings["id"],
        "best_models": dict(zip(best["subject"], best["model"], strict=True)),
        "warnings": [*settings["warnings"], *condition_warnings(tables["sessions"])],
    }
    write_summary(record, summary)
    write_resolution(
        record,
        kind,
        settings["id"],
        settings["dtype"],
        operation_settings=settings["section"] | {"models": [*map(_described, settings["models"])]},
        targets=settings["conditions"],
    )
    models = {"dtype": settings["dtype"], "engine": ", ".join(settings["engines"])}
    fields = {"kind": kind, "source": source, "diagnostic": False}
    return fields | (models if settings["engines"] else {})


def _described(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model with the text for its report, which may be drawn when its plugin is gone."""
    entry = Model(**model).spec
    return {**model, "summary": entry.summary, "method": entry.method}


def _joined(name: str, folders: Sequence[Path], settings: Mapping[str, Any]) -> pd.DataFrame:
    """One table, by subject and then by model, in the order of the experiment file."""
    paths = [path for folder in folders if (path := folder / f"{name}.parquet").exists()]
    table = pd.concat(map(pd.read_parquet, paths), ignore_index=True) if paths else pd.DataFrame()
    table = typed(table, name)
    table["group"] = table["subject"].map(settings["groups"]).astype("str")
    if "model" not in COLUMNS[name]:
        return table
    places = {
        "subject": {subject: n for n, subject in enumerate(settings["subjects"])},
        "model": {model["name"]: n for n, model in enumerate(settings["models"])},
    }
    return table.sort_values(
        [*places], key=lambda own: own.map(places[str(own.name)]), ignore_index=True
    )


def with_best(models: pd.DataFrame, folds: pd.DataFrame) -> pd.DataFrame:
    """The table `models`, with each subject's best model marked."""
    sizes = models.set_index(["subject", "model"])["n_parameters"]
    best = {}
    for subject, own in folds.groupby("subject"):
        scores = {
            str(name): HeldOut(rows["n"].to_numpy(), rows["held_out_bits"].to_numpy())
            for name, rows in own.groupby("model", sort=False)
        }
        best[subject] = best_model(scores, sizes[subject].to_dict())
    return models.assign(best=(models["model"] == models["subject"].map(best)).astype("boolean"))


def gather_job(job: RunningJob, record: Path) -> dict[str, Any]:
    """Write the job's results into `record`, and return what its manifest should say of them."""
    return gather(job.settings, job.inputs(STAGE), record)

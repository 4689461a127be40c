"""Analyse the subjects of one job."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from trialflow.operations.behaviour.columns import COLUMNS
from trialflow.operations.behaviour.histories import History
from trialflow.operations.behaviour.rescoring import Rulebook
from trialflow.operations.behaviour.subjects import SubjectAnalysis
from trialflow.operations.trials import typed
from trialflow.records.tables import parquet_bytes
from trialflow.specs.behaviour.section import BehaviourSection
from trialflow.specs.schema import parse
from trialflow.specs.user_code import users_imports

WARNINGS = "warnings.json"


def analyse(
    histories: Iterable[History],
    settings: Mapping[str, Any],
    plugins: list[Path],
    folder: Path,
    on_subject: Callable[[], None],
) -> None:
    """Write their part of each table into `folder`."""
    section, parts, warnings = parse(BehaviourSection, settings), defaultdict(list), []
    with users_imports(), threadpool_limits(1):
        rulebook = Rulebook(plugins)
        for history in histories:
            analysis = SubjectAnalysis(history, section, rulebook)
            for name, table in analysis.tables().items():
                parts[name].append(table.astype(COLUMNS[name]))
            warnings += analysis.warnings
            on_subject()
    for name, columns in COLUMNS.items():
        table = pd.concat([typed([], columns), *parts[name]], ignore_index=True)
        (folder / f"{name}.parquet").write_bytes(parquet_bytes(table))
    (folder / WARNINGS).write_text(json.dumps(warnings), "utf-8")

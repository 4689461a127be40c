"""Read a block of a condition as a subject."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trialflow.jobs.job import RunningJob
from trialflow.operations.choices.run.subjects import Design
from trialflow.operations.choices.run.task_rows import trial_rows
from trialflow.operations.choices.spec.tasks.columns import TaskColumns
from trialflow.operations.columns import CHOICES, TABLE
from trialflow.operations.simulation.run import workload_of
from trialflow.operations.simulation.trials import read_chunks


def block_rows(job: RunningJob, item: dict[str, Any], design: Design) -> pd.DataFrame | None:
    """The trials of the block's sessions but those that diverged; None if all did."""
    stored = read_chunks(job.workspace.chunks, workload_of(job, item), range(*item["trials"]))[0]
    cells = stored.reindex(columns=["trial", TABLE + CHOICES]).dropna()
    sessions = [
        pq.read_table(pa.BufferReader(content)).to_pandas().assign(session=number)
        for number, content in cells.itertuples(index=False)
    ]
    if not sessions:
        return None
    table = pd.concat(sessions, ignore_index=True)
    played = {name: table[name].to_numpy() for name in table.columns}
    return trial_rows(played, TaskColumns(**item["columns"]), design)

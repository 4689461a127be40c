"""Compute the chunks of a workload."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice, pairwise
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from trialflow.analysis.outputs import as_statistics
from trialflow.engine.evaluation import TRIAL_COLUMNS, trial_frame, trial_row
from trialflow.engine.trials import Recording, TrialResult, available_cores, backend, run_trials
from trialflow.operations.chunks import ChunkStore
from trialflow.operations.columns import ANALYSIS, METRIC
from trialflow.operations.workloads import Workload
from trialflow.records.tables import parquet_bytes
from trialflow.specs.catalogue import DEFAULT_REGISTRY

EXAMPLE_NODES = 100


def compute(
    workload: Workload, trials: range, store: ChunkStore, threads: int, on_trial: Callable[[], None]
) -> None:
    """Simulate `trials`, storing each chunk as soon as it is complete."""
    size = workload.chunk_trials
    inner = range((trials.start // size + 1) * size, trials.stop, size)
    threads = min(threads, available_cores())
    results = run_trials(
        workload.target,
        trials,
        partial(_ticks if workload.is_example else _row, workload),
        dtype=workload.dtype,
        threads=threads,
        recording=_recording(workload),
    )
    # The rounding of threaded linear algebra depends on how many threads there are.
    with threadpool_limits(1), closing(results):
        for start, stop in pairwise([trials.start, *inner, trials.stop]):
            batch = list(_announced(islice(results, stop - start), on_trial))
            frame = pd.concat(batch) if workload.is_example else _row_frame(batch)
            content = parquet_bytes(frame, backend=backend(), threads=str(threads))
            store.write(range(start, stop), content)


def _announced(results: Iterator[Any], on_trial: Callable[[], None]) -> Iterator[Any]:
    for result in results:
        on_trial()
        yield result


def _recording(workload: Workload) -> Recording:
    if workload.is_example:
        return Recording(("rate", "spikes", *workload.target.composition.task.channels))
    needed = (DEFAULT_REGISTRY.analysis_spec(key).channels for key in workload.analyses)
    return Recording(tuple(sorted({c for names in needed for c in names})), workload.record_every)


def _row(workload: Workload, result: TrialResult) -> dict[str, Any]:
    row = trial_row(workload.target, result)
    metrics = {**result.metrics, "rate_var": result.rate_var, "state_peak": result.state_peak}
    row |= {METRIC + name: float(value) for name, value in metrics.items() if name not in row}
    # An episode can end before its first sample.
    if not (result.finite and len(result.channels.get("tick", ()))):
        return row
    for key, options in workload.analyses.items():
        analysis = DEFAULT_REGISTRY.analysis_spec(key)
        try:
            outputs = as_statistics(analysis.load()(result.channels, analysis.options(**options)))
        except Exception as error:
            error.add_note(f"in the analysis {key}, at block {result.block}, trial {result.trial}")
            raise
        row |= {f"{ANALYSIS}{key}:{name}": value for name, value in outputs.items()}
    return row


def _row_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    measures = [{k: v for k, v in row.items() if k not in TRIAL_COLUMNS} for row in rows]
    return pd.concat([trial_frame(rows), pd.DataFrame(measures, dtype=float)], axis=1)


def _ticks(workload: Workload, result: TrialResult) -> pd.DataFrame:
    series = dict(result.channels)
    activity = list(series.pop("spikes")[:, :EXAMPLE_NODES].astype("float32"))
    return pd.DataFrame(
        {"block": result.block, "trial": result.trial, "tick": series.pop("tick").astype("int64")}
        | {name: values.astype(float) for name, values in sorted(series.items())}
        | {"activity": activity}
    )

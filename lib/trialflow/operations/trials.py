"""The tables that every simulation has, from its chunks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trialflow.analysis.statistics import REPLICATE, block_keys, block_values
from trialflow.operations.chunks import ChunkStore, MissingChunks
from trialflow.operations.columns import ANALYSIS, METRIC, TABLE
from trialflow.operations.workloads import Workload
from trialflow.specs.resolution import ResolvedTarget
from trialflow.specs.seeds import trial_seed
from trialflow.specs.values import NO_OPTIONS

SCORES = ("raw_score", "normalized_score")
_LABELS = ("phase", "case", "cell", "ablation", "heldout_target")


@dataclass(frozen=True)
class Gathered:
    """What an operation makes of its trials."""

    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]
    settings: dict[str, Any]
    named: "list[Trials] | None" = None
    """The trials as warnings should name them, if not by their runs."""
    warnings: Sequence[str] = ()
    computed: Sequence[dict[bytes, bytes]] = ()
    """The metadata of any chunks that it read for itself."""


@dataclass(frozen=True)
class Trials:
    """The finished trials of one condition, and the labels that an operation gives them."""

    target: ResolvedTarget
    frame: pd.DataFrame
    """As in the chunks, after a `replicate` if the target has all of a search's models."""
    labels: Mapping[str, str] = NO_OPTIONS

    def labelled(self, frame: pd.DataFrame, *, always: Iterable[str] = ()) -> pd.DataFrame:
        """`frame` led by its labels, or by just the `always` ones, and then the condition."""
        labels = {name: self.labels.get(name) for name in always or self.labels}
        labels["condition"] = self.target.id
        front = pd.DataFrame(labels, index=frame.index, dtype="str")
        return pd.concat([front, frame], axis=1)

    def measures(self, prefix: str) -> pd.DataFrame:
        names = sorted(name for name in self.frame.columns if name.startswith(prefix))
        return self.frame[names].rename(columns=lambda name: name.removeprefix(prefix))

    def blocks(self) -> pd.DataFrame:
        """Each block's scores, indexed by any replicate and by block."""
        aggregate = self.target.evaluation.aggregate
        return pd.DataFrame({name: block_values(self.frame, name, aggregate) for name in SCORES})

    def rows(self) -> pd.DataFrame:
        extra = self.frame.columns.str.startswith((METRIC, ANALYSIS, TABLE))
        return self.labelled(self.frame.loc[:, ~extra])

    def by_replicate(self) -> "dict[int, Trials]":
        if REPLICATE not in self.frame:
            return {1: self}
        return {
            number: replace(
                self,
                target=replace(target, model=None),
                frame=self.frame[self.frame[REPLICATE] == number].drop(columns=REPLICATE),
            )
            for number, target in self.target.replicates().items()
        }

    @property
    def nonfinite(self) -> int:
        return int((self.frame["status"] == "nonfinite").sum())


def read_replicates(
    folder: Path, workload: Workload
) -> tuple[pd.DataFrame, list[dict[bytes, bytes]]]:
    """As `read_chunks`, for each model of a workload in turn."""
    read = {number: read_chunks(folder, own) for number, own in workload.replicates().items()}
    frame = pd.concat({number: own for number, (own, _) in read.items()}, names=[REPLICATE, None])
    if workload.target.n_replicates:
        frame = frame.reset_index(REPLICATE).astype({REPLICATE: "Int64"})
    return frame.reset_index(drop=True), [each for _, own in read.values() for each in own]


def read_chunks(
    folder: Path, workload: Workload, trials: range | None = None
) -> tuple[pd.DataFrame, list[dict[bytes, bytes]]]:
    """A workload's rows in the order of its trials, and the metadata of each chunk."""
    frames, metadata = [], []
    per_block = workload.target.evaluation.trials_per_block
    for piece in ChunkStore(folder, workload.digest).cover(trials or range(workload.n_trials)):
        if piece.path is None:
            raise MissingChunks
        table = pq.read_table(piece.path)
        frame = table.to_pandas()
        index = (frame["block"] - 1) * per_block + frame["trial"] - 1
        frames.append(frame[index.between(piece.trials.start, piece.trials.stop - 1)])
        metadata.append(table.schema.metadata)
    return pd.concat(frames, ignore_index=True), metadata


def typed(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    """A table that has its columns and their types even when it has no rows."""
    return pd.DataFrame(list(rows), columns=list(columns)).astype(dict(columns))


def trial_tables(conditions: list[Trials]) -> dict[str, pd.DataFrame]:
    makers = {
        "trials": Trials.rows,
        "task_metrics": _metrics,
        "blocks": _blocks,
        "seeds": seed_ledger,
    }
    return {
        name: pd.concat(map(make, conditions), ignore_index=True) for name, make in makers.items()
    }


def stored_tables(conditions: list[Trials]) -> dict[str, pd.DataFrame]:
    """The tables that the jobs made of recordings, a trial or a block at a time."""
    parts = defaultdict(list)
    for trials in conditions:
        for name, cells in trials.measures(TABLE).items():
            for row, content in cells.dropna().items():
                table = pq.read_table(pa.BufferReader(content)).to_pandas()
                places = trials.frame.loc[[row] * len(table), block_keys(trials.frame)]
                table = pd.concat([places.reset_index(drop=True), table], axis=1)
                parts[str(name)].append(trials.labelled(table))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _metrics(trials: Trials) -> pd.DataFrame:
    outcome = trials.frame[
        [*block_keys(trials.frame), "trial", "score_key", *SCORES, "viable", "liveness"]
    ]
    return trials.labelled(pd.concat([outcome, trials.measures(METRIC)], axis=1), always=_LABELS)


def _blocks(trials: Trials) -> pd.DataFrame:
    return trials.labelled(trials.blocks().reset_index())


def seed_ledger(trials: Trials) -> pd.DataFrame:
    target = trials.target
    streams = pd.DataFrame({"agent": 1, "stream": target.streams})
    ledger = trials.frame[["block", "trial"]].drop_duplicates().merge(streams, how="cross")
    places = zip(ledger["stream"], ledger["block"], ledger["trial"], strict=True)
    seeds = [trial_seed(target.evaluation, *place) for place in places]
    ledger = trials.labelled(ledger.assign(seed=pd.Series(seeds, dtype="uint64")), always=_LABELS)
    for name in ("individual", "generation"):
        ledger.insert(len(_LABELS), name, pd.Series(dtype="Int64"))
    return ledger

"""Histories: a subject's sessions in one form, whether from a file, a journal or a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trialflow.operations.columns import TABLE
from trialflow.operations.sessions.gathering import as_planned
from trialflow.operations.trials import read_chunks
from trialflow.operations.workloads import Workload
from trialflow.rig.journal.archive import Archive
from trialflow.rig.journal.entries import ANIMAL
from trialflow.rig.journal.reading import SessionLog, parse_session
from trialflow.sequence import TICK
from trialflow.specs.behaviour.layout import Layout
from trialflow.specs.maze.protocols import Protocol
from trialflow.specs.schema import parse

MODEL = "model"


class Rule(NamedTuple):
    name: str
    protocol: Protocol
    is_drawn: bool = False
    """Whether its sequence was drawn at random, so that a new one is no new rule."""
    layout: Layout = Layout()


@dataclass(frozen=True)
class Session:
    number: int
    rule: Rule | None
    inputs: Sequence[int]
    """Arms and, in a journal, the returns to the centre and the ticks."""
    recorded: Sequence[float]
    """For each input, the reward that its source recorded, or NaN."""
    times: Sequence[float] | None = None
    rows: Sequence[int] | None = None
    origin: str | None = None
    label: str | None = None
    has_ticks: bool = False
    troubles: tuple[str, ...] = ()


@dataclass(frozen=True)
class History:
    source: str
    subject: str
    group: str | None
    sessions: Sequence[Session]


def from_file(item: Mapping[str, Any]) -> History:
    rules = [
        Rule(name, parse(Protocol, keys), is_drawn, Layout(*layout))
        for name, keys, is_drawn, layout in item["rules"]
    ]
    sessions = []
    for each in item["sessions"]:
        arms, rewards, times, rows = (
            np.array(each[key].split(), float) for key in ("arms", "rewards", "times", "rows")
        )
        sessions.append(
            Session(
                each["session"],
                None if each["rule"] is None else rules[each["rule"]],
                arms.astype(int).tolist(),
                rewards.tolist(),
                times.tolist() if len(times) else None,
                rows.astype(int).tolist(),
                each["file"],
                each["label"],
            )
        )
    return History(ANIMAL, item["subject"], item["group"], sessions)


def from_journals(
    item: Mapping[str, Any], results: Path, simulated: Sequence[Path]
) -> Iterator[History]:
    """One for each source, since a subject may have been simulated as well as run."""
    archives = (Archive(folder).sessions(item["subject"]) for folder in simulated)
    virtual = {number: paths for archive in archives for number, paths in archive.items()}
    by_source: dict[str, list[Session]] = {}
    for number, journals, layout in item["sessions"]:
        files = as_planned(journals, results) or {p.name: p.read_bytes() for p in virtual[number]}
        log = parse_session(files)
        by_source.setdefault((log.header or {}).get("source", ANIMAL), []).append(
            _journal_session(number, log, Layout(*layout))
        )
    for source, sessions in by_source.items():
        yield History(source, item["subject"], item["group"], sessions)


def _journal_session(number: int, log: SessionLog, layout: Layout) -> Session:
    entries = [entry for entry in log.entries if entry["type"] in ("visit", "tick")]
    plan = log.header and log.header["plan"]
    troubles = {
        "has no header, and so no rule": not plan,
        "has a damaged journal": log.damage,
        "was cut short, or is still running": log.cut_short,
    }
    return Session(
        number,
        Rule(
            plan["protocol_name"],
            parse(Protocol, plan["protocol"]),
            plan.get("sequence_seed") is not None,
            layout,
        )
        if plan
        else None,
        [entry.get("arm", TICK) for entry in entries],
        [np.nan if entry.get("success") is None else entry["success"] for entry in entries],
        [entry["t"] for entry in entries],
        [entry["n"] + 1 for entry in entries],
        log.parts[0].name,
        has_ticks=True,
        troubles=tuple(text for text, applies in troubles.items() if applies),
    )


def from_model(item: Mapping[str, Any], workload: Workload, chunks: Path) -> Iterator[History]:
    """A trial that diverged has no history."""
    trials, planned = range(*item["trials"]), workload.target.composition.options.planned()
    rules = [Rule(each.name, each.protocol, each.is_random) for each in planned]
    stored = read_chunks(chunks, workload, trials)[0].reindex(columns=[f"{TABLE}recordings"])
    for index, content in zip(trials, stored.iloc[:, 0], strict=True):
        if isinstance(content, bytes):
            ticks = pq.read_table(pa.BufferReader(content)).to_pandas().astype(int)
            sessions = [
                Session(
                    int(own["session"].iloc[0]),
                    rule,
                    own["arm"].tolist(),
                    own["success"].where(own["success"] >= 0).tolist(),
                )
                for rule, (_, own) in zip(rules, ticks.groupby("session"), strict=True)
            ]
            yield History(MODEL, f"{item['condition']} {index + 1}", item["condition"], sessions)

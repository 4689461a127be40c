"""All the tables of one subject."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from trialflow.analysis.maze import measures, simulation, strategies
from trialflow.analysis.maze.visits import Visits
from trialflow.analysis.statistics import share
from trialflow.operations.behaviour.blocks import Block, Row, expected, strategy_rows
from trialflow.operations.behaviour.columns import CERTAIN, COLUMNS
from trialflow.operations.behaviour.histories import MODEL, History, Rule, Session
from trialflow.operations.behaviour.rescoring import Judged, Rulebook, is_timed, rescore
from trialflow.sequence import WAlternationSeqControl, WinShiftSeqControl
from trialflow.specs.behaviour.section import BehaviourSection
from trialflow.specs.maze.automaton import ALL, INBOUND, OUTBOUND
from trialflow.specs.maze.protocols import VISIT_SECONDS
from trialflow.specs.seeds import derive_seed

WHOLE_RUN = 256
"""The visits that an agent is allowed in a session that ends by itself."""


@dataclass(frozen=True)
class _Scored:
    session: Session
    judged: list[Judged]

    @property
    def scored(self) -> list[Judged]:
        return [each for each in self.judged if each.success is not None]


class SubjectAnalysis:
    def __init__(self, history: History, section: BehaviourSection, rulebook: Rulebook) -> None:
        self._history, self._section, self._rulebook = history, section, rulebook
        self._parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._memories: dict[tuple[str, int], Any] = {}
        self.warnings: list[str] = []
        repeats: Counter[str] = Counter()
        earlier = None
        for _, alike in groupby(history.sessions, self._rule_of):
            sessions = [
                _Scored(s, [*rescore(s, s.rule and s.rule.protocol, rulebook)]) for s in alike
            ]
            rule, labels = sessions[0].session.rule, {}
            if rule and any(each.scored for each in sessions):
                repeats[rule.name] += 1
                labels = {
                    "block": repeats.total(),
                    "protocol": rule.name,
                    "repeat": repeats[rule.name],
                }
            table = self._add_visits(sessions, labels)
            if rule and labels:
                is_test = self._add_block(rule, earlier, sessions, labels, table).chance() < CERTAIN
                earlier = sessions[-1].session.rule if is_test else None

    def tables(self) -> dict[str, pd.DataFrame]:
        """With their columns in order, and without their types."""
        history = self._history
        who = {"source": history.source, "subject": history.subject, "group": history.group}
        joined = {name: pd.concat(parts, ignore_index=True) for name, parts in self._parts.items()}
        return {
            name: own.assign(**who).reindex(columns=[*COLUMNS[name]])
            for name, own in joined.items()
        }

    def _rule_of(self, session: Session) -> object:
        """What makes a new block. A limit does not, nor a sequence that is meant to change."""
        if (rule := session.rule) is None:
            return None
        control = self._rulebook.control(rule.protocol)
        changes = rule.is_drawn or isinstance(control, WinShiftSeqControl)
        return rule.name, type(control).__name__, control.total_arms, changes or control.sequence

    def _warn(self, text: str) -> None:
        self.warnings.append(f"{self._history.subject}: {text}")

    def _simulated(self, each: _Scored) -> simulation.Session | None:
        rule = each.session.rule
        if not (rule and (table := self._rulebook.automaton(rule.protocol))):
            return None
        if _has_timer(rule) and is_timed(each.session):  # the table's clock is not the subject's
            return None
        visits = WHOLE_RUN if table.ended.any() else len(each.scored)
        return simulation.Session(table, visits, rule.protocol.food.max_total or 2**62)

    def _add_visits(self, sessions: Sequence[_Scored], labels: Row) -> pd.DataFrame:
        table = pd.DataFrame(
            [row for each in sessions for row in _visit_rows(each)], columns=_VISIT
        )
        table = table.assign(block=labels.get("block"), trip=None)
        self._parts["visits"].append(table)
        self._parts["sessions"].append(
            pd.DataFrame([self._session_row(each, labels) for each in sessions])
        )
        if len(wrong := table[table["disagrees"]]):
            first = wrong.iloc[0]
            self._warn(
                f"the recorded reward disagrees with {first['protocol']} at {len(wrong):,} of "
                f"{len(table):,} visits, first at visit {first['visit']} of session "
                f"{first['session']}. "
                "The protocol's score is used; check its `start`, its sequence and any `keep`."
            )
        if len(idle := table[table["reason"] == "idle"]):
            self._warn(
                f"{len(idle):,} of {len(table):,} visits came when {idle['protocol'].iloc[0]} "
                f"scores none, first in session {idle['session'].iloc[0]}. Check that its "
                "sequence is in the order of the visits."
            )
        return table

    def _session_row(self, each: _Scored, labels: Row) -> Row:
        session, rule = each.session, each.session.rule
        outcomes = [visit.success for visit in each.scored if not visit.guided]
        for trouble in session.troubles:
            self._warn(f"session {session.number} {trouble}.")
        simulated = self._simulated(each)
        return {
            "session": session.number,
            "status": "analysed" if rule else "no_rule",
            "note": "; ".join(session.troubles) or None,
            "label": session.label,
            "file": session.origin,
            "protocol": rule and rule.name,
            "sequence": rule and self._rulebook.control(rule.protocol).sequence_str,
            "block": labels.get("block"),
            "visits": len(each.judged),
            "choices": len(outcomes),
            "successes": outcomes.count(True),
            "score": share(outcomes.count(True), len(outcomes)),
            "chance": share(*expected(simulated)[0]) if simulated else _path_chance(each),
        }

    def _block(self, rule: Rule, sessions: Sequence[_Scored]) -> Block:
        control = self._rulebook.control(rule.protocol)
        scored = [(each.session.number, visit) for each in sessions for visit in each.scored]
        doors, due = np.zeros((2, len(scored), control.total_arms + 1), bool)
        for flags, key in ((doors, "open"), (due, "possible")):
            pairs = [
                (n, arm)
                for n, (_, v) in enumerate(scored)
                for arm in getattr(v, key)
                if 0 < arm <= control.total_arms
            ]
            flags[tuple(np.array(pairs, int).reshape(-1, 2).T)] = True
        columns = np.array(
            [(n, v.arm, v.success, v.food > 0, v.guided) for n, v in scored], np.int64
        ).T.copy()
        home = control.home if isinstance(control, WAlternationSeqControl) else 0
        success, fed, guided = columns[2:] > 0
        visits = Visits(columns[0], columns[1], success, fed, guided, doors[:, 1:].copy(), home)
        simulated = [self._simulated(each) for each in sessions if each.scored]
        odds = (visits.offered & due[:, 1:]).sum(axis=1) / np.maximum(1, visits.offered.sum(axis=1))
        return Block(visits, [*filter(None, simulated)] if all(simulated) else None, odds)

    def _add_block(
        self,
        rule: Rule,
        earlier: Rule | None,
        sessions: Sequence[_Scored],
        labels: Row,
        table: pd.DataFrame,
    ) -> Block:
        block, history = self._block(rule, sessions), self._history
        seed = derive_seed(
            self._section.seed, f"behaviour/{history.source}/{history.subject}", labels["block"]
        )
        visits, generator = block.visits, np.random.default_rng(seed)
        for name in {INBOUND, OUTBOUND} & visits.series.keys():
            table.loc[table.index[table["success"].notna()][visits.series[name]], "trip"] = name
        sequences = {
            self._rulebook.control(s.session.rule.protocol).sequence_str
            for s in sessions
            if s.session.rule
        }
        outer, own = getattr(self._rulebook.control(rule.protocol), "outer", ()), visits.series[ALL]
        row = {
            "sequence": sequences.pop() if len(sequences) == 1 else None,
            "first_session": sessions[0].session.number,
            "last_session": sessions[-1].session.number,
            "sessions": len(sessions),
            "visits": len(table),
            "disagreements": table["disagrees"].sum(),
            **block.scores(generator),
            **measures.repetitions(visits, outer if visits.home else ()),
            **measures.run_measures(
                visits.success[own], visits.session[own], self._section.criterion
            ),
            "transition_entropy": measures.entropy(measures.transitions(visits)),
            "perseverative_share": self._perseveration(earlier, sessions),
        }
        learning, curves = zip(*block.learning(), strict=True)
        found = {"rule_blocks": [pd.DataFrame([row])], "learning": [pd.DataFrame(learning)]}
        found |= {"transitions": [block.transitions()], "runs": [block.runs()]}
        found |= {"curves": [each for each in curves if each is not None]} | self._fits(
            block, generator
        )
        for name, parts in found.items():
            for part in parts:
                self._parts[name].append(part.assign(**labels))
        for text in _doubts(rule, block, [each.session for each in sessions], history.source):
            self._warn(f"in block {labels['block']}, {text}")
        return block

    def _perseveration(self, earlier: Rule | None, sessions: Sequence[_Scored]) -> float:
        """The share of errors that the rule before would have scored as correct."""
        errors = kept = 0
        for each in sessions if earlier else ():
            old = rescore(
                replace(each.session, has_ticks=False), earlier and earlier.protocol, self._rulebook
            )
            for now, then in zip(each.judged, old, strict=True):
                errors += now.success is False
                kept += now.success is False and then.success is True
        return share(kept, errors)

    def _fits(self, block: Block, generator: np.random.Generator) -> dict[str, list[pd.DataFrame]]:
        if not strategies.fitted_visits(block.visits).any() or not self._section.strategies:
            return {}
        fits, arms = {}, block.visits.open.shape[1]
        for name in self._section.strategies:
            fits[name] = strategies.fit(name, block.visits, self._memories.get((name, arms)))
            self._memories[name, arms] = fits[name].memory
        drawn = {} if self._history.source == MODEL else fits
        curves = [
            each.assign(strategy=n)
            for n, fit in drawn.items()
            for each in block.agent_curves(fit, generator)
        ]
        return {"strategies": [pd.DataFrame(strategy_rows(fits))], "fitted_curves": curves}


_VISIT = ["session", "visit", "arm", "success", "reason", "guided", "food", "protocol"]
_VISIT += ["recorded_reward", "disagrees", "time_s", "row"]


def _visit_rows(each: _Scored) -> Iterator[tuple[Any, ...]]:
    """A recorded reward may stand for the success, or for the food, which a rule can withhold."""
    session = each.session
    for number, visit in enumerate(each.judged, 1):
        reward, at = session.recorded[visit.position], visit.position
        agrees = np.isnan(reward) or (reward > 0) in (bool(visit.success), visit.food > 0)
        yield (
            *(session.number, number, *visit[1:6], session.rule and session.rule.name, reward),
            bool(session.rule and not agrees),
            session.times[at] if session.times else np.nan,
            session.rows[at] if session.rows else None,
        )


def _path_chance(each: _Scored) -> float:
    """A walker's expected score, were it put in the subject's place at each choice."""
    odds, last = [], None
    for visit in each.scored:
        offered, last = {*visit.open} - {last} or {*visit.open}, visit.arm
        odds += [len(offered & {*visit.possible}) / max(1, len(offered))] * (not visit.guided)
    return share(sum(odds), len(odds))


def _has_timer(rule: Rule) -> bool:
    return bool(rule.protocol.level_time or rule.protocol.tick_every)


def _doubts(rule: Rule, block: Block, sessions: Sequence[Session], source: str) -> Iterator[str]:
    visits = block.visits
    if shut := int((~visits.open[np.arange(len(visits.arm)), visits.arm - 1]).sum()):
        yield (
            f"{shut:,} visits were to arms that {rule.name} keeps shut, which chance and the "
            "strategies "
            "leave out. If those arms were open, set `open_all_arms: true`."
        )
    if block.sessions is None:
        cause = "runs on the clock" if _has_timer(rule) else "has no table of its states"
        yield (
            f"{rule.name} {cause}, so chance follows the subject's own path, and no agent is "
            "simulated."
        )
    if _has_timer(rule) and source != MODEL and not all(map(is_timed, sessions)):
        yield (
            f"{rule.name} has a timer and the visits have no times, so each is taken to last "
            f"{VISIT_SECONDS:g} s."
        )

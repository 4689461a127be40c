"""Analyse a large cohort, from its visit file to its report."""

import csv
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import RUN, children_seconds, study, timed, verdict
from trialflow.rig.simulated.animal import Learner
from trialflow.sequence import make_control

ANIMALS, SESSIONS, VISITS = 100, 40, 100
TARGET_SECONDS, MOST_GROWTH = 300, 4.4

STUDY = """
id: cohort
protocols:
  w: {control: w_alternation, total_arms: 6, start: home, open_all_arms: true}
operations:
  learning: {behaviour: {visits: visits.csv}}
"""


def _visits(animal: int, sessions: int) -> Iterator[tuple[object, ...]]:
    """Of a simulated learner."""
    learner, rng = Learner(), random.Random(animal)
    for session in range(sessions):
        judge = make_control("w_alternation", total_arms=6, start="home").protocol()
        next(judge)
        learner.begin_session()
        for _ in range(VISITS):
            arm = learner.choose(range(1, 7), rng)
            learner.learn(arm, fed := bool(judge.send(arm).success))
            yield f"simulated {animal}", "ab"[animal % 2], session, arm, int(fed)


def _seconds(sessions: int) -> tuple[float, float]:
    """On the clock, and of the processors."""
    with study(STUDY) as folder:
        with Path(folder, "visits.csv").open("w", newline="") as file:
            rows = (row for animal in range(ANIMALS) for row in _visits(animal, sessions))
            csv.writer(file).writerows([("subject", "group", "session", "arm", "reward"), *rows])
        before = children_seconds()
        return timed(folder, *RUN), children_seconds() - before


def cohort() -> bool:
    (_, quarter), (seconds, whole) = _seconds(SESSIONS // 4), _seconds(SESSIONS)
    size, growth = f"{ANIMALS} animals of {SESSIONS * VISITS:,} visits", whole / quarter
    met = [
        verdict(
            f"{size} on 2 cores: {seconds:.0f} s",
            f"under {TARGET_SECONDS} s",
            seconds < TARGET_SECONDS,
        ),
        verdict(f"4 × the visits take {growth:.1f} × the CPU time", "linear", growth < MOST_GROWTH),
    ]
    return all(met)

"""Train on three tasks with the defaults, from nothing to the report."""

from pathlib import Path

from benchmarks.harness import RUN, study, timed, verdict
from trialflow import read_record

OBSERVERS = {
    "PerceptualDecisionMaking": 0.898,
    "ContextDecisionMaking": 0.988,
    "DelayMatchSample": 1.0,
}
"""The accuracy of a rule-based observer on 2,000 trials of braintools 0.5.0, at a dt of 10 ms."""
SHARE, TARGET_SECONDS = 0.95, 180


def _run(section: str) -> tuple[float, float]:
    """The held-out accuracy, and the seconds that the whole run took."""
    with study(f"id: rnn\noperations:\n  a:\n    train: {section}") as folder:
        seconds = timed(folder, *RUN)
        [last] = read_record(Path(folder, "results/rnn/a")).summary["performance"]
    return last["score"], seconds


def accuracy() -> bool:
    met = []
    for task, observer in OBSERVERS.items():
        for network in ("", ", network: rate"):
            score, seconds = _run(f"{{task: {task}{network}}}")
            line = f"{task}{network}: {score:.1%} in {seconds:.0f} s"
            target = f"{SHARE * observer:.1%} in under {TARGET_SECONDS} s"
            is_met = score >= SHARE * observer and seconds < TARGET_SECONDS
            met.append(verdict(line, target, is_met))
    return all(met)

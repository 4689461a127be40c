"""Fit the default models of choices to a cohort, from its trial file to its report."""

import csv
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import RUN, children_seconds, study, timed, verdict
from calibration.subjects.changing import STATES, USUAL, chain, choosing, walks
from trialflow import read_record

ANIMALS, TRIALS, FEW_ANIMALS = 40, 5_000, 3
TARGET_SECONDS, MOST_GROWTH = 600, 4.4

STUDY = """
id: cohort
operations:
  fits: {choices: {trials: {files: trials.csv, simulated: true}, stimulus: contrast}}
"""


def _rows(animal: int, trials: int) -> Iterator[tuple[object, ...]]:
    """By turns, an animal switches between states, drifts, or keeps its weights."""
    rng = np.random.default_rng(animal)
    kinds = STATES[chain(rng, trials)], walks(rng, trials, np.full(4, 2**-6.0)), USUAL
    made = choosing(rng, np.broadcast_to(kinds[animal % 3], (trials, len(USUAL))))
    assert made.reward is not None
    for session, contrast, choice, reward in zip(
        made.session, made.stimulus.round(3), made.choice, made.reward, strict=True
    ):
        yield (
            f"simulated {animal}",
            "ab"[animal % 2],
            session,
            contrast,
            made.options[choice],
            reward,
        )


def _seconds(animals: int, trials: int) -> tuple[float, float]:
    """On the clock, and of the processors."""
    with study(STUDY) as folder:
        with (folder / "trials.csv").open("w", newline="") as file:
            header = "subject", "group", "session", "contrast", "choice", "reward"
            rows = (row for animal in range(animals) for row in _rows(animal, trials))
            csv.writer(file).writerows([header, *rows])
        before = children_seconds()
        seconds = timed(folder, *RUN), children_seconds() - before
        models = read_record(folder / "results/cohort/fits").tables["models"]
        scored = models.dropna(subset="held_out_bits")["model"].value_counts(sort=False)
        print(f"Of {animals} animals of {trials:,} trials, these were scored: {scored.to_dict()}")
        return seconds


def forty_animals() -> bool:
    seconds, _ = _seconds(ANIMALS, TRIALS)
    line = f"{ANIMALS} animals of {TRIALS:,} trials on 2 cores: {seconds:.0f} s"
    is_in_time = verdict(line, f"under {TARGET_SECONDS} s", seconds < TARGET_SECONDS)
    (_, short), (_, long) = (_seconds(FEW_ANIMALS, n * TRIALS) for n in (2, 8))
    line = f"4 × the trials take {long / short:.1f} × the CPU time"
    return verdict(line, "linear", long / short < MOST_GROWTH) and is_in_time

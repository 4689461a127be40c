"""Write a million trials through the workflow, and read some of them back."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import trialflow
from benchmarks.harness import RUN, isolated, peak_gigabytes, timed, verdict

MEMORY_TARGET_GB = 1.5
BATCH, BATCHES = 64, 50
STUDY = """\
id: size
operations:
  data: {trials: {task: PerceptualDecisionMaking, dt: 20 ms, count: %d}}
"""


def _write(folder: Path, count: int) -> tuple[float, float]:
    """The peak memory of the largest process of a run, and the run's seconds."""
    (folder / "config.yaml").write_text(STUDY % count)
    seconds = timed(folder, *RUN)
    return peak_gigabytes(resource.RUSAGE_CHILDREN), seconds


def _trials_per_second(record: Path, indices: np.typing.NDArray[np.int64]) -> float:
    start = time.perf_counter()
    for batch in indices.reshape(-1, BATCH):
        trialflow.load_trials(record, "train", batch)
    return len(indices) / (time.perf_counter() - start)


def million() -> bool:
    """It needs about 4 GB in the temporary folder."""
    with tempfile.TemporaryDirectory() as name:
        folder, record = Path(name), Path(name, "results", "size", "data")
        few, _ = isolated(_write, folder, 10_000)
        many, seconds = isolated(_write, folder, 1_000_000)
        size = sum(file.stat().st_size for file in record.glob("data/series/*")) / 1e9
        shuffled = np.random.default_rng(0).choice(1_000_000, (2, BATCH * BATCHES), replace=False)
        speeds = [_trials_per_second(record, i) for i in (*shuffled, np.arange(BATCH * BATCHES))]
    print(
        f"load_trials, in batches of {BATCH}: {speeds[2]:,.0f} trials/s in order, and "
        f"{speeds[1]:,.0f} shuffled ({speeds[1] / speeds[2]:.3f} ×)"
    )
    line = (
        f"1,000,000 trials ({size:.1f} GB, {seconds:.0f} s): a job peaks at {many:.2f} GB "
        f"({many / few:.2f} × that at 10,000)"
    )
    return verdict(line, f"under {MEMORY_TARGET_GB} GB", many < MEMORY_TARGET_GB)

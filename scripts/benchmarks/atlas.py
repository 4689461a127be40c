"""Run the shipped atlas from nothing to its report."""

import subprocess
import sys
import tempfile
import time

from benchmarks.harness import verdict
from trialflow.workflow.locations import SHIPPED

TARGET_SECONDS = 300


def whole() -> bool:
    command = [sys.executable, "-m", "trialflow.cli", "run", SHIPPED / "config/examples/atlas.yaml"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [*map(str, command), "--", "--cores=2"], cwd=folder, check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
    line = f"the atlas of one 200-node network, with its decoder, on 2 cores: {seconds:.0f} s"
    return verdict(line, f"under {TARGET_SECONDS} s", seconds < TARGET_SECONDS)

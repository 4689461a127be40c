"""Run the shipped atlas from nothing to its report."""

from benchmarks.harness import RUN, study, timed, verdict
from trialflow.workflow.locations import SHIPPED

TARGET_SECONDS = 300


def whole() -> bool:
    with study((SHIPPED / "config/examples/atlas.yaml").read_text("utf-8")) as folder:
        seconds = timed(folder, *RUN)
    line = f"the atlas of one 200-node network, with its decoder, on 2 cores: {seconds:.0f} s"
    return verdict(line, f"under {TARGET_SECONDS} s", seconds < TARGET_SECONDS)

"""Run one wiring through the whole atlas, from nothing to its report."""

from benchmarks.harness import RUN, study, timed, verdict

TARGET_SECONDS = 300
ONE_WIRING = """
id: capacities
conditions:
  reservoir: {preset: falandays_tracking}
operations:
  atlas: {atlas: {conditions: [reservoir], blocks: 1}}
"""


def whole() -> bool:
    with study(ONE_WIRING) as folder:
        seconds = timed(folder, *RUN)
    line = f"the atlas of one 200-node network, with its decoder, on 2 cores: {seconds:.0f} s"
    return verdict(line, f"under {TARGET_SECONDS} s", seconds < TARGET_SECONDS)

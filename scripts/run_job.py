"""The entry point of every rule: run_job.py RECEIPT THREADS."""

import gc
import os
import sys
from pathlib import Path


def main() -> None:
    from trialflow.specs.faults import InvalidInput
    from trialflow.workflow.jobs import run_job

    receipt, threads = Path(sys.argv[1]), int(sys.argv[2])
    stage = receipt.parent.name
    if stage == "evolve_generations":
        # pyribs would spend seconds compiling what takes NumPy microseconds.
        os.environ["NUMBA_DISABLE_JIT"] = "1"
    try:
        run_job(receipt.parents[3], stage, receipt.stem, threads)
    except (InvalidInput, OSError) as error:
        sys.exit(f"{stage} failed: {error}")


if __name__ == "__main__":
    # Imports make objects that stay. Searching them for garbage, as they come and again at the
    # exit, would take a fifth of a short job.
    gc.set_threshold(50_000)
    main()
    gc.freeze()

"""The entry point of every rule: run_job.py RECEIPT THREADS."""

import sys
from pathlib import Path

from trialflow.specs.faults import InvalidInput
from trialflow.workflow.jobs import run_job

if __name__ == "__main__":
    receipt, threads = Path(sys.argv[1]), int(sys.argv[2])
    stage = receipt.parent.name
    try:
        run_job(receipt.parents[3], stage, receipt.stem, threads)
    except (InvalidInput, OSError) as error:
        sys.exit(f"{stage} failed: {error}")

"""The entry point of every rule: run_job.py STAGE JOB THREADS FOLDER."""

import sys
from pathlib import Path

from trialflow.specs.faults import InvalidInput
from trialflow.workflow.jobs import run_job

if __name__ == "__main__":
    stage, job, threads, folder = sys.argv[1:]
    try:
        run_job(Path(folder), stage, job, int(threads))
    except (InvalidInput, OSError) as error:
        sys.exit(f"{stage} failed: {error}")

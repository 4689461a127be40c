"""Run the jobs that Snakemake would, but in this process, which saves each one's imports."""

import os
from pathlib import Path
from unittest import mock

from trialflow.workflow import locking
from trialflow.workflow.jobs import run_job
from trialflow.workflow.preparing import prepare_module


def run_here(file, until=None):
    """Results go beside the file. Returns the stages of the jobs that had to run."""
    config, ran = {"experiment": file, "root": file.parent / "results"}, []
    with mock.patch.dict(os.environ), mock.patch.object(locking, "_held", []) as locks:
        try:
            for receipt in map(Path, prepare_module(config, dry_run=False)):
                stage = receipt.parent.name
                if not receipt.exists():
                    run_job(receipt.parents[3], stage, receipt.stem, 1)
                    ran.append(stage)
                if stage == until:
                    break
        finally:
            for lock in locks:
                lock.release(force=True)
    return ran

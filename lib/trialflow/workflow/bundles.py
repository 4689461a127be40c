"""Runs of experiment bundles: finding the folder for one, beginning it and ending it."""

import glob
import shutil
from pathlib import Path

from trialflow.records import layout, runs
from trialflow.records.files import files_in, stamped, write_atomically
from trialflow.specs.files.bundle import Bundle
from trialflow.workflow.evidence import guard_bundle
from trialflow.workflow.locations import Workspace
from trialflow.workflow.locking import is_held


def run_folder(bundle: Bundle, root: Path) -> Path:
    """An unfinished run of this very bundle that nothing is working on, or else a new one."""
    name = f"{bundle.experiment.id}-v{bundle.experiment.version}"
    earlier = sorted(root.glob(f"{glob.escape(name)}-{'[0-9]' * 8}T*"), reverse=True)
    guard_bundle(bundle, earlier)
    for run in earlier:
        protocol = run / runs.PROTOCOL
        copies = {p.relative_to(protocol).as_posix(): p.read_bytes() for p in files_in(protocol)}
        is_open = not (run / layout.DONE).exists() and not is_held(Workspace(run))
        if is_open and copies == bundle.files:
            return run
    return root / stamped(name)


def record_names(bundle: Bundle) -> list[str]:
    plans = bundle.experiment.operations
    return [runs.record_name(position, plan.id) for position, plan in enumerate(plans, 1)]


def begin(bundle: Bundle, run: Path) -> None:
    for name, content in bundle.files.items():
        write_atomically(run / runs.PROTOCOL / name, content)
    (run / layout.FAILED).unlink(missing_ok=True)


def finish(bundle: Bundle, run: Path) -> None:
    """Its working files go, so that the run can be handed on, and no replay can draw on them."""
    experiment = bundle.experiment
    state = experiment.evidence_state
    runs.seal_run(run, experiment.id, experiment.version, state, record_names(bundle))
    shutil.rmtree(Workspace(run).jobs, ignore_errors=True)

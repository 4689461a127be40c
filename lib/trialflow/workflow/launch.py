"""Start Snakemake on a study."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trialflow.records import layout, runs
from trialflow.records.files import write_atomically
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.evaluation import Dtype, Execution
from trialflow.specs.experiments import ExperimentSpec
from trialflow.specs.faults import invalid
from trialflow.specs.files.bundle import read_experiment, write_experiment
from trialflow.specs.files.plan import plan_text
from trialflow.specs.plans import Plan, validate
from trialflow.specs.registry import Registry
from trialflow.workflow import bundles
from trialflow.workflow.locations import REQUEST_VARIABLE, SNAKEFILE
from trialflow.workflow.study import Study, load_study
from trialflow.workflow.unfinished import unfinished_study

if TYPE_CHECKING:
    from trialflow.records.reading import Record


class RunFailed(RuntimeError):
    """A job failed. Earlier records are whole, and finished work is kept for the next run."""


class OperationRun(NamedTuple):
    result: "Record"
    directory: Path


class ExperimentRun(NamedTuple):
    results: "dict[str, Record]"
    """By the ids of the plans."""
    directory: Path


def run_file(file: Path, root: Path | None = None, arguments: Sequence[str] = ()) -> Path | None:
    """Run a file's study. Returns its report, record or run, unless `arguments` left it unmade."""
    study = load_study(file, root)
    workspace = study.workspace
    made = workspace.folder if study.description else study.result
    request = {"file": str(file), "root": str(made.parent), "name": made.name}
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder, "receipts.json")
        if status := _snakemake(request | {"reply": str(reply)}, arguments):
            raise _failure(study, status)
        if not reply.exists():  # as after --help
            return None
        result, receipts = json.loads(reply.read_bytes())
    if not all(Path(receipt).exists() for receipt in receipts):
        return None
    if study.bundle:
        bundles.finish(study.bundle, workspace.folder)
    return Path(result)


def resume(
    record: str | PathLike[str],
    registry: Registry = DEFAULT_REGISTRY,
    *,
    arguments: Sequence[str] = (),
) -> OperationRun:
    """Continue an unfinished search, in the same folder, to the `iterations` that it began with."""
    if registry is not DEFAULT_REGISTRY:
        raise invalid("jobs know only DEFAULT_REGISTRY, and what plugins add to it", "registry")
    return _opened(resume_record(Path(record), arguments), arguments)


def resume_record(record: Path, arguments: Sequence[str]) -> Path | None:
    """Returns the record, unless `arguments` left it unfinished."""
    # The finished record takes the folder's place, so Snakemake cannot work from inside it.
    is_inside = Path.cwd().is_relative_to(record.resolve())
    record = record.resolve() if is_inside else record
    study, folder = unfinished_study(record), record.parent if is_inside else None
    if status := _snakemake({"resume": str(record)}, arguments, folder):
        raise _failure(study, status)
    return None if study.workspace.unfinished(record.name).exists() else record


def run_acquisition(file: Path, root: Path | None, arguments: Sequence[str]) -> None:
    """Run the `acquire` rule, which a fault in the file's other sections does not hold up."""
    if _snakemake({"file": str(file), "root": str(root or "results")}, arguments):
        raise RunFailed("The session did not end as planned; the cause is printed above.")


def _snakemake(
    request: Mapping[str, str], arguments: Sequence[str], cwd: Path | None = None
) -> int:
    if find_spec("snakemake") is None:
        raise RunFailed(
            "This needs Snakemake, which a rig's own installation lacks. Use `trialflow acquire` "
            "here, and copy the journals to a computer with the whole of trialflow."
        )
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE]
    environment = os.environ | {REQUEST_VARIABLE: json.dumps(request)}
    with subprocess.Popen([*command, *arguments], cwd=cwd, env=environment) as snakemake:
        try:
            snakemake.wait()
        except KeyboardInterrupt:  # Snakemake got it too, and is stopping its jobs.
            snakemake.wait()
            raise
    return snakemake.returncode


def _failure(study: Study, status: int) -> RunFailed:
    error = RunFailed(
        f"The run failed (Snakemake exit status {status}); the cause is printed above. "
        "Finished work is kept for the next run."
    )
    cause, has_begun = f"RunFailed: Snakemake exit status {status}", study.workspace.jobs.is_dir()
    if has_begun and study.bundle:
        write_atomically(study.result / layout.FAILED, f"{cause}; see _jobs/logs\n".encode())
    elif has_begun and not study.description and not study.result.exists():
        write_atomically(study.result / layout.REQUEST, study.operations[0].request.encode())
        write_atomically(study.result / layout.FAILED, f"{cause}; see ../_jobs/logs\n".encode())
    return error


def run_operation(
    plan: Plan,
    root: str | PathLike[str] = "records",
    *,
    dtype: Dtype = "float32",
    max_core_hours: float | None = None,
    arguments: Sequence[str] = (),
) -> OperationRun:
    """Run a plan through Snakemake, with any extra `arguments`, into a new record in `root`."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "plan.toml")
        text = plan_text(validate(plan), _execution(dtype, max_core_hours), file.parent)
        file.write_bytes(text.encode())
        return _opened(run_file(file, Path(root), arguments), arguments)


def run_experiment(
    experiment: ExperimentSpec | str | PathLike[str],
    root: str | PathLike[str] = "records",
    *,
    arguments: Sequence[str] = (),
) -> ExperimentRun:
    """Run an experiment, or the bundle in a folder, into a run in `root`."""
    from trialflow.records.reading import read_record

    with tempfile.TemporaryDirectory() as folder:
        if isinstance(experiment, ExperimentSpec):
            experiment = write_experiment(Path(folder, "bundle"), experiment)
        ids = [plan.id for plan in read_experiment(experiment).operations]
        run = _made(run_file(Path(experiment), Path(root), arguments), arguments)
    records = (read_record(run / name) for name in runs.read_run(run)["operation_records"])
    return ExperimentRun(dict(zip(ids, records, strict=True)), run)


def _execution(dtype: Dtype, max_core_hours: float | None) -> Execution:
    execution = Execution(dtype=dtype)
    return (
        execution if max_core_hours is None else replace(execution, max_core_hours=max_core_hours)
    )


def _made(directory: Path | None, arguments: Sequence[str]) -> Path:
    if directory is None:
        raise RunFailed(f"Snakemake made no record with the arguments {list(arguments)}.")
    return directory


def _opened(directory: Path | None, arguments: Sequence[str]) -> OperationRun:
    from trialflow.records.reading import read_record

    record = _made(directory, arguments)
    return OperationRun(read_record(record), record)

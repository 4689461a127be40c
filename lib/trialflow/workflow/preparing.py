"""What the Snakefile does before its rules are read.

Only this reads the user's file. Rules and jobs read the specs that it freezes, so editing the file
cannot change a job that is already queued.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialflow.nodes.kernel.building import library
from trialflow.operations.digests import canonical
from trialflow.records import layout
from trialflow.records.files import sha256, write_atomically
from trialflow.specs.faults import InvalidInput, blaming, invalid, unknown
from trialflow.specs.files.experiment import OVERVIEWS, SESSIONS, SIMULATED_SESSIONS
from trialflow.specs.machine import cache_folder
from trialflow.specs.schema import field_names, parse
from trialflow.workflow import bundles, unfinished
from trialflow.workflow.cleaning import leftovers
from trialflow.workflow.job import Job, core_seconds
from trialflow.workflow.latest import cancel_leftovers, note_run
from trialflow.workflow.locations import REQUEST_VARIABLE, Workspace, default_config
from trialflow.workflow.locking import hold
from trialflow.workflow.planning import frozen_warnings, plan_jobs
from trialflow.workflow.progress import duration
from trialflow.workflow.quarto import provide_quarto
from trialflow.workflow.receipts import holds
from trialflow.workflow.requests import shortfalls
from trialflow.workflow.sizing import Site
from trialflow.workflow.study import Study, load_study

_MODULE_KEYS = ("experiment", "root")
_BOOKKEEPING = Path(".snakemake")
"""Snakemake's logs, which `git add --all` would otherwise bring into a contribution."""


def prepare_module(config: Mapping[str, Any], dry_run: bool) -> list[str]:
    """As `prepare`, for the `config` that another workflow gives this one as its module."""
    known, file = [*_MODULE_KEYS, *field_names(Site)], Path(str(config.get("experiment", "")))
    if others := config.keys() - set(known):
        sys.exit(f"The trialflow module's config has an {unknown('key', min(others), known)}.")
    if file.suffix.lower() not in (".yaml", ".yml"):
        sys.exit('Give the trialflow module a YAML file: config: {"experiment": "config.yaml"}')
    request = {"file": str(file), "root": str(config.get("root", "results"))}
    return _prepare(
        [], request, {k: v for k, v in config.items() if k not in _MODULE_KEYS}, dry_run
    )


def prepare(files: Sequence[Path], overrides: Mapping[str, Any], dry_run: bool) -> list[str]:
    """Check the experiment, freeze its jobs' specs, and return the receipts to be made."""
    with suppress(OSError), (_BOOKKEEPING / ".gitignore").open("xb") as file:
        file.write(b"*\n")
    return _prepare(files, json.loads(os.environ.get(REQUEST_VARIABLE, "{}")), overrides, dry_run)


def _prepare(
    files: Sequence[Path], request: Mapping[str, str], overrides: Mapping[str, Any], dry_run: bool
) -> list[str]:
    try:
        site = _site(overrides)
        study = _requested_study(files, request)
        workspace = study.workspace
        if "resume" in request:
            unfinished.check_engine(study, site)
        jobs = plan_jobs(study, site)
        is_alone = hold(workspace, wait=not dry_run)
        if study.bundle and is_alone:
            bundles.begin(study.bundle, workspace.folder)
        if not dry_run:
            cancel_leftovers(workspace)
            if (reported := _with_quarto(study, jobs)) is not study:
                study, jobs = reported, plan_jobs(reported, site)
            for leftover in [*leftovers(workspace)]:
                shutil.rmtree(leftover, ignore_errors=True)
        pending = [job for job in jobs if not _freeze(job, workspace, is_alone)]
        if not dry_run:
            note_run(workspace, jobs, site.cluster)
            _leave_notes(study, pending, site)
            _remove_old_overviews(study)
            if site.cluster:
                _move_caches(workspace, jobs)
    except InvalidInput as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot write the results: {error}. Free some space, or run in another folder.")
    warnings = *study.warnings, *frozen_warnings(study, site), *_orphans(study)
    for warning in (*warnings, *shortfalls(pending, workspace)):
        print(f"Warning: {warning}", file=sys.stderr)
    if pending:
        estimate = f"about {duration(core_seconds(pending))} on one core"
        print(f"{len(pending)} of {len(jobs)} jobs to run: {estimate}.", file=sys.stderr)
    receipts = [str(workspace.receipt(job.stage, job.name)) for job in jobs]
    if "reply" in request:
        Path(request["reply"]).write_text(json.dumps([str(study.result), receipts]))
    return receipts


def _site(overrides: Mapping[str, Any]) -> Site:
    if "subject" in overrides:
        raise invalid("to run a session, name the rule first: acquire --config subject=NAME")
    known = field_names(Site)
    if others := [key for key in overrides if key not in known]:
        raise invalid(
            f"--config cannot set {', '.join(others)}, only {' and '.join(known)}; edit the "
            "experiment file"
        )
    # Snakemake reads True as a flag, and true as text.
    flags = {"true": True, "false": False}
    with blaming("--config"):
        return parse(Site, {k: flags.get(str(v).lower(), v) for k, v in overrides.items()})


def _requested_study(files: Sequence[Path], request: Mapping[str, str]) -> Study:
    if len(files) > 1:
        raise invalid("give --configfile one file; experiments are not merged")
    if "resume" in request:
        return unfinished.unfinished_study(Path(request["resume"]))
    if request:
        return load_study(Path(request["file"]), Path(request["root"]), request.get("name"))
    return load_study(files[0] if files else default_config())


def _with_quarto(study: Study, jobs: list[Job]) -> Study:
    """If it is needed and cannot be had, the study without the reports that it has yet to make."""
    workspace = study.workspace
    unmade = {
        job.settings.get("record")
        for job in jobs
        if job.settings.get("formats")
        and not holds(workspace.receipt(job.stage, job.name), workspace.folder)
    }
    if not unmade or (lack := provide_quarto()) is None:
        return study
    return replace(study, unreported=frozenset({*unmade, None}), warnings=(*study.warnings, lack))


def _leave_notes(study: Study, pending: list[Job], site: Site) -> None:
    """For the jobs, which plugins to load; for `resume`, which searches are unfinished."""
    workspace = study.workspace
    plugins = [str(path.absolute()) for path in study.part_plugins]
    if plugins or workspace.plugins.exists():
        write_atomically(workspace.plugins, canonical(plugins))
    unpublished = {job.settings["record"] for job in pending if job.stage == "publish_record"}
    for operation in () if study.bundle else study.operations:  # a bundle is simply run again
        if operation.plan.operation == "evolve" and operation.record in unpublished:
            unfinished.mark(study, operation, site)
        else:
            workspace.unfinished(operation.record).unlink(missing_ok=True)


def _remove_old_overviews(study: Study) -> None:
    """One in a form that is no longer made would show results that have been replaced."""
    for form in OVERVIEWS.keys() - set(study.reports()) if study.maze else ():
        (study.workspace.folder / OVERVIEWS[form]).unlink(missing_ok=True)


def _orphans(study: Study) -> Iterator[str]:
    if study.maze:  # only a whole experiment file has one
        current = {operation.record for operation in study.operations}
        for manifest in sorted(study.workspace.folder.glob(f"*/{layout.MANIFEST}")):
            if manifest.parent.name not in current:
                yield f"{manifest.parent} is from an operation that the file no longer has."
        sessions = {study.workspace.folder / source.record for source in study.sessions}
        for kind in (SESSIONS, SIMULATED_SESSIONS):
            found = study.workspace.folder.glob(f"{kind}/*/*/{layout.MANIFEST}")
            if old := sorted({manifest.parent for manifest in found} - sessions):
                more = f", and {len(old) - 1} more like it," * (len(old) > 1)
                yield f"{old[0]}{more} is of a session that has no journal, or is not in the file."


def _move_caches(workspace: Workspace, jobs: list[Job]) -> None:
    """Jobs inherit this process's environment, and a compute node's home may be read-only."""
    is_used = any(job.stage in ("simulate_trials", "evolve_generations") for job in jobs)
    kernel, home = library() if is_used else None, cache_folder()
    os.environ["XDG_CACHE_HOME"] = str(workspace.cache.absolute())
    os.environ["MPLCONFIGDIR"] = str(workspace.cache.absolute() / "matplotlib")
    if kernel and sha256(copy := cache_folder() / kernel.relative_to(home)) != sha256(kernel):
        write_atomically(copy, kernel.read_bytes())  # the node may have no compiler either


def _freeze(job: Job, workspace: Workspace, is_alone: bool) -> bool:
    """Write a job's spec and void its receipt if need be. Returns whether the job is done.

    A dry run beside a real one changes nothing that is there.
    """
    spec, content = workspace.spec(job.stage, job.name), canonical(job.spec)
    if not spec.is_file() or (is_alone and spec.read_bytes() != content):
        write_atomically(spec, content)
    receipt = workspace.receipt(job.stage, job.name)
    if holds(receipt, workspace.folder):
        return True
    if is_alone:
        receipt.unlink(missing_ok=True)
    return False

"""Searches that have begun and not ended, and what `resume` needs to go on with one.

That is kept in `_jobs/`, beside the generations. The record's own folder is marked INCOMPLETE,
unless the finished record of an earlier search still stands there.
"""

import json
from pathlib import Path
from typing import Any

from trialflow.operations.digests import canonical
from trialflow.operations.searches.search import searches_of
from trialflow.records import layout
from trialflow.records.files import write_atomically
from trialflow.specs.evaluation import Execution
from trialflow.specs.experiments import Description
from trialflow.specs.faults import invalid, refusal
from trialflow.specs.numerics import Numerics
from trialflow.specs.paths import relative, short_path
from trialflow.specs.plans import ResolvedPlan, resolve
from trialflow.specs.plans.evolve import EvolutionPlan
from trialflow.specs.plugins import adopt_parts
from trialflow.specs.schema import parse, to_data
from trialflow.workflow.locations import Workspace
from trialflow.workflow.sizing import Site, Sizing
from trialflow.workflow.study import Operation, Study

_NOTICE = b"This search is unfinished. Run it again, or give this folder to `trialflow resume`.\n"


def mark(study: Study, operation: Operation, site: Site) -> None:
    assert isinstance(operation.plan, ResolvedPlan)
    numerics = Sizing(study.execution, site).numerics(operation.plan.targets.values())
    plan = to_data(operation.plan.to_spec())
    if reference := plan["run"]["initialisation"]["reference"]:
        reference["path"] = relative(Path(reference["path"]), study.workspace.folder)
    state = {
        "plan": plan,
        "request": operation.request,
        "settings": dict(operation.settings),
        "execution": to_data(study.execution),
        "description": study.description and to_data(study.description),
        "plugins": [relative(path, study.workspace.folder) for path in study.part_plugins],
        "searches": [each.digest for each in searches_of(operation.plan, numerics)],
        "numerics": numerics,
    }
    write_atomically(study.workspace.unfinished(operation.record), canonical(state))
    record = study.workspace.folder / operation.record
    if not (record / layout.MANIFEST).exists():
        write_atomically(record / layout.REQUEST, operation.request.encode())
        write_atomically(record / layout.INCOMPLETE, _NOTICE)


def read_note(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise invalid(
            f"{path} is damaged; run that search's file again, which keeps its generations"
        ) from None


def check_engine(study: Study, site: Site) -> None:
    """Refuse to resume with other rounding, which would silently start the search again."""
    [operation] = study.operations
    assert isinstance(operation.plan, ResolvedPlan)
    numerics = Sizing(study.execution, site).numerics(operation.plan.targets.values())
    state = read_note(study.workspace.unfinished(operation.record))
    if [each.digest for each in searches_of(operation.plan, numerics)] != state["searches"]:
        raise invalid(
            f"the search began on the engine `{state['numerics'][1]}`, and here it would run on "
            f"`{numerics.engine}`; resume it as it was begun, or run it again to start afresh"
        )


def is_placeholder(record: Path) -> bool:
    """Whether a folder holds nothing but what `mark` put there."""
    return {path.name for path in record.glob("*")} == {layout.REQUEST, layout.INCOMPLETE}


def unfinished_study(record: Path) -> Study:
    """The search of a record as it was begun, if it can go on exactly."""

    workspace, is_marked = Workspace(record.parent), (record / layout.INCOMPLETE).is_file()
    if not (path := workspace.unfinished(record.name)).is_file():
        if (record / layout.DONE).is_file():
            raise refusal(
                record, "it is finished; to search further, raise `iterations` and run it again"
            )
        if is_marked:
            raise refusal(
                record, f"its generations belong in {workspace.jobs}; put that folder back"
            )
        raise refusal(
            record, "it is not an unfinished search; name one, such as results/<id>/<operation>"
        )
    state, request = read_note(path), record / layout.REQUEST
    if is_marked and request.is_file() and request.read_bytes() != state["request"].encode():
        raise refusal(record, f"{layout.REQUEST} has changed since the search began; restore it")
    plugins = tuple(workspace.folder / path for path in state["plugins"])
    for plugin in plugins:
        adopt_parts(plugin)
    if reference := state["plan"]["run"]["initialisation"]["reference"]:
        reference["path"] = short_path((workspace.folder / reference["path"]).resolve())
    plan = resolve(parse(EvolutionPlan, state["plan"]))
    execution = parse(Execution, state["execution"])
    searches = searches_of(plan, Numerics(*state["numerics"]))
    if [search.digest for search in searches] != state["searches"]:
        raise refusal(
            record,
            "the search's settings, code or packages have changed since it began, so it would not "
            "go on as it started; restore them, or run it again to start afresh",
        )
    if not any(search.store(workspace.chunks).find(range(1)) for search in searches):
        raise refusal(record, "it has no whole generation to go on from; run it again")
    description = state["description"] and parse(Description, state["description"])
    operations = (Operation(plan, state["request"], record.name, state["settings"]),)
    return Study(workspace, operations, execution, description, (), part_plugins=plugins)

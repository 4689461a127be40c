"""Check a task once. That takes JAX, so what it shows is kept in the user's cache."""

import json
import sysconfig
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from trialflow.jobs.digests import canonical, code_digest, digest
from trialflow.operations.cognitive.version import code_version
from trialflow.records.files import write_atomically
from trialflow.specs.cognitive.requests import (
    AnswerFacts,
    LastResponse,
    ShortcutFacts,
    TaskFacts,
    TaskRequest,
)
from trialflow.specs.cognitive.sessions import RandomPlay
from trialflow.specs.cognitive.variables import SessionVariables, VariableFacts
from trialflow.specs.machine import cache_folder
from trialflow.specs.plugins.loading import load_plugin, without_reloading
from trialflow.specs.plugins.reads import Read, changed
from trialflow.specs.schema import parse, to_data

_INSPECTION = "trialflow.operations.cognitive.inspection"
_ANSWERS = "trialflow.operations.cognitive.answers"
_RANDOM_PLAY = "trialflow.operations.cognitive.random_play"
_LAST_RESPONSE = "trialflow.operations.cognitive.last_response"
_SAMPLES = "trialflow.operations.cognitive.states.samples"
_SESSION_VARIABLES = "trialflow.operations.cognitive.session_variables"
_CODE = (
    _LAST_RESPONSE,
    _INSPECTION,
    _ANSWERS,
    _SAMPLES,
    _RANDOM_PLAY,
    _SESSION_VARIABLES,
    "trialflow.analysis.choices.outcomes",
    "trialflow.analysis.readout",
    "trialflow.analysis.shortcuts",
    "trialflow.analysis.signed_variables",
    "trialflow.analysis.statistics",
    "trialflow.analysis.trial_scores",
    "trialflow.operations.cognitive.choices",
    "trialflow.operations.cognitive.precision",
    "trialflow.operations.cognitive.session_inspection",
    "trialflow.operations.cognitive.side_by_side",
    "trialflow.operations.cognitive.own_scoring",
    "trialflow.operations.cognitive.survey",
    "trialflow.specs.plugins.reads",
    "trialflow.training.training_tasks",
)

Found = TypeVar("Found")


def checked_facts(request: TaskRequest) -> TaskFacts:
    """A task's size, phases and warnings. Raises `InvalidInput` if it cannot be drawn."""
    return _cached(TaskFacts, _INSPECTION, "inspect_task", request)


def checked_answers(request: TaskRequest, response_phase: str | None) -> AnswerFacts:
    """What the best constant answer scores on a task, and how many of its trials differ."""
    return _cached(AnswerFacts, _ANSWERS, "inspect_answers", request, response_phase)


def checked_shortcut(request: TaskRequest, response_phase: str | None) -> ShortcutFacts:
    """The best shortcut to a task's response, and its score."""
    return _cached(ShortcutFacts, _ANSWERS, "inspect_shortcut", request, response_phase)


def checked_random_play(
    request: TaskRequest, response_phase: str | None, trials: int
) -> RandomPlay:
    """What random and constant choices earn in sessions of so many trials."""
    return _cached(RandomPlay, _RANDOM_PLAY, "inspect_random_play", request, response_phase, trials)


def checked_last_response(request: TaskRequest) -> LastResponse:
    """Where a task's trials have the response that training scores."""
    return _cached(LastResponse, _LAST_RESPONSE, "inspect_last_response", request)


def checked_variables(request: TaskRequest) -> VariableFacts:
    """The variables of a task's trials."""
    return _cached(VariableFacts, _SAMPLES, "inspect_variables", request)


def checked_session_variables(
    request: TaskRequest, response_phase: str | None, first_choice: int
) -> SessionVariables:
    """The variables of a task's sessions, in which the labels from `first_choice` are chosen."""
    found = SessionVariables, _SESSION_VARIABLES, "inspect_session_variables"
    return _cached(*found, request, response_phase, first_choice)


def _cached(
    kind: type[Found], module: str, function: str, request: TaskRequest, *arguments: object
) -> Found:
    """What `function` finds. That is kept until anything that the plugins have read changes."""
    plugins = [Path(path).resolve() for path in request.plugins]
    code = code_version(), code_digest(_CODE), _last_installation() if plugins else None
    key = digest([function, request.to_data(), arguments, [*map(str, plugins)], code])
    entry = cache_folder() / "checks" / f"{key}.json"
    with suppress(OSError, ValueError):
        cached = json.loads(entry.read_bytes())
        reads = (map(Read.from_json, own) for own in cached["reads"])
        if not any(changed(own, path.parent) for own, path in zip(reads, plugins, strict=True)):
            return parse(kind, cached["facts"])
    with without_reloading():
        facts: Found = resolve_name(f"{module}:{function}")(request, *arguments)
        noted = [load_plugin(path).reads() for path in plugins]
    with suppress(OSError):  # without a cache, checking is only slower
        write_atomically(entry, canonical({"facts": to_data(facts), "reads": noted}))
    return facts


def _last_installation() -> int:
    """When a package, which a plugin may use, was last installed or removed."""
    return Path(sysconfig.get_path("purelib")).stat().st_mtime_ns

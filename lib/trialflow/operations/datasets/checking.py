"""Check a task once. That takes JAX, so what it shows is kept in the user's cache."""

import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from trialflow.operations.datasets.dataset import code_version
from trialflow.operations.digests import canonical, code_digest, digest
from trialflow.records.files import sha256, write_atomically
from trialflow.specs.cognitive.trials import AnswerFacts, ShortcutFacts, TaskFacts, TaskRequest
from trialflow.specs.machine import cache_folder
from trialflow.specs.schema import parse, to_data

_INSPECTION = "trialflow.operations.datasets.inspection"
_ANSWERS = "trialflow.operations.datasets.answers"
_CODE = (
    _INSPECTION,
    _ANSWERS,
    "trialflow.analysis.readout",
    "trialflow.analysis.shortcuts",
    "trialflow.analysis.statistics",
    "trialflow.analysis.trial_scores",
    "trialflow.operations.datasets.survey",
)

Found = TypeVar("Found")


def checked_facts(request: TaskRequest) -> TaskFacts:
    return _cached(TaskFacts, _INSPECTION, "inspect_task", request)


def checked_answers(request: TaskRequest, response_phase: str | None) -> AnswerFacts:
    return _cached(AnswerFacts, _ANSWERS, "inspect_answers", request, response_phase)


def checked_shortcut(request: TaskRequest, response_phase: str | None) -> ShortcutFacts:
    return _cached(ShortcutFacts, _ANSWERS, "inspect_shortcut", request, response_phase)


def _cached(
    kind: type[Found], module: str, function: str, request: TaskRequest, *arguments: str | None
) -> Found:
    """What `function` finds. It also returns the user's files on which that depends."""
    plugins = {str(path.resolve()): sha256(path) for path in map(Path, request.plugins)}
    code = code_version(), code_digest(_CODE)
    key = digest([function, request.to_data(), arguments, plugins, code])
    entry = cache_folder() / "checks" / f"{key}.json"
    with suppress(OSError, ValueError):
        cached = json.loads(entry.read_bytes())
        if all(sha256(Path(path)) == checksum for path, checksum in cached["files"].items()):
            return parse(kind, cached["facts"])
    found: tuple[Found, list[Path]] = resolve_name(f"{module}:{function}")(request, *arguments)
    facts, files = found
    with suppress(OSError):  # without a cache, checking is only slower
        checksums = {str(path): sha256(path) for path in files}
        write_atomically(entry, canonical({"facts": to_data(facts), "files": checksums}))
    return facts

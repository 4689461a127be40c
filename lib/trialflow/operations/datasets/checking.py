"""Check a task once. That takes JAX, so what it shows is kept in the user's cache."""

import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from trialflow.operations.datasets.dataset import code_version
from trialflow.operations.digests import canonical, code_digest, digest
from trialflow.records.files import sha256, write_atomically
from trialflow.specs.cognitive.trials import TaskFacts, TaskRequest
from trialflow.specs.machine import cache_folder
from trialflow.specs.schema import parse, to_data

_INSPECTION = "trialflow.operations.datasets.inspection"


def checked_facts(request: TaskRequest) -> TaskFacts:
    plugins = {str(path.resolve()): sha256(path) for path in map(Path, request.plugins)}
    key = digest([request.to_data(), plugins, code_version(), code_digest([_INSPECTION])])
    entry = cache_folder() / "checks" / f"{key}.json"
    with suppress(OSError, ValueError):
        cached = json.loads(entry.read_bytes())
        if all(sha256(Path(path)) == checksum for path, checksum in cached["files"].items()):
            return parse(TaskFacts, cached["facts"])
    found: tuple[TaskFacts, list[Path]] = resolve_name(f"{_INSPECTION}:inspect_task")(request)
    facts, files = found
    with suppress(OSError):  # without a cache, checking is only slower
        checksums = {str(path): sha256(path) for path in files}
        write_atomically(entry, canonical({"facts": to_data(facts), "files": checksums}))
    return facts

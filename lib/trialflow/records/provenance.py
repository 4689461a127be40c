"""Where and with what a record was made. Nothing here names a path, host or user."""

import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from trialflow.records.repository import Repository
from trialflow.specs.faults import InvalidInput


def provenance() -> dict[str, str]:
    return {
        "created_utc": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "package_version": metadata.version("trialflow"),
        "python_version": platform.python_version(),
    }


def commit_of(folder: Path) -> dict[str, str]:
    """That of the project in which a folder lies, and whether its tracked files match it."""
    with suppress(InvalidInput):
        repository = Repository.holding(folder)
        if commit := repository.commit("HEAD"):
            return {
                "git_sha": commit,
                "git_state": "dirty" if repository.has_changes() else "clean",
            }
    return {"git_sha": "unknown", "git_state": "unknown"}


def installed_packages() -> dict[str, str]:
    """Each distribution's version. Of two with one name, the first on the path is in use."""
    found = reversed([package.metadata for package in metadata.distributions()])
    return {package["Name"].lower(): package["Version"] for package in found}

"""Where and with what a record was made. Nothing here names a path, host or user."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path


def provenance() -> dict[str, str]:
    return {
        "created_utc": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "package_version": metadata.version("trialflow"),
        "python_version": platform.python_version(),
    }


def commit_of(folder: Path) -> dict[str, str]:
    """That of the project in which a folder lies, and whether its tracked files match it."""
    commit = _git(folder, "rev-parse", "HEAD")
    changes = _git(folder, "status", "--porcelain", "--untracked-files=no") if commit else None
    return {
        "git_sha": commit or "unknown",
        "git_state": "unknown" if changes is None else "dirty" if changes else "clean",
    }


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        command = ["git", "-C", str(folder), "--no-optional-locks", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def installed_packages() -> dict[str, str]:
    """Each distribution's version. Of two with one name, the first on the path is in use."""
    found = reversed([*metadata.distributions()])
    return {package.name.lower(): package.version for package in found}

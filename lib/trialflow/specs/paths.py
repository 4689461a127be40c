"""Paths as files and records spell them, so that a project can be moved or shared."""

import os
from pathlib import Path


def short_path(folder: Path) -> str:
    """From the working directory if it is below that, so that records name no machine."""
    full = Path(os.path.abspath(folder))  # noqa: PTH100 - a link such as results/ keeps its name
    return (full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full).as_posix()


def portable(path: str) -> str:
    """What lies outside the working directory goes by its own name."""
    return Path(path).name if Path(path).is_absolute() else path


def found_from(folder: Path, path: str) -> str:
    """What a file in `folder` names: beside that file, or else from the working folder."""
    return short_path(folder / path if (folder / path).exists() else Path(path))


def relative(path: Path, folder: Path) -> str:
    """A path from the results' folder, so that a project can be moved without a rerun."""
    path, folder = path.resolve(), folder.resolve()
    return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)

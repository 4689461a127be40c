"""Checksums and atomic writes. A reader sees the old file or the new one, never part of one."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

_LARGE_BYTES = 1_000_000
_large_files: dict[tuple[int, ...], str] = {}
"""One process meets a large file under several linked names, and reads it once."""


def sha256(path: Path) -> str | None:
    """A file's checksum, or None if there is no such file."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
            if status.st_size < _LARGE_BYTES:
                return hashlib.file_digest(file, "sha256").hexdigest()
            if identity not in _large_files:
                _large_files[identity] = hashlib.file_digest(file, "sha256").hexdigest()
            return _large_files[identity]
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """Give a large file a second name, where the file system can, rather than a second copy."""
    if Path(source).stat().st_size >= _LARGE_BYTES:
        with suppress(OSError):
            os.link(source, destination)
    if not Path(destination).exists():
        shutil.copyfile(source, destination)


def stamped(name: str) -> str:
    """`name` with the time in UTC and a random tail, for a folder that must be new."""
    return f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(content)
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def building(folder: Path, scratch: Path, previous: Path | None = None) -> Iterator[Path]:
    """Lend the block an empty folder in `scratch`, which becomes `folder` if the block succeeds.

    A folder that stood there moves into `previous`, or is deleted if that is None.
    """
    aside = scratch / stamped("building")
    new = aside / "new"
    new.mkdir(parents=True)
    try:
        yield new
        for path in files_in(new):
            _flush(path)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists():
            (previous or aside).mkdir(exist_ok=True)
            folder.rename((previous or aside) / stamped(folder.name))
        new.rename(folder)
    finally:
        shutil.rmtree(aside, ignore_errors=True)

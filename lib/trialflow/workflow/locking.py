"""One run at a time in a workspace. Unlike Snakemake's lock, this one dies with its owner."""

import sys

from filelock import BaseFileLock, FileLock, Timeout

from trialflow.workflow.locations import Workspace

_held: list[BaseFileLock] = []


def is_held(workspace: Workspace) -> bool:
    """Whether another process is running there."""
    try:
        with FileLock(workspace.jobs / "lock", is_singleton=True).acquire(blocking=False):
            return False
    except Timeout:
        return True


def hold(workspace: Workspace, wait: bool = True) -> bool:
    """Hold the results until this process ends. Returns whether it does."""
    workspace.jobs.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workspace.jobs / "lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            return False
        print(f"Waiting for another run in {workspace.folder} to end.", file=sys.stderr, flush=True)
        lock.acquire()
    _held.append(lock)
    return True

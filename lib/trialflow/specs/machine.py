"""What a process may use of the machine that it runs on."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Where compiled code and the checks of tasks are kept. All of it can be made again."""
    return user_cache_path("trialflow").absolute()


def available_cores() -> int:
    """The cores that this process may use, which a scheduler may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

"""What the rules call: their paths, inputs and resources, from each job's frozen spec."""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trialflow.workflow.job import Cost
from trialflow.workflow.locations import JOB_SCRIPT, Workspace
from trialflow.workflow.requests import megabytes, minutes

# Spelt out, since a workflow that uses this one as a module formats commands without its names.
_RUN_JOB = shlex.join([sys.executable, str(JOB_SCRIPT)]).replace("{", "{{").replace("}", "}}")
COMMAND = _RUN_JOB + " {output.receipt:q} {threads} 2>&1 | tee {log:q} >&2"
"""Every rule's shell command. Progress and errors go to both the terminal and the log."""

_PATTERNS = Workspace(Path("{folder}"))


def receipt(stage: str) -> str:
    return str(_PATTERNS.receipt(stage, "{job}"))


def log(stage: str) -> str:
    return str(_PATTERNS.log(stage, "{job}"))


def _spec(stage: str, wildcards: Any) -> Any:
    return json.loads(Workspace(Path(wildcards.folder)).spec(stage, wildcards.job).read_bytes())


def needs(stage: str) -> Callable[[Any], list[str]]:
    """A rule's input: the receipts of the jobs that this one needs."""
    return lambda wildcards: [
        str(Workspace(Path(wildcards.folder)).receipt(*need))
        for need in _spec(stage, wildcards)["needs"]
    ]


def _cost(stage: str, wildcards: Any) -> Cost:
    return Cost(**_spec(stage, wildcards)["cost"])


def threads(stage: str) -> Callable[[Any], int]:
    return lambda wildcards: _cost(stage, wildcards).threads


def gpus(stage: str) -> Callable[[Any], int]:
    return lambda wildcards: int(_cost(stage, wildcards).gpu)


def mem_mb(stage: str) -> Callable[..., int]:
    return lambda wildcards, attempt: megabytes(_cost(stage, wildcards), attempt)


def runtime(stage: str) -> Callable[..., int]:
    return lambda wildcards, threads, attempt: minutes(_cost(stage, wildcards), threads, attempt)

"""Build the kernel with the machine's C++ compiler, once, into the cache. This imports no JAX."""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

from trialflow.specs.faults import invalid, unknown
from trialflow.specs.machine import cache_folder
from trialflow.specs.numerics import Engine

VARIABLE = "TRIALFLOW_KERNEL"
INSTRUCTIONS = {"avx512": ("-mavx512f",), "avx2": ("-mavx2",), "portable": ()}
"""Each build of the frame with its flags, the fastest first."""

_HERE = Path(__file__).parent
_FLAGS = ("-std=c++17", "-O3", "-DNDEBUG", "-fPIC", "-ffp-contract=off", "-w")


class KernelWarning(UserWarning):
    """There is a compiler, but it could not build the kernel."""


def wanted() -> str | None:
    """What the environment asks for: `off`, one of INSTRUCTIONS, or nothing."""
    name, known = os.environ.get(VARIABLE) or None, [*INSTRUCTIONS, "off"]
    if name and name not in known:
        raise invalid(unknown("value", name, known), VARIABLE)
    return name


def library() -> Path | None:
    """The built kernel, or None if it is turned off or cannot be built here."""
    return None if wanted() == "off" else _library(cache_folder() / "kernels" / _name())


def cpu_engine() -> Engine:
    return "kernel" if library() else "jax"


@functools.cache
def _name() -> str:
    sources = [path.read_bytes() for path in sorted(_HERE.glob("*.*")) if path.suffix != ".pyc"]
    system = sys.platform, platform.machine(), platform.libc_ver(), metadata.version("jaxlib")
    return f"{hashlib.sha256(repr((sources, system)).encode()).hexdigest()[:20]}.so"


@functools.cache
def _library(path: Path) -> Path | None:
    if path.is_file():
        return path
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        return None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            built = _build(compiler, Path(folder))
            ctypes.CDLL(str(built))  # it may need a newer C++ library than this Python's
            built.replace(path)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", "") or str(error)).strip().partition("\n")[0]
        warnings.warn(
            f"{compiler[0]} could not build the kernel, so reservoirs run some five times more "
            f"slowly: {cause}. Set CXX to a C++17 compiler, or {VARIABLE} to off.",
            KernelWarning,
            stacklevel=1,
        )
        return None
    return path


def _build(compiler: list[str], folder: Path) -> Path:
    def run(*arguments: str | Path) -> None:
        command = [*compiler, *_FLAGS, *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)

    names = [*INSTRUCTIONS] if platform.machine() == "x86_64" else ["portable"]
    for name in names:
        run(
            *INSTRUCTIONS[name],
            f"-DFRAME=frame_{name}",
            "-c",
            _HERE / "frame.cpp",
            "-o",
            f"{name}.o",
        )
    headers = str(metadata.distribution("jaxlib").locate_file("jaxlib/include"))
    run(
        "-shared",
        "-I",
        headers,
        _HERE / "handler.cpp",
        *(f"{name}.o" for name in names),
        "-o",
        "kernel.so",
    )
    return folder / "kernel.so"

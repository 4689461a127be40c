"""Building the rig's firmware and writing it to a board."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from trialflow.specs.faults import invalid, unknown
from trialflow.specs.maze.rigs import Board

_PACKAGES = Path(__file__).resolve().parents[2]
_IN_WHEEL = _PACKAGES / "trialflow_workflow" / "firmware" / "maze_rig"
SKETCH: Path = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGES / "firmware" / "maze_rig"
"""The sketch's folder, which the Arduino IDE can open too."""

_DEBIAN_HARDWARE = Path("/usr/share/arduino/hardware")
_DEBIAN_BUILDER = Path("/usr/share/arduino-builder")
_BUILD_LIMIT_S = 300
_UPLOAD_LIMIT_S = 120

_INSTALL = (
    "on Debian or Ubuntu, run `sudo apt install arduino-builder arduino-core-avr avrdude`; on "
    "Windows or macOS, install arduino-cli (https://arduino.github.io/arduino-cli/), put it on "
    "the PATH and run `arduino-cli core install arduino:avr`"
)


@dataclass(frozen=True)
class _Target:
    fqbn: str
    chip: str
    bootloader: str


_TARGETS = {
    "mega": _Target("arduino:avr:mega:cpu=atmega2560", "atmega2560", "wiring"),
    "uno": _Target("arduino:avr:uno", "atmega328p", "arduino"),
}


def build(board: Board, folder: Path) -> Path:
    """Build the firmware in `folder`, which the tools may empty, and return its ELF file."""
    if board not in _TARGETS:
        raise invalid(unknown("board", board, _TARGETS))
    folder = folder.resolve()
    command = _build_command(_TARGETS[board], folder)
    folder.mkdir(parents=True, exist_ok=True)
    if (said := _complaint(command, _BUILD_LIMIT_S)) is not None:
        if "platform not installed" in said.lower():
            raise invalid(
                "arduino-cli lacks the core for these boards; run `arduino-cli core update-index` "
                "and `arduino-cli core install arduino:avr`"
            )
        raise invalid(
            f"the firmware did not build; check that the tools are complete ({_INSTALL}). "
            f"{Path(command[0]).stem} said:\n{said}"
        )
    return folder / f"{SKETCH.name}.ino.elf"


def flash(board: Board, port: str) -> None:
    """Build the firmware and write it to the board on `port`, in place of its present sketch."""
    with TemporaryDirectory(prefix="trialflow-firmware-") as folder:
        elf = build(board, Path(folder))
        command = _upload_command(_TARGETS[board], elf, port)
        if (said := _complaint(command, _UPLOAD_LIMIT_S)) is not None:
            raise invalid(
                f"the upload to {port} failed; check that the board there is an Arduino "
                f"{board.title()}, that no other program has the port open, and that you may "
                f"write to it (on Linux, join the group dialout). "
                f"{Path(command[0]).stem} said:\n{said}"
            )


def _build_command(target: _Target, folder: Path) -> list[str]:
    if cli := shutil.which("arduino-cli"):
        return [cli, "compile", "--fqbn", target.fqbn, "--build-path", str(folder), str(SKETCH)]
    builder = shutil.which("arduino-builder")
    if builder is None or not (_DEBIAN_HARDWARE / "arduino" / "avr").is_dir():
        raise invalid(f"found no Arduino tools to build the firmware with; {_INSTALL}")
    return [
        builder,
        "-compile",
        f"-hardware={_DEBIAN_HARDWARE}",
        f"-hardware={_DEBIAN_BUILDER}",
        f"-tools={_DEBIAN_BUILDER}",
        f"-fqbn={target.fqbn}",
        f"-build-path={folder}",
        # Debian's compiler lacks this macro in C++, and the core's WString.cpp needs it.
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
        str(SKETCH / f"{SKETCH.name}.ino"),
    ]


def _upload_command(target: _Target, elf: Path, port: str) -> list[str]:
    """Either tool reads the firmware back to check it."""
    if cli := shutil.which("arduino-cli"):
        where = ["--port", port, "--fqbn", target.fqbn, "--input-dir", str(elf.parent)]
        return [cli, "upload", "--verify", *where, str(SKETCH)]
    avrdude = shutil.which("avrdude")
    if avrdude is None:
        raise invalid(f"found no avrdude to upload the firmware with; {_INSTALL}")
    link = ["-p", target.chip, "-c", target.bootloader, "-P", port, "-b", "115200"]
    return [avrdude, "-q", *link, "-D", "-U", f"flash:w:{elf.with_suffix('.hex')}:i"]


def _complaint(command: list[str], limit_s: float) -> str | None:
    """Run a tool. If it fails, return the end of what it said."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=limit_s,
        )
    except subprocess.TimeoutExpired:
        return f"(no result after {limit_s} s)"
    except OSError as error:
        return f"(it could not be run: {error})"
    return "\n".join(done.stdout.strip().splitlines()[-15:]) if done.returncode else None

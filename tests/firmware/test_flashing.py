"""Building and uploading: with Debian's real tools, and with a stand-in for arduino-cli."""

import os
import subprocess
import sys

import pytest
import serial

from support.chip import Chip, require_toolchain
from trialflow.rig import flashing
from trialflow.specs.faults import InvalidInput


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """An empty PATH, and a way to put a shell script on it. Each call is noted in `calls`."""
    if sys.platform == "win32":
        pytest.skip("the stand-ins are shell scripts")
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(name, script=""):
        log = f"IFS='|'; echo \"$*\" >>'{tmp_path / 'calls'}'"
        (tmp_path / name).write_text(f"#!/bin/sh\n{log}\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_the_sketch_builds_without_warnings(board, tmp_path, monkeypatch):
    require_toolchain()
    said = []
    run = subprocess.run

    def run_with_warnings(command, **options):
        done = run([*command[:-1], "--warnings=all", command[-1]], **options)
        said.extend(done.stdout.splitlines())
        return done

    monkeypatch.setattr(subprocess, "run", run_with_warnings)
    elf = flashing.build(board, tmp_path / "a new folder")
    assert elf.read_bytes().startswith(b"\x7fELF")
    assert [line for line in said if "warning" in line and "cores/arduino" not in line] == []


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_an_upload_through_the_real_bootloader_gives_a_board_that_boots(board):
    with Chip(board, blank=True) as chip:
        flashing.flash(board, chip.port)
        chip.wait(10)
        with serial.Serial(chip.port, 115200, timeout=60) as port:
            assert port.read_until(b"$BOOT 1*45692FC3\n").endswith(b"$BOOT 1*45692FC3\n")


def test_a_failed_upload_names_the_port_and_quotes_the_tool(tmp_path):
    require_toolchain()
    with pytest.raises(InvalidInput, match=r"(?s)upload to .*absent failed.*Uno.* said:\n.+"):
        flashing.flash("uno", str(tmp_path / "absent"))


def test_arduino_cli_is_preferred_and_uploads_what_it_built(tools, tmp_path):
    tools("arduino-cli")
    tools("arduino-builder", "exit 1")
    flashing.flash("mega", "COM7")
    built, sent = (line.split("|") for line in (tmp_path / "calls").read_text().splitlines())
    board, folder, sketch = "arduino:avr:mega:cpu=atmega2560", built[4], str(flashing.SKETCH)
    assert built == ["compile", "--fqbn", board, "--build-path", folder, sketch]
    options = ["--verify", "--port", "COM7", "--fqbn", board, "--input-dir", folder]
    assert sent == ["upload", *options, sketch]
    assert not os.access(folder, os.F_OK)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "echo \"Platform 'arduino:avr' not found: platform not installed\" >&2; exit 1",
            "lacks the core.*core install arduino:avr",
        ),
        ("echo disk full; exit 1", "(?s)did not build.*disk full"),
        ('[ "$1" = compile ] || { echo no sync; exit 1; }', "(?s)upload to COM7 failed.*no sync"),
        ('[ "$1" = compile ] || exec /bin/sleep 60', "(?s)upload to COM7 failed.*no result"),
    ],
)
def test_a_failure_of_arduino_cli_gives_its_cause(tools, monkeypatch, script, message):
    if "sleep" in script:
        monkeypatch.setattr(flashing, "_UPLOAD_LIMIT_S", 0.1)
    tools("arduino-cli", script)
    with pytest.raises(InvalidInput, match=message):
        flashing.flash("uno", "COM7")


def test_without_tools_the_message_says_what_to_install(tools, tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match=r"no Arduino tools.*apt install.*Windows.*arduino-cli"):
        flashing.flash("uno", "COM7")
    tools("arduino-builder")
    (tmp_path / "arduino" / "avr").mkdir(parents=True)
    monkeypatch.setattr(flashing, "_DEBIAN_HARDWARE", tmp_path)
    with pytest.raises(InvalidInput, match=r"no avrdude.*apt install"):
        flashing.flash("uno", "COM7")


def test_an_unknown_board_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="unknown board 'nano'"):
        flashing.build("nano", tmp_path)

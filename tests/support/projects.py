"""Run the commands as a user does, in a folder of the user's."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from trialflow.cli import app

CHECKOUT = Path(__file__).resolve().parents[2]
TRIALFLOW = str(Path(sys.executable).with_name("trialflow"))


def run(folder, *command, expect=0, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def trialflow(folder, *arguments, **options):
    return run(folder, TRIALFLOW, *arguments, **options)


def command(folder, *arguments, expect=0):
    """What `trialflow` prints in a folder, but in this process. A traceback fails the test."""
    with chdir(folder):
        result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def contents(folder):
    """Every file below a folder, with its bytes."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

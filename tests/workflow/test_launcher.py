"""scripts/env, with a stand-in for the conda tool so that nothing is downloaded."""

import shutil

import pytest

from support.projects import CHECKOUT, run

CONDA = """#!/bin/sh
echo "$@" >> "$HOME/calls"
mkdir -p "$5/bin"
printf '#!/bin/sh\\n[ ! -e "$HOME/offline" ]\\n' > "$5/bin/python"
chmod +x "$5/bin/python"
"""
TOOLS = "sh cat cksum chmod cmp cut dirname ln mkdir pwd readlink rm sed sleep"


@pytest.fixture(params=["checkout", "my checkout"])
def launch(tmp_path, request):
    checkout, tools = tmp_path / request.param, tmp_path / "bin"
    shutil.copytree(CHECKOUT / "scripts", checkout / "scripts")
    for name in ("environment.yml", "requirements.txt"):
        shutil.copy(CHECKOUT / name, checkout)
    tools.mkdir()
    for tool in TOOLS.split():
        (tools / tool).symlink_to(shutil.which(tool))
    (tools / "conda").write_text(CONDA)
    (tools / "conda").chmod(0o755)
    environment = {"PATH": str(tools), "HOME": str(tmp_path)}
    return lambda **keys: run(tmp_path, checkout / "scripts/env", "pwd", env=environment, **keys)


def test_it_builds_once_and_again_when_the_pins_change(launch, tmp_path):
    first = launch()
    assert "building the environment" in first.stderr
    assert first.stdout == f"{tmp_path}\n"
    assert launch().stderr == ""
    next(tmp_path.glob("*/requirements.txt")).write_text("changed")
    launch()
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(calls) == 2
    assert all("conda-forge python=3.12" in c and "my checkout" not in c for c in calls)


def test_a_broken_off_build_is_never_used(launch, tmp_path):
    (tmp_path / "offline").touch()
    failed = launch(expect=1)
    assert failed.stdout == ""
    assert "run the same command" in failed.stderr
    (tmp_path / "offline").unlink()
    dead = run(tmp_path, "sh", "-c", "echo $$").stdout.strip()
    next(tmp_path.rglob("trialflow/bin")).parent.with_suffix(".lock").symlink_to(dead)
    assert "the environment is ready" in launch(timeout=60).stderr


def test_with_no_tool_it_says_what_to_install(launch, tmp_path):
    (tmp_path / "bin/conda").unlink()
    assert "install any one of them" in launch(expect=1).stderr

import sys

import pytest

import trialflow
from support.projects import CHECKOUT, command, run
from trialflow import cogtask, evolution, extend
from trialflow.cli.catalogue import Kind


def test_check_counts_the_work_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = command(".", "check", CHECKOUT / "config/examples/profile.yaml")
    assert "1 condition, 24 rollouts, 172,800 ticks" in output
    assert "config.yaml is valid" in command(".", "check")
    assert not list(tmp_path.iterdir())


def test_checking_a_simulation_imports_no_jax(tmp_path):
    file = CHECKOUT / "config/examples/benchmark.yaml"
    code = f"from trialflow.cli import app; app(['check', {str(file)!r}])"
    imports = run(tmp_path, sys.executable, "-X", "importtime", "-c", code).stderr.split()
    assert "pydantic" in imports
    assert not {"jax", "pandas", "matplotlib", "snakemake"} & set(imports)


@pytest.mark.parametrize("kind", Kind)
def test_whatever_is_listed_can_be_described(kind):
    for line in command(".", "list", kind.value).splitlines():
        name = line.split()[0]
        assert command(".", "describe", name).startswith(f"{name}: ")


def test_describe_shows_defaults_limits_and_meanings():
    assert "leak: 0.25  (≥ 0, ≤ 1)\n      λ, the fraction" in command(".", "describe", "falandays")
    assert "gamma: 0.0  (≥ 0, < 1)\n" in command(".", "describe", "q_learning")
    assert "shrinkage: 0.5  (> 0, ≤ 1)\n" in command(".", "describe", "own_colour_decodability")
    assert "frames become one action" in command(".", "describe", "pong")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["describe", "pnog"], 1, "did you mean 'pong'"),
        (["check", "absent.yaml"], 1, "check the path"),
        (["run", "--", "--configfile", "absent.yaml"], 1, "check the path"),
        (["verify", "."], 1, "name a record"),
        (["list", "things"], 2, "nodes"),
        (["run", "a.yaml", "--", "--configfile", "b.yaml"], 2, "give one file"),
    ],
)
def test_exit_status(arguments, status, message):
    assert message in command(".", *arguments, expect=status)


def test_every_public_name_exists_and_is_documented():
    manual = "".join(page.read_text() for page in (CHECKOUT / "docs").glob("*.md"))
    for module in (trialflow, evolution, extend):
        for name in module.__all__:
            assert getattr(module, name)
            assert name in manual
    assert [name for name in cogtask.__all__ if name not in manual] == []

"""The manual's examples work."""

import re
import runpy
import sys

import pytest

from support.projects import CHECKOUT, run
from trialflow import cogtask
from trialflow.workflow.study import load_study

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def has_work(file):
    study = load_study(file)
    return study.operations or any(study.maze.schedules.values())


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "file",
    sorted([*CHECKOUT.glob("config/**/*.yaml"), *CHECKOUT.glob("config/examples/*.toml")]),
    ids=lambda file: file.name,
)
def test_shipped_files_are_valid(file):
    assert has_work(file)


@pages_with("yaml")
def test_yaml_is_valid(page, tmp_path):
    (tmp_path / "config").symlink_to(CHECKOUT / "config")
    for block in blocks(page, "yaml"):
        (tmp_path / "example.yaml").write_text(block)
        assert has_work(tmp_path / "example.yaml")


@pages_with("python")
def test_python_runs(page, tmp_path):
    assert run(tmp_path, sys.executable, "-c", "\n".join(blocks(page, "python"))).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (path or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_the_table_of_tasks_is_that_of_the_registry():
    script = runpy.run_path(str(CHECKOUT / "scripts/task_table.py"))
    page = script["PAGE"].read_text()
    assert script["with_table"](page.replace("| `pong` | 46 |", "| `pong` | 0 |")) == page
    assert "| `delayed_cue` | 3 | 2 | 1 | 144 | `recall_accuracy` |" in page


def test_the_gallery_has_each_tasks_sizes():
    gallery = (CHECKOUT / "docs/library.md").read_text()
    rows = re.findall(r"^\| `(\w+)`[^|]*\|[^|]*\| (≤ )?(\d+) \| (\d+) \| (\d+) \|$", gallery, re.M)
    assert sorted(row[0] for row in rows) == cogtask.library.__all__
    for name, varies, *sizes in rows:
        task = getattr(cogtask, name)()
        assert [task.max_trial_duration(), task.num_inputs, task.num_outputs] == [*map(int, sizes)]
        assert task.is_variable_length == bool(varies)

"""The manual's example of a plugin's model, beside `q_learning` on the node of that name."""

import shutil

import pandas as pd
import pytest

from support.projects import CHECKOUT, command
from support.running import run_here

pytestmark = pytest.mark.usefixtures("unoptimised")


@pytest.fixture
def study(tmp_path):
    for file in CHECKOUT.glob("config/examples/own_model.*"):
        shutil.copy(file, tmp_path)
    with (tmp_path / "own_model.yaml").open("a") as file:
        file.write("execution: {reports: []}\n")
    return tmp_path / "own_model.yaml"


def table(study, name):
    return pd.read_parquet(study.parent / f"results/own_model/habits/data/{name}.parquet")


def test_the_example_recovers_the_node_and_an_edit_refits_only_the_plugin(study):
    first = run_here(study)
    models = table(study, "models")
    assert [*models["model"]] == ["habit_1", "habit_5", "q_learning"] * 2
    assert (models["held_out_bits"] > 0.05).all()
    assert [*models["model"][models["best"]]] == ["q_learning"] * 2
    parameters = table(study, "parameters").set_index("parameter")
    assert [*parameters.loc["alpha", "value"]] == pytest.approx([0.3] * 2, abs=0.08)
    assert [*parameters.loc["beta", "value"]] == pytest.approx([4] * 2, abs=1)

    plugin = study.with_suffix(".py")
    plugin.write_text(plugin.read_text().replace("(self.strength *", "(2 * self.strength *"))
    second = run_here(study)
    assert (first.count("analyse_choices"), second.count("analyse_choices")) == (3, 2)
    halved = table(study, "parameters").set_index("parameter").loc["strength", "value"]
    assert [*2 * halved] == pytest.approx([*parameters.loc["strength", "value"]], abs=1e-3)


def test_the_commands_know_the_model(study):
    plugin = "--plugin", "own_model.py"
    assert "Repeats what it has" in command(study.parent, "list", "choice_models", *plugin)
    assert "window: 5" in command(study.parent, "describe", "habit", *plugin)
    assert "habit keeps the contract" in command(study.parent, "check-plugin", "own_model.py")


def test_a_name_of_both_a_node_and_a_model_is_described_as_both():
    described = command(".", "describe", "q_learning")
    assert described.index("gamma: 0.0") < described.index("stimuli: true")

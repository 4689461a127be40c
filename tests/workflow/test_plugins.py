"""The shipped plugin in real runs, and the contract test on parts that break it."""

import json
import re
import shutil

import pytest
from ruamel.yaml import YAML

from support.pages import Page
from support.projects import CHECKOUT, command, trialflow
from support.searches import evolve
from trialflow import read_record

pytestmark = pytest.mark.usefixtures("unoptimised")

EXAMPLES = CHECKOUT / "config/examples"
PLUGIN = (EXAMPLES / "own_parts.py").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory, one_process):
    """The example, smaller, with a search and a simulated animal."""
    folder, study = tmp_path_factory.mktemp("plugin"), YAML().load(EXAMPLES / "own_parts.yaml")
    shutil.copy(EXAMPLES / "own_parts.py", folder)
    study["evaluation"]["blocks"] = 3
    study["operations"]["search"] = evolve(training=["units"], run={"iterations": 1})
    study["operations"]["learning"]["behaviour"]["subjects"] = "all"
    study["rigs"] = {"bench": {"device": "simulated"}}
    study["subjects"] = {"demo": {"rig": "bench"}}
    study["schedule"] = [{"sessions": 1, "protocol": "no_return"}]
    study["execution"] = {"reports": []}
    (folder / "config.yaml").write_text(json.dumps(study))
    one_process(folder, "trialflow", "run")
    return folder


def tables(project, name):
    return read_record(project / "results/own_parts" / name).tables


def test_its_parts_work_in_every_operation(project):
    scores = tables(project, "comparison")["trials"].query("condition == 'units'")["raw_score"]
    for name, rows in (("drifts", "cell == 'cell_002'"), ("lesions", "case == 'baseline'")):
        assert tables(project, name)["trials"].query(rows)["raw_score"].tolist() == [*scores]
    assert tables(project, "search")["models"]["model_id"].tolist() == ["selected"]
    largest = tables(project, "excursions")["analyses"]["value"]
    assert (largest >= 1).tolist() == (scores < 1).tolist()
    visits = tables(project, "learning")["visits"]
    assert {*visits["source"]} == {"model", "simulated_rig"}
    for _, own in visits.groupby(["subject", "session"]):
        arms = own["arm"].tolist()
        assert own["success"].tolist() == [a not in arms[:n][-2:] for n, a in enumerate(arms)]


def test_a_request_runs_as_a_plan_in_jobs_of_their_own(project, tmp_path):
    shutil.copy(project / "results/own_parts/excursions/request.toml", tmp_path)
    with_vector = PLUGIN.replace(": state}", ': state, "felt": self.sense(state, None)}')
    (tmp_path / "own_parts.py").write_text(
        with_vector.replace('("temperature",),\n    )', '("temperature", "felt"),\n    )')
    )
    record = read_record(
        tmp_path / trialflow(tmp_path, "run", "request.toml").stdout.splitlines()[-1]
    )
    assert record.tables["analyses"].equals(tables(project, "excursions")["analyses"])
    page = Page((record.directory / "report/index.html").read_bytes())
    assert "largest excursion" in page.text
    assert all(name in " ".join(page.figures()) for name in ("temperature", "felt"))


def test_an_edit_reruns_what_uses_it(project, tmp_path, one_process):
    edited = shutil.copytree(project, tmp_path / "copy")
    (edited / "own_parts.py").write_text(PLUGIN.replace("np.abs(", "2 * np.abs("))
    study = json.loads((edited / "config.yaml").read_text())
    study["operations"] = {"excursions": study["operations"]["excursions"]}
    (edited / "config.yaml").write_text(json.dumps(study))
    one_process(edited, "trialflow", "run")
    before, after = (tables(each, "excursions")["analyses"]["value"] for each in (project, edited))
    assert after.tolist() == (2 * before).tolist() != before.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("jax.random.normal(key)", "np.random.normal()", "another trial on the same seeds"),
        ("activity[: self.n_effectors]", "activity[:1]", "LeakyUnits.effectors should return"),
        ("(weights, activation), jax.nn", "jax.nn", r"should return \(state, activity\)"),
        (
            "= state\n        act",
            "= state if self.parameters.gain else 0\n        act",
            r"line \d+: this branches .* `jnp.where`",
        ),
        ('{"leak": 1.0}', '{"leek": 1.0}', "ablations: .*did you mean 'leak'"),
        ('f"{__name__}:LeakyUnits"', "LeakyUnits", "implementation: should be text"),
        (":LeakyUnits", ":Leaky", "has no Leaky; correct the `implementation`"),
        ("@spec\nclass LeakyP", "class LeakyP", "options: should be a class under `@spec`"),
        (
            '("temperature",),\n        tasks',
            '("temperature"),\n        tasks',
            "channels: should be a tuple",
        ),
    ],
)
def test_a_usual_mistake_is_explained(tmp_path, old, new, message):
    assert PLUGIN.count(old) == 1
    (tmp_path / f"{tmp_path.name}.py").write_text(PLUGIN.replace(old, new))
    assert re.search(message, command(tmp_path, "check-plugin", f"{tmp_path.name}.py", expect=1))


def test_a_bundle_finds_its_plugin_from_any_folder_and_in_any_clone(tmp_path):
    (lab := tmp_path / "lab").mkdir()
    (lab / "own_parts.py").write_text(PLUGIN)
    (lab / "study.yaml").write_text(
        "id: s\ntitle: T\nquestion: Q\nplugins: [own_parts.py]\n"
        "conditions: {a: {node: leaky_units, task: thermostat, n_nodes: 2}}\n"
        "operations: {o: {profile: {target: a, analyses: [excursion]}}}"
    )
    trialflow(tmp_path, "export-experiment", "lab/study.yaml", "lab/experiments/s")
    clone = lab.rename(tmp_path / "clone")
    assert (clone / "experiments/s").stat().st_mode == clone.stat().st_mode
    assert "s 0.1.0" in trialflow(clone / "experiments", "check-experiment", "s").stdout


def test_each_broken_promise_is_named(tmp_path):
    broken = {
        "jax.nn.sigmoid(self": "2 * jax.nn.sigmoid(self",
        'return {"comfort":': 'return {"comfy":',
        ".max()}": '.max() + np.random.default_rng().random(), "x": 1 / options.size}',
        "return (*state[-1:], arm)": "return (np.random.default_rng().integers(1, 5),)",
    }
    text = PLUGIN
    for old, new in broken.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (tmp_path / "broken.py").write_text(text)
    done = trialflow(tmp_path, "check-plugin", "broken.py", expect=1)
    for words in ("keep it in [0, 1]", "gives ['comfy']", "broken.py, line", "on replay"):
        assert words in done.stdout
    assert "4 of 4 parts" in done.stderr

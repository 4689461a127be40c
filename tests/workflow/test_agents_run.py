"""Bodies and populations through the whole workflow, from a config alone."""

import base64
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest

from support.bodies import completed, part
from support.manual import undocumented
from support.pages import Page
from support.running import run_here
from trialflow import derive_seed, read_record

pytestmark = pytest.mark.usefixtures("unoptimised")

BAIT = "<b>bait</b> & $x$"
HUNGER = {"name": "energy", "drift": -0.02, "feedback_mode": "tonic", "gain": 3, "failure": "below"}
BODY = completed(
    part("sensor/sector_vision", "<eye>", source=BAIT, range=9),
    part("physiology/regulated", variables=[HUNGER]),
)
FOOD = {"name": BAIT, "count": 9, "effects": {"energy": 0.5}, "capacity": 1, "respawn": "uniform"}
NETWORK = {"node": "falandays", "n_nodes": 30}
SEARCH = {
    "strategy": "sepcma",
    "iterations": 2,
    "search_seed": 1,
    "measure": "raw_score",
    "initialisation": {"centre": "composition", "scale": 0.3},
    "options": {"population": 4, "reducer": "mean"},
}
ROBOT = {"task": "object_world", "body_options": BODY}
ROBOT["task_options"] = {"objects": [FOOD], "outcome": "survival_ticks"}
NEW_SEEDS = {"evaluation": {"root_seed": 1}}
CASES = [
    {"id": "robot", "conditions": ["robot"]},
    {"id": "group", "conditions": ["new_group", "evolved"], "baseline": "new_group"},
    {"id": "wall", "conditions": ["wall"]},
]
STUDY = {
    "id": "agents",
    "evaluation": {"blocks": 3, "horizon": 120, "warmup": 0},
    "conditions": {
        "robot": NETWORK | ROBOT,
        "group": NETWORK | {"task": "forage", "n_agents": 3},
        "new_group": NETWORK | {"task": "forage", "n_agents": 3} | NEW_SEEDS,
        "wall": {"node": "null_random", "task": "wall"},
        "evolved": {"model": {"operation": "search", "id": "selected"}} | NEW_SEEDS,
    },
    "operations": {
        "all": {"benchmark": {"cases": CASES}},
        "search": {"evolve": {"training": ["group", "robot"], "run": SEARCH}},
        "dynamics": {
            "profile": {"target": "group", "analyses": ["swarm_regime"], "keep": ["heading"]}
        },
    },
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    (folder / "config.yaml").write_text(json.dumps(STUDY))
    run_here(folder / "config.yaml")
    return folder / "results/agents"


def test_a_trial_has_one_row_and_each_agent_its_seeds(results):
    tables = read_record(results / "all").tables
    trials, seeds = tables["trials"].set_index("condition"), tables["seeds"]
    assert trials["seed_ledger_agents"].tolist() == [1] * 3 + [3] * 6 + [1] * 3
    assert trials.loc["robot", "topology_seed"].tolist() == [
        derive_seed(0, "topology", block, 1, 1) for block in (1, 2, 3)
    ]
    assert trials.loc["new_group", "topology_seed"].isna().all()
    assert (
        pq.read_schema(results / "all/data/trials.parquet").field("topology_seed").type == "uint64"
    )
    own = seeds.query("condition == 'new_group' and block == 2 and stream == 'topology'")
    assert own["seed"].tolist() == [derive_seed(1, "topology", 2, 1, agent) for agent in (1, 2, 3)]
    robot = trials.loc["robot"]
    assert robot["normalized_score"].tolist() == pytest.approx(robot["raw_score"] / 120)


def test_a_search_on_a_group_and_a_body_keeps_every_digit_of_its_seeds(results):
    trials = read_record(results / "search").tables["candidate_trials"].set_index("condition")
    assert trials.loc["group", "topology_seed"].isna().all()
    expected = [derive_seed(0, "topology", block, 1, 1) for block in (1, 2, 3)]
    assert trials.loc["robot", "topology_seed"].tolist() == expected * 8


def test_the_world_the_analysis_and_the_recording_agree_on_polarisation(results):
    tables = read_record(results / "dynamics").tables
    headings = np.stack(tables["recordings"]["heading"]).reshape(3, 120, 3)
    expected = pytest.approx(abs(np.exp(1j * headings).mean(axis=2)).mean(axis=1), rel=1e-4)
    assert tables["task_metrics"]["polarization"].tolist() == expected
    assert tables["analyses"].query("statistic == 'polarization'")["value"].tolist() == expected


def test_the_manual_has_every_column(results):
    assert [name for each in STUDY["operations"] for name in undocumented(results / each)] == []


def test_the_report_draws_the_body_and_plays_the_stored_trial(results):
    page = Page((results / "all/report/index.html").read_bytes())
    assert f"<eye>: 16 sectors that see {BAIT}" in " ".join(page.figures())
    assert not {"b", "eye"} & page.tags
    drawings = (source.partition(",") for source in page.sources if "svg" in source[:20])
    texts = (base64.b64decode(t).decode() if "64" in h else unquote(t) for h, _, t in drawings)
    [film] = (ElementTree.fromstring(text) for text in texts if "animateTransform" in text)
    *_, agent = film.iterfind("{*}g[1]/{*}svg/{*}g/{*}animateTransform")
    drawn = np.array(re.split("[ ;]", agent.get("values")), float).reshape(-1, 2) * 15 / 400
    ticks = read_record(results / "all").tables["example_trial"].query("condition == 'robot'")
    assert drawn[:, 0] == pytest.approx(np.hstack(ticks["agent_x"])[::2], abs=0.01)
    assert drawn[:, 1] == pytest.approx(15 - np.hstack(ticks["agent_y"])[::2], abs=0.01)

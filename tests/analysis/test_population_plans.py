"""What a profile of a population refuses, and what it records."""

import pytest

from trialflow import (
    DEFAULT_REGISTRY,
    CompositionSpec,
    EvaluationSpec,
    EvaluationTarget,
    InvalidInput,
    ProfilePlan,
    resolve,
)
from trialflow.specs.catalogue.collective_analyses import COLLECTIVE_ANALYSES

NULL, COLOURS = "crossshift_null", "own_colour_decodability"


def condition(task="forage", n_agents=4, node="falandays", **options):
    composition = CompositionSpec("c", node, task, 20, task_options=options, n_agents=n_agents)
    return EvaluationTarget("c", composition, EvaluationSpec())


def plan(target, key, every=1, **options):
    return ProfilePlan("p", target, [key], every, {key: options})


WALL = condition("wall", None)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (plan(WALL, "swarm_regime"), r"analyses\[1\]: swarm_regime applies only to torus"),
        (plan(WALL, "fano_factor", level="agent"), "a task with agents.*remove `level`"),
        (plan(condition(n_agents=1), "swarm_regime"), "2 or more agents; raise `n_agents`"),
        (plan(condition(n_agents=1), NULL), "2 or more agents; raise `n_agents`"),
        (plan(condition(), "contact_graph_clusters"), "no `vision_range`; set `radius`"),
        (plan(condition(), NULL, measure="contact_graph_clusters.mean_size"), "set `radius`"),
        (plan(condition(), "lookout_follower_te"), "no followers.*between 1 and 3"),
        (plan(condition(n_lookouts=4), "lookout_follower_te"), "no followers"),
        (plan(condition(n_lookouts=0), "lookout_follower_te"), "no lookouts"),
        (plan(condition("torus"), NULL, measure="lookout_follower_te.net_te"), "use forage"),
        (plan(condition(), COLOURS), "2 or more colours; set the task's `n_colours`"),
        (plan(condition(n_colours=3), COLOURS), "colour 2 has 1; add agents"),
        (plan(condition(), NULL, measure="forage_alignment"), "measure: .*no shift changes"),
        (plan(condition(), NULL, measure="swarm_regime.speed"), "between conditions"),
        (plan(condition(), NULL, measure="swarm_regime.miling"), "mean 'swarm_regime.milling'"),
        (plan(condition(), NULL, options={"lags": 2}), r"null\.options\.lags: .*mean 'lag'"),
        (plan(condition(), NULL, options={"n_surrogates": 2}), "is always 0"),
        (plan(condition(), NULL, 2), "record_every: should be 1"),
        (plan(condition(), "fano_factor", 2, level="agent"), "record_every: should be 1"),
        (plan(condition(), "branching_ratio_mr_windowed", level="agent", window=110), "6 × kmax"),
        (plan(condition(), "branching_ratio_mr_windowed", drive="x"), "drive: .*each agent"),
        (plan(condition(), "temporal_null", condition="x"), "without temporal_null"),
    ],
)
def test_a_misfit_is_refused_with_its_place_and_remedy(refused, message):
    with pytest.raises(InvalidInput, match=message) as caught:
        resolve(refused)
    assert len(caught.value.faults) == 1


@pytest.mark.parametrize(
    "accepted",
    [
        *(
            plan(condition(n_lookouts=1, n_colours=2, vision_range=3), analysis.key)
            for analysis in COLLECTIVE_ANALYSES
        ),
        plan(
            condition(), NULL, 5, measure="contact_graph_clusters.mean_size", options={"radius": 2}
        ),
        plan(condition(), "susceptibility", 5, level="agent"),
        plan(WALL, "fano_factor", level="node"),
    ],
    ids=lambda accepted: accepted.analyses[0],
)
def test_a_fitting_analysis_is_planned(accepted):
    assert resolve(accepted).section.analyses == accepted.analyses


@pytest.mark.parametrize(
    ("level", "channels"),
    [("pooled", {"rate"}), ("node", {"rate", "spikes"}), ("agent", {"heading", "alive"})],
)
def test_a_level_records_only_what_it_needs(level, channels):
    assert {*DEFAULT_REGISTRY.analysis_spec("branching_ratio").needed({"level": level})} == channels

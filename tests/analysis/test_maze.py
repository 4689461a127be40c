"""Counts, strategy fits and group tests, against known answers."""

import numpy as np
import pytest
from scipy import optimize, stats

from support.targets import target
from trialflow import resolve_composition, simulate
from trialflow.analysis.cohorts import groups
from trialflow.analysis.maze import measures, simulation, strategies
from trialflow.analysis.maze.visits import Visits

PROTOCOL = {"sequence": [1, 2, 1, 3, 4], "total_arms": 4, "max_visits": 200, "control": "default"}


def listed(arms, sessions=None, success=None, total=3):
    arms = np.array(arms)
    success = np.ones(len(arms), bool) if success is None else np.array(success, bool)
    sessions = np.zeros(len(arms), int) if sessions is None else np.array(sessions, int)
    return Visits(
        sessions,
        arms,
        success,
        success,
        arms < 0,
        0 * arms + 0.5,
        np.ones((len(arms), total), bool),
        2,
    )


def test_pairs_and_runs_never_span_sessions():
    visits = listed([2, 1, 3, 3, 2, 3, 3, 1], [0] * 6 + [1] * 2, [1, 1, 0, 0, 1, 1, 1, 1])
    assert measures.transitions(visits).tolist() == [[0, 0, 1], [1, 0, 1], [1, 1, 1]]
    assert measures.repetitions(visits, {1, 3}) == pytest.approx(
        {
            "crossings": 2,
            "reentries": 1,
            "reentry_share": 1 / 6,
            "returns": 1,
            "return_share": 1 / 4,
        }
    )
    assert [int(visits.series[name].sum()) for name in ("inbound", "outbound")] == [4, 2]
    found = measures.run_measures(visits.success, visits.session, 3)
    assert (found["longest_run"], found["criterion_trial"]) == (2, None)
    assert measures.run_measures(visits.success, 0 * visits.session, 3)["criterion_trial"] == 7


def test_entropy_and_the_runs_test():
    assert measures.entropy(np.array([[0, 4, 4], [8, 0, 0], [0, 0, 0]])) == 0.5
    alternating = measures.runs_test(
        np.tile([True, False], 10), np.zeros(20, int), np.full(20, 0.5)
    )
    assert alternating["runs_z"] == pytest.approx((20 - 11) / np.sqrt(10 * 9 / 19))


def test_the_runs_test_passes_over_choices_that_an_error_made_easier():
    outcomes, chance = np.tile([1, 1, 0, 1], 20) > 0, np.tile([0.3, 0.3, 0.3, 0.5], 20)
    session, usual = np.zeros(80, int), chance == 0.3
    assert measures.runs_test(outcomes, session, chance) == measures.runs_test(
        outcomes[usual], session[usual], chance[usual]
    )


def history(node, seed=0, sessions=30, **parameters):
    """Of an agent in the JAX maze, which shares no code with the likelihoods."""
    options = {"protocol": PROTOCOL, "sessions": sessions}
    composition = target(node, "maze", options=options, parameters=parameters).composition
    ticks = simulate(composition, seed=seed, record=["session", "arm", "success"]).recording
    return listed(ticks["arm"].astype(int), ticks["session"], ticks["success"], 4), composition


def fits(visits):
    names = ("random_walker", "arm_bias", "win_stay", "q_learning_1", "q_learning_2")
    found = {name: strategies.fit(name, visits) for name in names}
    return found, strategies.clear_winner(found, visits)


@pytest.mark.parametrize("context", [1, 2])
def test_a_q_learners_parameters_are_recovered(context):
    truth = {"alpha": 0.05, "beta": 2.0, "gamma": 0.5, "bias": [0.6, 0.0, -0.2, -0.4]}
    runs = [fits(history("q_learning", seed, context=context, **truth)[0]) for seed in range(4)]
    assert {best for _, best in runs} == {f"q_learning_{context}"}
    agents = [found[best].agent for found, best in runs]
    means = {key: np.mean([getattr(agent, key) for agent in agents], axis=0) for key in truth}
    assert [means["alpha"], means["beta"]] == pytest.approx([0.05, 2], rel=0.25)
    assert means["gamma"] == pytest.approx(0.5, abs=0.1)
    assert means["bias"] == pytest.approx(truth["bias"], abs=0.12)
    found, best = runs[0]
    assert best == max(found, key=lambda name: found[name].left_out_log_likelihood)
    assert found[best].left_out_log_likelihood < found[best].log_likelihood


def test_win_stay_a_bias_and_a_walker_are_recovered():
    found, best = fits(history("win_stay", p_stay=0.8, p_shift=0.55)[0])
    assert best == "win_stay"
    assert [found[best].agent.p_stay, found[best].agent.p_shift] == pytest.approx(
        [0.8, 0.55], abs=0.035
    )
    found, best = fits(history("q_learning", beta=0.0, bias=[1, 0, 0, -1])[0])
    assert best == "arm_bias"
    assert found[best].agent.bias == pytest.approx([1, 0, 0, -1], abs=0.12)
    found, best = fits(history("random_walker")[0])
    assert best is None
    assert found["random_walker"].log_likelihood == pytest.approx(
        -30 * (np.log(4) + 199 * np.log(3))
    )


def test_no_strategy_is_named_from_two_choices_or_for_want_of_a_rival():
    assert fits(listed([2, 1]))[1] is None
    visits = listed(np.random.default_rng(0).integers(1, 3, 200).cumsum() % 3 + 1)
    assert strategies.clear_winner({"arm_bias": strategies.fit("arm_bias", visits)}, visits) is None


def test_the_gradient_of_the_likelihood_is_exact():
    visits, _ = history("q_learning", sessions=30)
    trail = np.stack([visits.earlier(2), visits.previous, visits.arm], axis=1)[:300]
    data = trail, visits.fed[:300], visits.offered[:300], np.ones(300, bool)

    def likelihood(theta):
        return strategies._q_likelihood(theta, 2, np.zeros((25, 4)), *data)

    theta = np.array([0.1, 2, 0.4, 0.3, -0.2, 0, 0.1])
    assert likelihood(theta)[1] == pytest.approx(
        optimize.approx_fprime(theta, lambda x: likelihood(x)[0]), abs=1e-3
    )


@pytest.mark.parametrize(
    ("node", "parameters", "memory"),
    [
        ("q_learning", {"alpha": 0.1, "beta": 3.0, "gamma": 0.4, "context": 2}, np.zeros((25, 4))),
        ("win_stay", {"p_stay": 0.9, "p_shift": 0.7}, np.zeros(5, int)),
    ],
)
def test_a_fitted_agent_behaves_as_the_registered_one(node, parameters, memory):
    runs = [history(node, seed, 2, **parameters) for seed in range(60)]
    [automaton] = resolve_composition(runs[0][1]).options.automata().values()
    agent, sessions = (
        strategies.Agent(memory, np.zeros(4), **parameters),
        [simulation.SessionToSimulate(automaton, 200, 10**6)] * 2,
    )
    ours = simulation.simulate(agent, sessions, 300, np.random.default_rng(0)).outcome
    theirs = np.array([visits.success for visits, _ in runs])
    for part in (slice(0, 60), slice(200, 400)):
        assert abs(stats.ttest_ind(ours[:, part].mean(1), theirs[:, part].mean(1)).statistic) < 4


def test_groups_are_compared_exactly_when_they_are_small():
    row = groups.compare_means(np.array([5.0, 6, 7, 9]), np.array([1.0, 2, 4]), 0)
    assert row["p_value"] == pytest.approx(1 / 35)
    assert (
        (row["ci_lower"] + row["ci_upper"]) / 2
        == pytest.approx(row["difference"])
        == 27 / 4 - 7 / 3
    )
    assert "p_value" not in groups.compare_means(np.array([1.0]), np.array([2.0, 3]), 0)


def test_animals_that_never_learn_count_as_slower_and_are_not_dropped():
    quick = np.array([10.0, 20, 30, 40]), np.ones(4, bool)
    slow = np.array([50.0, 90, 90, 90]), np.arange(4) == 0
    assert groups.median_time(*quick) == 20
    assert np.isnan(groups.median_time(*slow))
    assert groups.compare_times(quick, slow, 0)["p_value"] == pytest.approx(2 / 70)

"""Claims about one animal: its score, learning, decline, curve, streaks and strategy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from calibration.claims.behaviour.animals import Subject, Walker, learning_rows, performer, rising
from calibration.scenario import Outcome, Scenario
from trialflow.analysis.arrays import Floats
from trialflow.analysis.cohorts.learning import learning_curve
from trialflow.analysis.maze import strategies
from trialflow.analysis.maze.visits import Visits
from trialflow.operations.behaviour.run.periods import RulePeriod, strategy_rows
from trialflow.operations.behaviour.spec.section import STRATEGIES
from trialflow.specs.maze.protocols import Protocol
from trialflow.specs.significance import ALPHA

Simulation = Callable[[np.random.Generator, int], Iterator[Outcome]]

_CYCLE = Protocol(sequence=(3, 1, 4, 2), total_arms=8)
_LEVELS = Protocol("incremental", (3, 1, 4, 2, 5, 6), total_arms=8, promote_run=3)
_W = Protocol("w_alternation")
_SHUTTING = Walker(replace(_CYCLE, open_all_arms=True, shut_wrong_arms=True), 2, 60)
_WALKERS = {
    "on the W track, in 15 sessions of 4 visits": Walker(_W, 15, 4),
    "in 8 arms without doors, of which 4 pay": Walker(_CYCLE, 1, 60, has_doors=False),
    "on two arms, who may repeat": Walker(Protocol("linear"), 1, 40, repeats=True),
    "under levels that rise with success": Walker(_LEVELS, 2, 30),
    "under levels on a timer": Walker(
        replace(_LEVELS, promote_run=None, level_time=("1 min",)), 2, 30, pace_s=9
    ),
    "in win-shift, whose sessions end on an error": Walker(
        Protocol("win_shift", (1, 2, 3, 4)), 8, 9
    ),
}


def _claims(subject: Subject, says: Callable[[Sequence[RulePeriod]], bool]) -> Simulation:
    return lambda rng, studies: (Outcome(says(subject(rng))) for _ in range(studies))


def _is_above_chance(blocks: Sequence[RulePeriod]) -> bool:
    return bool(blocks[0].scores()["p_value"] < ALPHA)


def _has_learnt(blocks: Sequence[RulePeriod]) -> bool:
    """In any series of any block."""
    return any(row.get("learning_trial") for row in learning_rows(blocks))


def _learnt_near_101(blocks: Sequence[RulePeriod]) -> bool:
    return bool(abs(learning_rows(blocks)[0].get("learning_trial", 0) - 101) <= 20)


def _has_declined(blocks: Sequence[RulePeriod]) -> bool:
    return any(row["decline_trial"] for row in learning_rows(blocks))


def _has_streaks(blocks: Sequence[RulePeriod]) -> bool:
    return bool(blocks[0].streaks(12)["runs_p_value"] < ALPHA)


def _best(visits: Visits) -> str | None:
    fits = {str(name): strategies.fit(name, visits) for name in STRATEGIES}
    return next((row["strategy"] for row in strategy_rows(fits, visits) if row["best"]), None)


def _has_a_strategy(blocks: Sequence[RulePeriod]) -> bool:
    return _best(blocks[0].visits) is not None


def _biased(says: Callable[[str | None], bool]) -> Simulation:
    """Of an animal that likes arm 1 four times as much as each of the other three."""

    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for _ in range(studies):
            draws = rng.choice(4, 400, p=np.array([4, 1, 1, 1]) / 7) + 1
            arms = draws[np.r_[True, draws[1:] != draws[:-1]]][:200]
            fed, doors = rng.random(len(arms)) < 1 / 3, np.ones((len(arms), 4), bool)
            chance, session = np.full(len(arms), 1 / 3), np.zeros(len(arms), np.int64)
            yield Outcome(says(_best(Visits(session, arms, fed, fed, arms < 0, chance, doors))))

    return simulate


def _band(rates: Floats, chance: float) -> Simulation:
    def simulate(rng: np.random.Generator, studies: int) -> Iterator[Outcome]:
        for outcomes in rng.random((studies, len(rates))) < rates:
            curve = learning_curve(outcomes, np.full(len(rates), chance), band=0.95)
            yield Outcome(covered=float(np.mean((curve.lower <= rates) & (rates <= curve.upper))))

    return simulate


_SCORE, _LEARNT = "An animal scores above chance", "An animal has a learning trial"
_DECLINE, _RUNS = "An animal got worse after learning", "An animal's successes come in streaks"
_STRATEGY, _BAND = "A strategy model is best", "A learning curve's band, drawn at 95%"
_TIRING = performer(np.repeat([0.9, 0.5], [580, 20]), 0.5)
_STEP = np.repeat([0.25, 0.9], 100)

SCENARIOS = [
    *(
        Scenario(claim, f"a walker {where}", _claims(walker, says), 300, quick)
        for claim, says in ((_SCORE, _is_above_chance), (_LEARNT, _has_learnt))
        for (where, walker), quick in zip(_WALKERS.items(), (40, 40, 40, 0, 0, 0), strict=True)
    ),
    Scenario(
        _SCORE,
        "70% of 60 choices, with chance 50%",
        _claims(performer(np.full(60, 0.7), 0.5), _is_above_chance),
        500,
        50,
        0.85,
    ),
    Scenario(
        _LEARNT,
        "2,000 choices at chance",
        _claims(performer(np.full(2_000, 0.5), 0.5), _has_learnt),
        200,
    ),
    Scenario(
        _LEARNT,
        "at chance in all 3 series of 6 blocks on the W track",
        _claims(performer(np.full(50, 0.5), 0.5, 6, is_w=True), _has_learnt),
        200,
    ),
    Scenario(
        _LEARNT,
        "80% of 60 choices, with chance 50%",
        _claims(performer(np.full(60, 0.8), 0.5), _has_learnt),
        300,
        30,
        0.8,
    ),
    Scenario(
        _LEARNT,
        "90% of 600 choices, but at chance in the last 20",
        _claims(_TIRING, _has_learnt),
        200,
        0,
        0.99,
    ),
    Scenario(
        "The learning trial is within 20 of the truth",
        "a step from 25% to 90% at trial 101",
        _claims(performer(_STEP, 0.25), _learnt_near_101),
        300,
        0,
        0.9,
    ),
    Scenario(
        _DECLINE,
        "a steady 75% over 300 choices on the W track",
        _claims(performer(np.full(300, 0.75), 0.5, is_w=True), _has_declined),
        200,
    ),
    Scenario(
        _DECLINE,
        "a steady 90% over 200 choices",
        _claims(performer(np.full(200, 0.9), 0.5), _has_declined),
        400,
    ),
    Scenario(
        _DECLINE,
        "90% of 600 choices, but at chance in the last 20",
        _claims(_TIRING, _has_declined),
        200,
        0,
        0.8,
    ),
    Scenario(_BAND, "a gradual rise from 25% to 90%", _band(rising(200, 0.25, 60), 0.25), 200, 20),
    Scenario(_BAND, "a step from 25% to 90%", _band(_STEP, 0.25), 200),
    Scenario(
        _BAND, "97% from the first choice, with chance 50%", _band(np.full(180, 0.97), 0.5), 200
    ),
    Scenario(
        _BAND,
        "a rise from 10% to 90% after a reversal, with chance 50%",
        _band(rising(200, 0.1, 60), 0.5),
        200,
    ),
    Scenario(_RUNS, "a walker for whom wrong arms shut", _claims(_SHUTTING, _has_streaks), 400),
    Scenario(
        _RUNS,
        "a steady 80% over 4 sessions of 50 choices",
        _claims(performer(np.full(200, 0.8), 0.5), _has_streaks),
        1_000,
        100,
    ),
    Scenario(
        _RUNS,
        "spells of 10 choices at 90% and at 30%",
        _claims(performer(np.tile(np.repeat([0.9, 0.3], 10), 10), 0.5), _has_streaks),
        500,
        0,
        0.9,
    ),
    Scenario(
        _STRATEGY,
        "a walker on the W track, in 1 session of 12 visits",
        _claims(Walker(_W, 1, 12), _has_a_strategy),
        150,
    ),
    Scenario(
        _STRATEGY,
        "a walker on the W track, in 2 sessions of 50 visits",
        _claims(Walker(_W, 2, 50), _has_a_strategy),
        150,
    ),
    Scenario(
        "The true strategy model is best",
        "a fixed bias to one arm, over 200 choices",
        _biased(lambda best: best == "arm_bias"),
        100,
        0,
        0.8,
    ),
    Scenario(
        "A wrong strategy model is best",
        "a fixed bias to one arm, over 200 choices",
        _biased(lambda best: best not in (None, "arm_bias")),
        100,
    ),
]

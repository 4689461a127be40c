"""Play many sessions with subjects that ignore the task, to measure its chance level."""

import functools
import math
import warnings
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from trialflow.cogtask import threefry
from trialflow.cogtask.random_subject import RandomSubject
from trialflow.cogtask.sessions import TaskSession
from trialflow.specs.cognitive.requests import TaskRequest
from trialflow.specs.cognitive.sessions import FEWEST_SESSIONS, SHARE_FOR_OTHERS, RandomPlay
from trialflow.specs.faults import invalid
from trialflow.worlds.cognitive.building import build_task
from trialflow.worlds.cognitive.session_log import SessionLog

MOST_TRIALS, MOST_STEPS = 2**23, 2**26
"""The most trials, and steps, in the sessions from which chance is measured."""
BATCH_SESSIONS, BATCH_VALUES = 2**8, 2**22
"""The most sessions, and values, that are played at once."""
MOST_CONSTANTS = 16
"""A task with more choices is not searched for the best constant one."""
CLEAR_ERRORS = 4
"""By so many standard errors a constant choice has to beat chance."""


class Played(NamedTuple):
    """One value for each session."""

    mean_reward: Any
    lowest_reward: Any
    highest_reward: Any
    has_label_0: Any
    has_other_label: Any
    broken_rule: Any


def _play(session: TaskSession, trials: int, subject: RandomSubject, number: Array) -> Played:
    root = np.zeros(2, np.uint32)
    session_key, subject_key = (threefry.subkey(root, stream, number) for stream in (0, 1))
    played = session.play(session_key, trials, functools.partial(subject.answer, subject_key))
    rewards, is_0 = played.reward, played.label == 0
    extremes = rewards.min(), rewards.max(), is_0.any(), (~is_0).any()
    return Played(rewards.mean(), *extremes, played.history.broken_rule[-1])


class _Player:
    """Plays whole batches of sessions, with one compiled program for every subject."""

    def __init__(self, session: TaskSession, trials: int) -> None:
        self._session, steps = session, session.task.max_trial_duration()
        values = trials + steps * (session.n_inputs + 1)
        self.sessions = max(FEWEST_SESSIONS, min(MOST_TRIALS, MOST_STEPS // steps) // trials)
        share = max(FEWEST_SESSIONS, self.sessions // SHARE_FOR_OTHERS)
        widest = max(BATCH_SESSIONS, share // BATCH_SESSIONS)
        self._width = max(1, min(widest, share, BATCH_VALUES // values))
        self._share = share
        self._batch = jax.jit(
            jax.vmap(lambda subject, number: _play(session, trials, subject, number), (None, 0))
        )

    def play(self, subject: RandomSubject, *, briefly: bool = False) -> Played:
        starts = range(0, self._share if briefly else self.sessions, self._width)
        numbers = np.arange(self._width, dtype=np.int32)
        batches = [self._batch(subject, start + numbers) for start in starts]
        played = Played(*map(np.concatenate, zip(*batches, strict=True)))
        try:
            self._session.check(played.broken_rule)
        except ValueError as error:
            raise invalid(str(error), "task") from None
        return played


def inspect_random_play(
    request: TaskRequest, response_phase: str | None, trials: int
) -> RandomPlay:
    """What random and constant choices earn in sessions of so many trials."""
    with warnings.catch_warnings(action="ignore", category=UserWarning), jax.enable_x64(False):
        task = build_task(request, seed=0)[0]
        session = TaskSession(task, response_phase)
        player, n_labels = _Player(session, trials), session.n_labels
        explored = player.play(RandomSubject(0, n_labels, waits=True), briefly=True)
        # A task that only pays rewards has the label 0 throughout, and does not thereby ask for it.
        has_labels = bool(explored.has_other_label.any()) or not task.defines("trial_reward")
        # With one other label, the only decision is whether to respond.
        first = 0 if (has_labels and explored.has_label_0.any()) or n_labels <= 2 else 1
        even = player.play(RandomSubject(first, n_labels))
        tried = range(first, n_labels) if n_labels - first <= MOST_CONSTANTS else ()
        constants = {n: player.play(RandomSubject(n, n + 1), briefly=True) for n in tried}
        values = SessionLog(session, trials).width
    chance, error = _mean(even)
    best = _best_constant(constants, chance, error)
    everyone = [explored, even, *constants.values()]
    return RandomPlay(
        has_labels=has_labels,
        first_choice=first,
        sessions=len(even.mean_reward),
        mean_reward=chance,
        standard_error=error,
        best_constant=best,
        constant_reward=None if best is None else _mean(constants[best])[0],
        lowest_reward=_rounded(min(each.lowest_reward.min() for each in everyone), ROUND_FLOOR),
        highest_reward=_rounded(max(each.highest_reward.max() for each in everyone), ROUND_CEILING),
        values_per_trial=values,
    )


def _mean(played: Played) -> tuple[float, float]:
    """The mean reward and its standard error. The trials of a session are not independent."""
    rewards = played.mean_reward.astype(float)
    return float(rewards.mean()), float(rewards.std(ddof=1) / math.sqrt(len(rewards)))


def _best_constant(constants: dict[int, Played], chance: float, error: float) -> int | None:
    means = {choice: _mean(played) for choice, played in constants.items()}
    best = max(means, key=means.__getitem__, default=None)
    if best is None:
        return None
    mean, own_error = means[best]
    is_clear = mean - chance > CLEAR_ERRORS * math.hypot(error, own_error)
    return best if is_clear and not math.isclose(mean, chance, rel_tol=1e-5) else None


def _rounded(reward: float, direction: str) -> float:
    """To two digits, so that a processor's last bits never show in a digest."""
    return float(Context(prec=2, rounding=direction).create_decimal(f"{reward:.6g}"))

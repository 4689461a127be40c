"""Training in the sessions of an interactive task, from reward or from labels."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.cogtask import threefry
from trialflow.cogtask.random import as_key
from trialflow.cogtask.random_subject import RandomSubject
from trialflow.cogtask.sessions import SessionTrial, TaskSession
from trialflow.nodes.recurrent import RecurrentNetwork, Weights
from trialflow.training.loop import Descent, Numbers, State
from trialflow.training.session_loss import FromReward, SessionLoss
from trialflow.training.session_play import Player

SAMPLE_SESSIONS, SAMPLE_TRIALS, SAMPLE_VALUES = 16, 200, 8_000_000
"""The sessions of random answers that show the inputs and rewards; their most trials and values."""
REMEMBERED_TRIALS = 10
"""In a task with a state, a GRU starts with time scales of up to so many trials."""


class SessionTrainer(Descent):
    """Its `advance` sums the loss, and the mean reward."""

    n_sums = 2

    def __init__(
        self,
        network: RecurrentNetwork,
        session: TaskSession,
        seed: int,
        *,
        batch_size: int,
        session_trials: int,
        trials_per_step: int,
        from_reward: FromReward | None,
    ) -> None:
        """`seed` decides the training sessions. Without `from_reward` it learns from the labels."""
        self._root, self._batch_size = as_key(seed), batch_size
        self.has_critic = from_reward is not None
        self.player = Player(network, session, draws_choices=self.has_critic)
        self._sample = sample = _random_sessions(session, session_trials)
        mask = np.arange(sample.labels.shape[-1]) < sample.steps[..., None]
        super().__init__(network, [sample.inputs[mask]], [seed])
        scale = float(sample.reward.std(dtype=float)) if np.ptp(sample.reward) else 1.0
        self._loss = SessionLoss(self.player, session_trials, trials_per_step, from_reward, scale)

    def start(self, seed: int) -> State:
        """The state before the first step, with weights drawn from the seed."""
        session, sample = self.player.session, self._sample
        longest = sample.labels.shape[-1] * (REMEMBERED_TRIALS if sample.history.state else 1)
        parameters = self._first_weights(seed, session.n_labels, longest)
        if session.is_any_time:
            # It starts by waiting for about half of the phase, or it would never see the end.
            steps = np.diff(sample.response).max()
            waiting = math.log(max(1, (session.n_labels - 1) * steps / 2))
            parameters["output_bias"] = parameters["output_bias"].at[0].set(waiting)
        begin = jax.jit(self._loss.start, static_argnums=1)
        ongoing = begin(self._root, self._batch_size, sample.reward.mean())
        return self._first_state(parameters)._replace(carried=ongoing)

    def _gradient(self, state: State, numbers: Numbers) -> tuple[Weights, Array, Any]:
        [root], key = numbers.trial_keys, numbers.key_at(state.step)

        def loss(parameters: Weights) -> tuple[Array, tuple[Array, Any]]:
            found, ongoing = self._loss(self._weights(parameters), state.carried, root, key)
            sums = jnp.stack([found.loss, found.reward])
            return numbers.penalised(found.loss, found.power, parameters), (sums, ongoing)

        gradient, (sums, ongoing) = jax.grad(loss, has_aux=True)(state.parameters)
        return gradient, sums, ongoing


def _random_sessions(session: TaskSession, session_trials: int) -> SessionTrial:
    """The same for every seed. Arrays begin with [session, trial]."""
    values = SAMPLE_SESSIONS * session.task.max_trial_duration() * session.n_inputs
    trials = max(1, min(session_trials, SAMPLE_TRIALS, SAMPLE_VALUES // values))

    def play(number: Array) -> SessionTrial:
        key, answers = (threefry.subkey(as_key(0), stream, number) for stream in (2, 3))
        subject = RandomSubject(0, session.n_labels, waits=True)
        return session.play(key, trials, functools.partial(subject.answer, answers))

    played: SessionTrial = jax.device_get(jax.jit(jax.vmap(play))(np.arange(SAMPLE_SESSIONS)))
    session.check(played.history.broken_rule)
    return played

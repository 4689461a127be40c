"""Try an interactive task with a subject that answers at random."""

import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from trialflow.cogtask import Task
from trialflow.cogtask.answers import Answer
from trialflow.cogtask.batching import CONSTANCY_TRIES
from trialflow.cogtask.random import as_key
from trialflow.cogtask.random_subject import RandomSubject
from trialflow.cogtask.sessions import History, SessionTrial, TaskSession
from trialflow.cogtask.timeline import phase_codes
from trialflow.specs.cognitive.requests import SessionFacts
from trialflow.specs.cognitive.written import CHOICE_COLUMNS


def try_session(task: Task, trials: int) -> tuple[SessionFacts, list[Any], list[str]]:
    """What a session shows; its inputs, labels, mask and phase codes; and the phases' names."""
    session = TaskSession(task)
    if _has_users_hooks(task):
        session.require_own_randomness(CONSTANCY_TRIES)
    played = jax.device_get(jax.jit(lambda: _random_session(session, trials))())
    _raise_if_broken(session, played)
    for name in (name for name in played.variables if name in CHOICE_COLUMNS):
        raise ValueError(f"its variable {name!r} is a column of `data/choices`; use another name")
    steps = played.labels.shape[1]
    codes, onsets, names = phase_codes(played.leaves, trials, steps)
    for trial, step, _ in np.argwhere(~np.isfinite(played.inputs))[:1]:
        phase = names[codes[trial, step]]
        raise ValueError(f"trial {trial}, phase {phase!r}: an input is not a finite number")
    mask = np.arange(steps) < played.steps[:, None]
    return _facts(task, session), [played.inputs, played.labels, mask, codes, onsets], names


def _has_users_hooks(task: Task) -> bool:
    hooks = task.state_init, task.trial_init, task.trial_reward, task.state_next
    modules = (getattr(getattr(hook, "func", hook), "__module__", None) for hook in hooks)
    return not all(str(module).startswith("trialflow.") for module in modules)


def _facts(task: Task, session: TaskSession) -> SessionFacts:
    responding, follows = task.responding_phase, session.dependence
    if not follows.reward:
        warnings.warn(
            f"The reward of {task.name} does not depend on the subject's answers, so every "
            "subject earns the same.",
            stacklevel=1,
        )
    return SessionFacts(
        respond=responding.respond if responding else None,
        responding_phase=responding.name if responding else None,
        history_features=session.history_features,
        state=session.state_names,
        has_own_reward=task.defines("trial_reward"),
        state_follows_choices=bool(follows.states),
        trials_follow_choices=bool(follows.states or follows.parts),
        need_of_subject=follows.need_of_subject,
    )


def _random_session(session: TaskSession, trials: int) -> SessionTrial:
    """Its first trials go through every label, so that none is left untried by chance."""

    def subject(trial: SessionTrial, history: History) -> Answer:
        index = history.trial_index
        answer = RandomSubject(0, session.n_labels, waits=True).answer(as_key(1), trial, history)
        return answer._replace(choice=jnp.where(index < session.n_labels, index, answer.choice))

    return session.play(as_key(0), trials, subject)


def _raise_if_broken(session: TaskSession, played: SessionTrial) -> None:
    """Draw the first faulty trial again without compiling it, so that the error has its values."""
    for index in np.flatnonzero(played.history.broken_rule)[:1].tolist():
        history = jax.tree.map(lambda x, before=index - 1: x[before], played.history)
        start, stop = played.response[index]
        answer = Answer(played.choice[index], stop - start)
        try:
            session.trial(0, history if index else session.start(0), answer)
        except ValueError as error:
            choice = answer.choice or "0 (no answer)"
            problem = ValueError(f"trial {index}, with choice {choice}: {error}")
            raise problem.with_traceback(error.__traceback__) from None
    session.check(played.history.broken_rule)

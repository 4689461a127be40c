"""A subject's fitted model does a task: the tables `fitted_curves` and `fitted_stay`."""

import functools
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from trialflow.analysis.arrays import Floats, Ints
from trialflow.analysis.choices.model import CannotFit, ChoiceModel
from trialflow.analysis.choices.trials import ChoiceTrials
from trialflow.cogtask.sessions import TaskSession
from trialflow.operations.choices.run.curves import curves, stay
from trialflow.operations.choices.run.subjects import Subject
from trialflow.operations.choices.run.task_rows import (
    Played,
    numbers,
    trial_rows,
    variable,
)
from trialflow.operations.choices.spec.subjects import OWN_COLUMNS
from trialflow.operations.choices.spec.tasks.columns import clauses_within
from trialflow.operations.choices.spec.tasks.fitted import LONGEST_SESSION, TRIALS, FittedTask
from trialflow.operations.cognitive.precision import as_written
from trialflow.operations.cognitive.side_by_side import SideBySide
from trialflow.specs.faults import InvalidInput
from trialflow.specs.seeds import derive_seed
from trialflow.worlds.cognitive.world import built_task


def mirrored_sessions(trials: ChoiceTrials) -> list[Ints]:
    """For each session of a fitted model, the positions of the trials that it stands for.

    They are the subject's own sessions: repeated if they are few, and else taken at even intervals.
    """
    counted = np.flatnonzero(trials.counted)
    sessions = np.split(counted, np.flatnonzero(np.diff(trials.session[counted])) + 1)
    parts = [
        part
        for own in sessions
        for part in np.array_split(own, math.ceil(len(own) / LONGEST_SESSION))
    ]
    if len(counted) <= TRIALS:
        return parts * round(TRIALS / len(counted))
    kept = math.ceil(len(parts) * TRIALS / len(counted))
    return [parts[int((n + 0.5) * len(parts) / kept)] for n in range(kept)]


class _AgentSessions:
    """The sessions of one fitted model, whose arrays are filled a trial at a time."""

    def __init__(self, subject: Subject, task: FittedTask, lengths: Ints) -> None:
        self._task, self._outcome, own = task, subject.design.outcome, subject.trials
        self._lengths, self._starts, count = lengths, np.cumsum(lengths) - lengths, lengths.sum()
        self.played: dict[str, np.ndarray] = {}
        self.trials = ChoiceTrials(
            options=own.options,
            choice=np.zeros(count, np.int64),
            session=np.repeat(np.arange(1, len(lengths) + 1), lengths),
            counted=np.ones(count, bool),
            stimuli={name: np.zeros(count) for name in own.stimuli},
            reward=None if own.reward is None else np.zeros(count),
            correct=None if own.correct is None else np.zeros(count),
            rt=None if own.rt is None else np.full(count, np.nan),
            outcome=None if own.outcome is None else np.full(count, -1),
            variables={
                name: np.full(count, "", object) if name in task.columns.texts else np.zeros(count)
                for name in task.columns.variables
                if name in own.variables
            },
        )
        self._payments = _usual_rewards(own) if task.pays_all_or_nothing else None

    def running(self, index: int) -> tuple[Ints, Ints]:
        """The sessions that have a trial with this index, and the positions of those trials."""
        sessions = np.flatnonzero(index < self._lengths)
        return sessions, self._starts[sessions] + index

    def show(self, index: int, trial: Played) -> None:
        """Fill in a trial's stimuli and variables."""
        sessions, at = self.running(index)
        for name, values in self.trials.variables.items():
            values[at] = variable(trial, name, self._task.columns)[sessions]
        for name, values in self.trials.stimuli.items():
            values[at] = np.nan_to_num(self.trials.variables[name][at])

    def answer(self, index: int, trial: Played) -> None:
        """Fill in all of a trial that has been answered."""
        self.show(index, trial)
        (sessions, at), trials, columns = self.running(index), self.trials, self._task.columns
        for name, values in trial.items():
            if name not in self.played:
                self.played[name] = np.empty(len(trials), values.dtype)
            self.played[name][at] = index + 1 if name == "trial" else values[sessions]
        trials.choice[at] = self.played["choice"][at] - columns.first_label
        paid = as_written(self.played["reward"][at])
        if trials.reward is not None:
            usual = self._payments
            trials.reward[at] = paid if usual is None else usual[(paid > 0).astype(int)]
        if trials.correct is not None:
            trials.correct[at] = self.played["correct"][at] if columns.has_labels else paid > 0
        if trials.outcome is not None and self._outcome:
            reached = numbers(trial, self._outcome, columns)[sessions]
            for value, option in self._task.usual_options:
                trials.outcome[at[reached == value]] = option


def _usual_rewards(trials: ChoiceTrials) -> Floats:
    """What a task's rewards of 0 and 1 stand for: the subject's own, in the unit of its file."""
    paid = np.zeros(0) if trials.reward is None else trials.reward
    without, with_reward = paid[paid <= 0], paid[paid > 0]
    return np.array(
        [without.mean() if len(without) else 0, with_reward.mean() if len(with_reward) else 1]
    )


class Agents:
    """Lets fitted models do one task."""

    def __init__(self, task: FittedTask) -> None:
        self._task = task

    @functools.cached_property
    def _player(self) -> SideBySide:
        options = self._task.task
        return SideBySide(TaskSession(built_task(options), options.response_phase))

    def tables(self, subject: Subject, fitted: ChoiceModel) -> dict[str, pd.DataFrame]:
        """The model's rows of each table. It raises `CannotFit` if it cannot do the task."""
        agent = self.play(subject, fitted)
        return {"fitted_curves": curves(agent, like=subject), "fitted_stay": stay(agent)}

    def play(self, subject: Subject, fitted: ChoiceModel) -> Subject:
        """The model's sessions as a subject. All of a subject's models meet the same draws."""
        rng = np.random.default_rng(derive_seed(subject.design.seed, f"task {subject.name}"))
        mirrored = mirrored_sessions(subject.trials)
        agent = fitted.as_agent(np.concatenate(mirrored))
        sessions = _AgentSessions(subject, self._task, np.array([*map(len, mirrored)]))

        def choose(index: int, shown: Played) -> Ints:
            sessions.show(index, shown)
            running, at = sessions.running(index)
            chosen = np.zeros(len(mirrored), np.int64)
            chosen[running] = _drawn(_probabilities(agent, sessions.trials)[at], rng)
            return chosen + self._task.columns.first_label

        trials = self._player.play(len(mirrored), max(map(len, mirrored)), choose, rng)
        try:
            for index, trial in enumerate(trials):
                sessions.answer(index, trial)
        except InvalidInput as error:
            raise CannotFit(error.faults[0].message) from None
        return self._as_subject(subject, sessions, agent.reaction_times(sessions.trials, rng))

    def _as_subject(
        self, subject: Subject, sessions: _AgentSessions, seconds: Floats | None
    ) -> Subject:
        trials, columns = sessions.trials, self._task.columns
        if seconds is None:
            seconds = np.full(len(trials), np.nan)
            where = clauses_within(columns.where, {*OWN_COLUMNS, *columns.variables} - {"rt"})
            columns = columns._replace(where=where)
        played = sessions.played | {"session": trials.session, "rt": 1_000 * seconds}
        rows = trial_rows(played, columns, subject.design)
        # Its accuracy and stays are then measured by what the subject's are.
        unknown = np.full(len(trials), np.nan)
        rows["reward"] = unknown if trials.reward is None else trials.reward
        rows["correct"] = unknown if trials.correct is None else trials.correct
        return replace(subject, rows=rows)


def _probabilities(agent: ChoiceModel, trials: ChoiceTrials) -> Floats:
    try:
        return agent.probabilities(replace(trials))  # a model may remember trials that it has seen
    except KeyError as name:
        raise CannotFit(f"it reads {name}, which the task lacks") from None


def _drawn(probabilities: Floats, rng: np.random.Generator) -> Ints:
    if not np.isfinite(probabilities).all():
        raise CannotFit("it has no probabilities for some of the task's trials")
    below = probabilities.cumsum(axis=1)[:, :-1]
    return np.asarray((below <= rng.random((len(below), 1))).sum(axis=1), np.int64)

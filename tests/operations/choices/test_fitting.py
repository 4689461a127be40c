"""What a job makes of one model of one subject, where a part of the fit is in doubt."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from calibration.subjects.learners import Learner
from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.model import CannotFit
from trialflow.analysis.choices.values import ValueLikelihood
from trialflow.operations.choices.run import fitting
from trialflow.operations.choices.run.subjects import Design, Subject
from trialflow.operations.choices.spec.models import Model

HISTORY, WIN_STAY = (Model(key, key, {}) for key in ("history", "win_stay"))
SESSION = np.arange(500) // 100
CHOICE = np.random.default_rng(0).integers(2, size=500)


def subject(port):
    columns = dict.fromkeys(("reward", "correct", "rt"), math.nan) | {"port": port}
    columns |= {"session": SESSION, "trial": 1, "status": "analysed"}
    rows = pd.DataFrame(columns | {"choice": np.array(["l", "r"])[CHOICE]})
    return Subject("animal", "a", rows, Design(["l", "r"], [], [], "port", 0))


def test_held_out_choices_do_not_say_which_option_leads_to_an_outcome(monkeypatch):
    """The last session has two ports of its own, so only its choices could show whose they are."""
    seen, fit = [], fitting.fit

    def noting(model, trials, seed):
        seen.append(trials.outcome)
        return fit(model, trials, seed)

    monkeypatch.setattr(fitting, "fit", noting)
    assert "folds" in dict(fitting.model_rows(subject(CHOICE + 2 * (SESSION == 4)), HISTORY))
    *others, without_last = seen
    np.testing.assert_array_equal(others, [CHOICE] * 5)
    np.testing.assert_array_equal(without_last, np.where(SESSION == 4, -1, CHOICE))


def test_a_model_whose_bands_cannot_be_found_is_skipped(monkeypatch):
    def fail(self, trials):
        raise CannotFit("its fit did not converge")

    monkeypatch.setattr(History, "tables", fail)
    [(name, rows)] = fitting.model_rows(subject(CHOICE), HISTORY)
    assert (name, [*rows["reason"]]) == ("skipped", ["its fit did not converge"])


def test_sessions_that_were_broken_off_do_not_widen_the_intervals_of_a_long_one():
    trials = subject(CHOICE).trials
    one, five = (
        fitting.fit(Model("history", "history", {"lags": 0}), replace(trials, session=own), 0)
        for own in (0 * SESSION, np.arange(500).clip(0, 12) // 3)
    )
    assert five.margins == pytest.approx(one.margins)


def test_a_search_that_stalls_once_goes_on_to_the_top(monkeypatch):
    trials, _ = Learner().trials(np.random.default_rng(0), 2, 100)
    top, minimize, searches = fitting.fit(WIN_STAY, trials, 0), optimize.minimize, []

    def stalling(*given, options, **keys):
        searches.append(options if searches else options | {"ftol": 1})
        return minimize(*given, options=searches[-1], **keys)

    monkeypatch.setattr(optimize, "minimize", stalling)
    found = fitting.fit(WIN_STAY, trials, 0)
    assert found.log_likelihood(trials) == pytest.approx(top.log_likelihood(trials), abs=0.01)


def test_a_learner_whose_search_stalls_on_a_slope_is_not_reported(monkeypatch):
    true = ValueLikelihood.with_gradient
    monkeypatch.setattr(ValueLikelihood, "with_gradient", lambda *given: (0.0, true(*given)[1]))
    trials, _ = Learner().trials(np.random.default_rng(0), 2, 100)
    with pytest.raises(CannotFit, match="did not converge"):
        fitting.fit(WIN_STAY, trials, 0)

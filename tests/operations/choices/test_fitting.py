"""What a job makes of one model of one subject, where a part of the fit is in doubt."""

import math

import numpy as np
import pandas as pd

from trialflow.analysis.choices.history import History
from trialflow.analysis.choices.model import CannotFit
from trialflow.operations.choices.run import fitting
from trialflow.operations.choices.run.subjects import Design, Subject
from trialflow.operations.choices.spec.models import Model

HISTORY = Model("history", "history", {})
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

"""A plugin's model is scored like any other, or stops the run with the reason."""

import numpy as np
import pandas as pd
import pytest

from support.trial_files import choices_plan
from trialflow.analysis.choices.contract import example_trials
from trialflow.analysis.choices.model import of_two
from trialflow.extend import (
    CannotFit,
    ChoiceModel,
    ChoiceModelSpec,
    Parameter,
    check_contract,
)
from trialflow.operations.choices.run.fitting import model_rows
from trialflow.operations.choices.run.subjects import Design, Subject
from trialflow.operations.choices.spec.models import Model
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.faults import InvalidInput


class Coin(ChoiceModel):
    n_parameters = 1

    def __init__(self, share):
        self.share = share

    @classmethod
    def fit(cls, trials, options, rng):
        return cls(trials.choice[trials.counted].mean())

    def parameters(self):
        return [Parameter("share", self.share)]

    def probabilities(self, trials):
        return of_two(np.full(len(trials), self.share))

    def tables(self, trials):
        return {"weights": {"position": [0, 250], "parameter": "share", "value": self.share}}


ENTRY = ChoiceModelSpec(key="coin", summary="A bent coin", implementation=f"{__name__}:Coin")


@pytest.fixture
def rows(monkeypatch):
    """Gives the coin's tables, with some of its methods replaced."""
    monkeypatch.setitem(DEFAULT_REGISTRY._choice_models, "coin", ENTRY)
    monkeypatch.setattr(ChoiceModelSpec, "load", lambda entry: Coin)
    trials = example_trials()
    table = pd.DataFrame({name: getattr(trials, name) for name in ("session", "reward", "rt")})
    table = table.assign(trial=table.index % 200 + 1, status="analysed", correct=np.nan)
    table["choice"] = np.array(trials.options)[trials.choice]
    subject = Subject("animal", "rat", table, Design(trials.options, (), (), None, 0))

    def with_methods(**methods):
        for name, method in methods.items():
            monkeypatch.setattr(Coin, name, classmethod(method) if name == "fit" else method)
        return dict(model_rows(subject, Model("coin", "coin", {})))

    return with_methods


def test_a_sound_model_gets_its_rows(rows):
    tables = rows()
    assert tables["models"]["held_out_bits"].item() == pytest.approx(0, abs=1e-12)
    assert tables["weights"][["session", "trial"]].to_numpy().tolist() == [[1, 1], [2, 51]]
    check_contract(ENTRY)


def test_a_model_cannot_change_the_trials_of_others(rows):
    def careless(cls, trials, options, rng):
        trials.counted[:] = False
        return cls(0.5)

    assert rows(fit=careless)["models"]["n"].item() == 1000


def test_a_model_may_decline(rows):
    def declining(*_):
        raise CannotFit("it is a rat")

    assert rows(fit=declining)["skipped"]["reason"].item() == "it is a rat"


def giving(last):
    return lambda self, trials: of_two(last(trials))


def table(name, **columns):
    return lambda self, trials: {name: columns}


@pytest.mark.parametrize(
    ("method", "replacement", "words"),
    [
        ("probabilities", lambda _, t: np.full(len(t), 0.5), r"shape is \(1000,\), not"),
        ("probabilities", lambda _, t: np.full((len(t), 2), 0.6), "sum to 1.2"),
        ("probabilities", giving(lambda t: t.rt * np.nan), "not finite"),
        ("probabilities", giving(lambda t: t.rt * 0 + 1.5), "negative"),
        ("probabilities", giving(lambda t: t.rt * 0), "a probability above 0"),
        ("probabilities", giving(lambda t: 0.49 + t.choice / 50), "its own choice"),
        ("probabilities", giving(lambda t: 0.4 + t.reward / 5), "its own choice, reward"),
        ("probabilities", giving(lambda t: t.rt * 0 + t.choice.mean()), "later trials"),
        ("probabilities", lambda _, t: t.variables["cue"], r"py, line \d+: KeyError: 'cue'"),
        ("fit", lambda cls, t, *_: cls(t.choice.mean()), "those that are `counted`"),
        ("fit", lambda cls, *_: cls(np.random.default_rng().uniform()), "draw only from `rng`"),
        ("fit", lambda *_: None, "should return the fit"),
        ("fit", lambda *_: 1 / 0, "coin failed in `fit`: .*ZeroDivisionError"),
        ("n_parameters", lambda _: 1, "should be a property"),
        ("parameters", lambda _: {"share": 0.5}, "each should be a `Parameter`"),
    ],
)
def test_a_fault_stops_a_run_and_is_found_by_the_contract(rows, method, replacement, words):
    with pytest.raises(InvalidInput, match=words):
        rows(**{method: replacement})
    with pytest.raises(InvalidInput, match=words):
        check_contract(ENTRY)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (table("models", held_out_bits=[1]), "unknown table 'models'"),
        (table("dynamics", logits=[1]), "no column 'logits'"),
        (table("weights", value=[1]), "needs the column `position`"),
        (table("weights", position=[1000]), "from 0 to 999"),
        (table("dynamics", logit=[1], reward=[1, 0]), "do not make its rows"),
    ],
)
def test_a_model_has_only_the_tables_of_models(rows, tables, words):
    with pytest.raises(InvalidInput, match=words):
        rows(tables=tables)


PORTS = {"v.csv": "choice,port,side,reward\na,x,x,1\nb,y,y,0\n"}


@pytest.mark.parametrize(
    ("models", "fitted"),
    [
        ([{"q_learning": {"outcome": "port"}}], ["q_learning", "model_based"]),
        (["model_based", {"win_stay": {"outcome": "port"}}], ["model_based", "win_stay"]),
        ([{"tiny_rnn": {"outcome": "port", "units": [1, 2]}}], ["tiny_rnn_1", "tiny_rnn_2"]),
    ],
)
def test_the_outcome_may_be_given_as_a_models_option(tmp_path, models, fitted):
    plan = choices_plan(tmp_path, PORTS, models=models)
    assert (plan.section.outcome, [model.name for model in plan.models]) == ("port", fitted)


@pytest.mark.parametrize(
    ("named", "key", "words"),
    [("side", "port", "differs from 'port'"), (["port"], None, "one column"), ("prt", None, "prt")],
)
def test_an_outcome_that_cannot_be_the_key_is_refused(tmp_path, named, key, words):
    with pytest.raises(InvalidInput, match=words):
        choices_plan(tmp_path, PORTS, models=[{"model_based": {"outcome": named}}], outcome=key)

"""Expressions on columns with missing values, and the statuses that follow from them."""

import math

import pytest

from trialflow import InvalidInput
from trialflow.operations.choices.spec.arithmetic import evaluate, numbered_choices
from trialflow.operations.choices.spec.statuses import statuses
from trialflow.specs.cognitive.expressions import parse_expression

NAN = math.nan
COLUMNS = {
    "x": [-2.0, 0.0, 3.0, NAN],
    "kind": ["Biased", "training", "", "biased"],
    "animal": ["2", "10", "2", "10"],
    "choice": numbered_choices(["left", "right", "", "right"], ["left", "right"]),
}

VALUES = {
    "2 * x - 1": [-5, -1, 5, None],
    "x ** 0": [1, 1, 1, None],
    "6 / x": [-3, None, 2, None],
    "x // 2 + x % 2": [-1, 0, 2, None],
    "x ** 0.5 > 1": [None, 0, 1, None],
    "9 ** 9 ** 9 ** 9": [None] * 4,
    "sign(x) * max(abs(x), 2.5)": [-2.5, 0, 3, None],
    "min(1, x)": [-2, 0, 1, None],
    "-1 < x <= 3": [0, 1, 1, None],
    "not x": [0, 1, 0, None],
    "x and false": [0, 0, 0, 0],
    "x and true": [1, 0, 1, None],
    "x or true": [1, 1, 1, 1],
    "x or false": [1, 0, 1, None],
    "7 if missing(x) else x": [-2, 0, 3, 7],
    "missing(kind) + missing(choice)": [0, 0, 2, 0],
    "kind == 'biased'": [1, 0, None, 1],
    "kind != 'biased'": [0, 1, None, 0],
    "'up' if x > 0 else 'down'": ["down", "down", "up", None],
    "animal > 3": [0, 1, 0, 1],
    "animal > '3'": [0, 1, 0, 1],
    "2 * choice - 3": [-1, 1, None, 1],
    "choice == 'right'": [0, 1, None, 1],
}


@pytest.mark.parametrize(("text", "expected"), VALUES.items(), ids=VALUES)
def test_values(text, expected):
    found = evaluate(text, COLUMNS, 4)
    assert [None if each == "" or each != each else each for each in found] == expected


FAULTS = {
    "kind + 1": "kind is 'Biased', and not a number",
    "x == 'left'": "x holds numbers, so it is never 'left'",
    "choice == left": "unknown column 'left'.*in quotes",
    "choice == -1": "counts left as 1, right as 2, but is compared with -1",
    "(x > 0) == choice": "which can be 0",
    "kind == ''": "missing",
    "mean(x)": "unknown function",
    "x[0]": "not plain arithmetic",
    "x.real": "not plain arithmetic",
    "open('file')": "unknown function",
    "x = 1": "not an expression",
}


@pytest.mark.parametrize(("text", "message"), FAULTS.items(), ids=FAULTS)
def test_faults(text, message):
    with pytest.raises(InvalidInput, match=message):
        evaluate(text, COLUMNS, 4)


@pytest.mark.parametrize("text", ["x == 'left'", "missing(x)"])
def test_tasks_have_no_texts_and_no_missing_values(text):
    with pytest.raises(InvalidInput):
        parse_expression(text)


def test_options_that_are_numbers_count_as_themselves():
    assert numbered_choices(["1", "-1"], ["-1", "1"]).numbers == [1, -1]


def test_statuses():
    rows = [
        ("a", 1.0, 0.5, "analysed"),
        ("a", 1.0, 0.05, "where"),
        ("a", 1.0, NAN, "where"),
        ("", 1.0, NAN, "no_answer"),
        ("", 1.0, 0.05, "where"),
        ("", NAN, 0.5, "no_answer"),
        ("b", NAN, 0.5, "no_stimulus"),
    ]
    *columns, expected = map(list, zip(*rows, strict=True))
    columns = dict(zip(("choice", "x", "rt"), columns, strict=True))
    assert statuses(columns, ["a", "b"], ["x"], "rt > 0.1") == expected

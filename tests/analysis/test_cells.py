import itertools
import math

import numpy as np
import pytest

from trialflow.analysis.cells import MAX_UNITS, CellScores
from trialflow.analysis.statistics import sign_flip_p

NAN = math.nan


def cells(scores):
    added = CellScores()
    for number, blocks in enumerate(scores):
        added.add(f"cell {number}", blocks)
    return added


def noise(*shape):
    return np.random.default_rng(5).normal(size=shape)


def test_two_cells_get_the_p_value_of_a_benchmark():
    scores = noise(2, 11) + np.array([[0], [0.6]])
    assert cells(scores).omnibus(0) == (2, 11, sign_flip_p(scores[0] - scores[1], 0))


def test_the_p_value_is_that_of_trying_every_pattern_of_signs():
    scores = noise(5, 7) + np.arange(5)[:, None] / 4
    deviations = scores - scores.mean(axis=0)
    null = [((deviations @ signs) ** 2).sum() for signs in itertools.product([1, -1], repeat=7)]
    assert cells(scores).omnibus(0).p_value == np.mean(np.array(null) >= null[0] - 1e-9)


def test_neither_what_a_block_gives_to_all_cells_nor_the_unit_matters():
    scores = noise(4, 30)
    moved = 1e200 * (scores + 100 * np.arange(30))
    assert cells(moved).omnibus(3) == cells(scores).omnibus(3)


def test_identical_cells_do_not_differ_by_rounding():
    same = cells(np.tile(np.full(16, 0.1), (3, 1)))
    assert (same.omnibus(0).p_value, same.highest()) == (1, "cell 0")


def test_many_blocks_are_grouped_and_the_least_p_value_is_one_in_ten_thousand():
    many = cells(noise(3, 20_001) + np.array([[0], [0.1], [0]]))
    assert many.omnibus(0) == (3, MAX_UNITS, pytest.approx(1e-4))
    assert many.highest() == "cell 1"


def test_a_cell_that_mostly_diverged_is_neither_tested_nor_chosen():
    some = cells([[1, 2, 3, 4], [9, NAN, NAN, NAN], [3, NAN, 4, NAN], [NAN] * 4])
    assert (some.highest(), some.omnibus(0)) == ("cell 2", (2, 2, 0.5))


@pytest.mark.parametrize(
    ("scores", "highest"), [([[1], [2]], "cell 1"), ([[1, 2]], "cell 0"), ([[NAN], [NAN]], None)]
)
def test_one_block_one_cell_and_no_score_have_no_p_value(scores, highest):
    assert cells(scores).highest() == highest
    assert math.isnan(cells(scores).omnibus(0).p_value)

import numpy as np
import pytest

from trialflow import EvaluationSpec, InvalidInput, derive_seed
from trialflow.specs.seeds import trial_seed


@pytest.mark.parametrize(
    ("arguments", "seed"),
    [
        ((42, "environment", 1, 1), 0x330373F0E97C4790),
        ((4101, "world", 1, 1), 17547065568794143687),
        ((4101, "topology", 1, 1, 1), 5458818864254378328),
        ((4101, "topology", 0, 0, 1), 11172325484500212610),
        ((np.uint64(4101), "world", np.int32(1), np.int64(1)), 17547065568794143687),
    ],
)
def test_known_seeds(arguments, seed):
    assert derive_seed(*arguments) == seed


@pytest.mark.parametrize(("scope", "wirings"), [("trial", 6), ("block", 3), ("evaluation", 1)])
def test_scope_shares_wiring_but_never_worlds(scope, wirings):
    evaluation = EvaluationSpec(3, 2, construction_scope=scope)
    places = [evaluation.coordinates(index) for index in range(6)]
    for stream, distinct in (("topology", wirings), ("world", 6), ("mechanism", 6)):
        assert len({trial_seed(evaluation, stream, *at) for at in places}) == distinct


def test_topology_seed_fixes_only_the_wiring():
    evaluation = EvaluationSpec(root_seed=9, topology_seed=4101)
    assert trial_seed(evaluation, "topology", 1, 1) == 5458818864254378328
    assert trial_seed(evaluation, "world", 1, 1) == derive_seed(9, "world", 1, 1)


@pytest.mark.parametrize(
    "arguments", [(EvaluationSpec(), "wrold", 1), (1, "world", -1), (2**64, "world", 1)]
)
def test_refusals(arguments):
    with pytest.raises(InvalidInput):
        derive_seed(*arguments)

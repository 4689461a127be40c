"""Features, encoders and label helpers."""

import math

import numpy as np
import pytest

from support.trials import small
from trialflow import cogtask as ct
from trialflow.cogtask import CircleFeature, Feature, FeatureSet

A, B, C = Feature(1, "a"), Feature(2, "b"), CircleFeature(3, (-1, 1), "c")


def layout(features):
    return [(feature.name, feature.i.start, feature.i.stop) for feature in features]


def test_features_are_laid_side_by_side_and_never_changed():
    expected = [("a", 0, 1), ("b", 1, 3), ("c", 3, 6)]
    assert layout(FeatureSet(A, B, C)) == layout(A + (B | C)) == expected
    assert layout([B, A + B - "a"]) == [("b", 0, 2)] * 2
    assert layout(A + B + C - B) == [("a", 0, 1), ("c", 1, 4)]
    assert layout(B * 2) == [("b_0", 0, 2), ("b_1", 2, 4)]
    assert (Feature(2) * 1).name == "feature_0"
    assert ((A + C)["c"].v_range, (A + C)[0].name, "c" in A + C) == (2, "a", True)
    assert [ct.is_feature(x) for x in (ct.as_feature(C), A + B)] == [True, False]


@pytest.mark.parametrize(
    ("error", "wrong"),
    [
        (ValueError, lambda: A + A),
        (ValueError, lambda: FeatureSet(A) - "a"),
        (ValueError, lambda: Feature("a", 1)),
        (KeyError, lambda: A + B - "c"),
        (TypeError, lambda: ct.as_feature(A + B)),
    ],
)
def test_refused_features(error, wrong):
    with pytest.raises(error):
        wrong()


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (ct.one_hot("one", active_value=3), [0, 3, 0, 0]),
        (ct.circular("zero"), [1, 0.5, 0, 0.5]),
        (ct.circular("one", "half", as_index=True, max_coherence=1), [0.5, 0.75, 0.5, 0.25]),
        (ct.von_mises("zero"), [1, 0.5596, 0.5, 0.5596]),
        (ct.von_mises("zero", "one"), [0.505, 0.5006, 0.5, 0.5006]),
        (ct.von_mises("zero", "zero"), [0.5] * 4),
        (ct.von_mises("one", kappa=500, base_value=0, num_dirs=2), [0, 0, 1, 0]),
        (ct.cos_sin("one", 4, 2), [0.5, 0.5, 1, 1]),
        (ct.cos_sin("one", 2, 2, base_value=0.3, map_to_01=False), [-1, -1, 0, 0]),
        (ct.scalar("half", 4, 1), [3] * 4),
        (ct.gaussian("zero", sigma=1 / 3), [math.exp(-(j**2) / 2) for j in range(4)]),
        (ct.identity("half"), [0.5] * 4),
        (ct.identity("absent"), [0] * 4),
        (ct.ctx_value("absent", 7), 7),
        (ct.label("one"), 1),
        (ct.label(lambda ctx: ctx["one"] + 1), 2),
        (ct.match_label("zero"), 2),
        (ct.comparison_label("one", 5), 5),
    ],
)
def test_values(encoder, expected):
    ctx = ct.Context()
    ctx.update(zero=0, one=1, half=0.5)
    np.testing.assert_allclose(encoder(ctx, Feature(4, "f")), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"inputs": {"bb": 1}}, ValueError, "unknown input feature 'bb'; did you mean 'b'"),
        ({"noise": {"z": 1}}, ValueError, "unknown noise feature 'z'"),
        ({"noise": {"a": -1}}, ValueError, "the noise of 'a'"),
        ({"noise": {"a": 1 * ct.units.ms}}, ValueError, "the noise of 'a'"),
        ({"outputs": {"lable": 1}}, ValueError, "did you mean 'label'"),
        ({"outputs": {"label": 7}}, ValueError, "from 0 to 2, but is 7"),
        ({"outputs": {"label": ct.label(-1)}}, ValueError, "but is -1"),
        ({"outputs": {"label": "five"}}, ValueError, r"write label\('five'\)"),
        ({"outputs": {"label": np.zeros((2, 2))}}, ValueError, "the label has shape"),
        ({"outputs": {"label": [0, 1, 1]}}, ValueError, "3 labels for its 2 steps"),
        ({"outputs": {"label": ct.label("five")}}, ValueError, "from 0 to 2, but is 5"),
        ({"outputs": {"label": ct.match_label("fife")}}, KeyError, "did you mean 'five'"),
        ({"inputs": {"b": ct.one_hot("fife")}}, KeyError, "no variable 'fife'"),
        ({"inputs": {"b": ct.one_hot("five")}}, ValueError, "'five'.* from 0 to 1, but is 5"),
        ({"inputs": {"b": [1, 2, 3]}}, ValueError, r"input 'b' has shape \(3,\)"),
        ({"inputs": {"b": "five"}}, ValueError, "input 'b' should be numbers"),
        ({"inputs": {"a": ct.cos_sin("five", 8)}}, ValueError, "fills 2 units"),
        ({"inputs": {"b": ct.gaussian("five", [0])}}, ValueError, "1 centers for 2 units"),
    ],
)
@pytest.mark.parametrize("method", ["sample_trial", "batch_sample"])
def test_errors_name_the_phase_and_the_key(keywords, error, message, method):
    def init(ctx):
        ctx["five"] = ctx.rng.choice([5])

    with pytest.raises(error, match=f"phase 'probe': .*{message}"):
        getattr(small(ct.Cue(20, name="probe", **keywords), init), method)(2)

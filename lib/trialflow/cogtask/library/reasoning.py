"""Weighing a series of cues, and applying a rule that changes."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from trialflow.cogtask.context import Context
from trialflow.cogtask.encoders import one_hot
from trialflow.cogtask.features import Feature, FeatureSet
from trialflow.cogtask.library.base import LibraryTask, features
from trialflow.cogtask.library.options import (
    Count,
    Duration,
    FixedDuration,
    Flag,
    OptionalCount,
    Several,
    Table,
)
from trialflow.cogtask.phases import Phase
from trialflow.cogtask.samplers import as_sampler
from trialflow.cogtask.steps import checked_ms, to_steps
from trialflow.cogtask.units import in_unit, ms

WEIGHTS = (-0.08, -0.04, -0.02, -0.01, 0.01, 0.02, 0.04, 0.08)


class _WeighingTask(LibraryTask):
    """The answer is the sign of a sum of weights, which is never 0."""

    _weights_option: str
    t_fixation: Any
    t_cue: Any
    t_delay: Any
    t_response: Any
    num_choices: int

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.num_choices != 2:
            yield "num_choices", "num_choices should be 2, since the answer is the sign of a sum"
        if not np.any(getattr(self, self._weights_option)):
            yield self._weights_option, f"{self._weights_option} should not all be 0"

    def _draw_weights(self, ctx: Context, count: int) -> tuple[Array, Array]:
        """Indices and their weights. The last is drawn among those that avoid a tie."""
        given = np.asarray(getattr(self, self._weights_option), np.float32)
        weights, earlier = jnp.asarray(given), ctx.rng.choice(len(given), count - 1)
        tolerance = max(1e-6, count * 2.0**-23) * abs(given).max()
        allowed = jnp.cumsum(abs(weights[earlier].sum() + weights) >= tolerance)
        indices = jnp.append(earlier, jnp.argmax(allowed > ctx.rng.choice(allowed[-1])))
        total = weights[indices].sum()
        ctx.update(total_evidence=total, ground_truth=jnp.where(total > 0, 1, 0))
        return indices, weights[indices]

    def _series(self, name: str, count: int, cue: Any) -> Phase:
        one = self._epoch(name, self.t_cue, cue=cue) >> self._epoch(f"{name}_delay", self.t_delay)
        return (
            self._epoch("fixation", self.t_fixation)
            >> one * count
            >> self._response(self.t_response)
        )


class PulseDecisionMaking(_WeighingTask, listed=True):
    """Add up signed pulses: label 2 if their sum is positive, else 1 (Scott et al. 2015).

    A positive pulse drives cue channel 0, so that channel supports label 2.
    """

    t_fixation: Duration = 500 * ms
    t_cue: Duration = 100 * ms
    t_delay: Duration = 240 * ms
    num_pulses: Count = 7
    t_response: Duration = 150 * ms
    num_choices: Several = 2
    pulse_values: Table = WEIGHTS

    _weights_option = "pulse_values"

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        return features(fixation=1, cue=2), features(fixation=1, choice=2)

    def trial_init(self, ctx: Context) -> None:
        ctx["pulses"] = self._draw_weights(ctx, self.num_pulses)[1]

    def define_phases(self) -> Phase:
        def pulse(ctx: Context, feature: Feature) -> Array:
            return jnp.maximum(ctx["pulses"][ctx["repeat_index"]] * jnp.array([10, -10]), 0)

        return self._series("pulse", self.num_pulses, pulse)


class ProbabilisticReasoning(_WeighingTask, listed=True):
    """Add up the weights of shapes: label 2 if positive, else 1 (Yang and Shadlen 2007)."""

    t_fixation: Duration = 500 * ms
    t_cue: Duration = 100 * ms
    t_delay: Duration = 100 * ms
    num_cues: Count = 8
    t_response: Duration = 500 * ms
    num_choices: Several = 2
    cue_evidence: Table = WEIGHTS

    _weights_option = "cue_evidence"

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        return features(fixation=1, cue=len(self.cue_evidence)), features(fixation=1, response=2)

    def trial_init(self, ctx: Context) -> None:
        ctx["cue_indices"], ctx["cues"] = self._draw_weights(ctx, self.num_cues)

    def define_phases(self) -> Phase:
        def shape(ctx: Context, feature: Feature) -> Any:
            return ctx["cue_indices"][ctx["repeat_index"]] == np.arange(feature.num)

        return self._series("cue", self.num_cues, shape)


class HierarchicalReasoning(LibraryTask, listed=True):
    """Go toward or away from a flash, by a delay and a rule (Sarafyazd and Jazayeri 2019).

    Under rule 0, go toward the second flash if the delay is under `delay_threshold`; rule 1 is the
    reverse. The rule is drawn for each trial, or changes every `block_size` trials: 100 in
    braintools. There is no feedback, so without the rule's cue nothing beats 50%.
    """

    t_fixation: Duration = 500 * ms
    t_flash1: Duration = 100 * ms
    t_delay: Duration = (200 * ms, 800 * ms)
    t_flash2: Duration = 100 * ms
    t_response: Duration = 500 * ms
    delay_threshold: FixedDuration = 500.0
    show_rule_cue: Flag = True
    _: KW_ONLY
    block_size: OptionalCount = None

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        if not self.show_rule_cue:
            warnings.warn(
                "with show_rule_cue off, no input shows the rule: 50% is the best score",
                stacklevel=5,
            )
        inputs = features(fixation=1, flash=2, rule=2 * self.show_rule_cue)
        return inputs, features(fixation=1, response=2)

    def trial_init(self, ctx: Context) -> None:
        delay = in_unit(as_sampler(self.t_delay, "t_delay")(ctx))
        first, second, rule = ctx.rng.choice(2, 3)
        if self.block_size:
            rule = jnp.int32(ctx["trial_index"] // self.block_size % 2)
        threshold = checked_ms(self.delay_threshold, "delay_threshold") / checked_ms(ctx.dt, "dt")
        is_long = to_steps(delay, ctx.dt) >= math.ceil(threshold * (1 - 1e-9))
        ctx.update(rule=rule, delay_duration=delay, flash1_loc=first, flash2_loc=second)
        ctx["ground_truth"] = (second + rule + is_long) % 2

    def define_phases(self) -> Phase:
        rule: dict[str, Any] = {"rule": one_hot("rule")} if self.show_rule_cue else {}
        return (
            self._epoch("fixation", self.t_fixation, **rule)
            >> self._epoch("flash1", self.t_flash1, flash=one_hot("flash1_loc"))
            >> self._timed("delay", as_sampler(self.t_delay, "t_delay"), "delay_duration")
            >> self._epoch("flash2", self.t_flash2, flash=one_hot("flash2_loc"))
            >> self._response(self.t_response)
        )

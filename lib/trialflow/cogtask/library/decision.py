"""Decisions from noisy motion. Its direction is coded on a ring of units, scaled by coherence."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp

from trialflow.cogtask.context import Context
from trialflow.cogtask.declarative import Response
from trialflow.cogtask.encoders import circular, label, one_hot, scalar
from trialflow.cogtask.features import FeatureSet
from trialflow.cogtask.library.base import C5, SIGMA, LibraryTask, another, features
from trialflow.cogtask.library.options import (
    Count,
    Duration,
    Flag,
    Index,
    Number,
    Probability,
    Several,
    Sigma,
    Table,
)
from trialflow.cogtask.phases import Phase
from trialflow.cogtask.units import ms


class MotionTask(LibraryTask):
    """One direction among `num_choices`, shown on the feature and in the phase named `_shown`."""

    _shown = "stimulus"
    num_choices: int
    coherences: Any
    pop_per_choice: int

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        ring = {self._shown: self.num_choices * self.pop_per_choice}
        return features(fixation=1, **ring), features(fixation=1, choice=self.num_choices)

    def trial_init(self, ctx: Context) -> None:
        choice = ctx.rng.choice(self.num_choices)
        ctx.update(ground_truth=choice, coherence=ctx.rng.choice(self.coherences))
        ctx[f"{self._shown}_direction"] = choice * (math.tau / self.num_choices)

    def _motion(self, duration: Any) -> Phase:
        ring = circular(f"{self._shown}_direction", "coherence")
        return self._epoch(self._shown, duration, noisy=True, **{self._shown: ring})


class PerceptualDecisionMaking(MotionTask, listed=True):
    """Report the direction of noisy motion (Britten et al. 1992).

    Coherence 0 is a coin flip and 6.4 is already easy, so accuracy tops out near 90% and the
    psychometric curve is a step. `coherences=(0, 0.4, 0.8, 1.6, 3.2, 6.4)` gives a graded one.
    """

    t_fixation: Duration = 100 * ms
    t_stimulus: Duration = 2000 * ms
    t_response: Duration = 100 * ms
    num_choices: Several = 2
    coherences: Table = C5
    noise_sigma: Sigma = 1.0 * SIGMA
    pop_per_choice: Count = 4

    def define_phases(self) -> Phase:
        fixation = self._epoch("fixation", self.t_fixation)
        return fixation >> self._motion(self.t_stimulus) >> self._response(self.t_response)


class PerceptualDecisionMakingDelayResponse(MotionTask, listed=True):
    """Report the direction of noisy motion after a delay (Inagaki et al. 2019).

    The default coherences give a step, not a curve, as in `PerceptualDecisionMaking`.
    """

    t_fixation: Duration = 100 * ms
    t_stimulus: Duration = 2000 * ms
    t_delay: Duration = 500 * ms
    t_response: Duration = 100 * ms
    num_choices: Several = 2
    coherences: Table = C5
    noise_sigma: Sigma = 1.0 * SIGMA
    pop_per_choice: Count = 4

    def define_phases(self) -> Phase:
        return (
            self._epoch("fixation", self.t_fixation)
            >> self._motion(self.t_stimulus)
            >> self._epoch("delay", self.t_delay)
            >> self._response(self.t_response)
        )


class PostDecisionWager(MotionTask, listed=True):
    """Decide on noisy motion, then bet high or low (Persaud et al. 2007; Kiani and Shadlen 2009).

    An input marks the wager phase. The right bet is high from a coherence of `wager_threshold` up.
    A share `sure_prob` of the trials offers a sure option in the delay, which is the right decision
    below that threshold. Braintools' form has `wager_cue` off and a `sure_prob` of 0. The default
    coherences give a step, not a curve, as in `PerceptualDecisionMaking`.
    """

    t_fixation: Duration = 300 * ms
    t_stimulus: Duration = 1000 * ms
    t_delay: Duration = 500 * ms
    t_decision: Duration = 500 * ms
    t_wager: Duration = 500 * ms
    num_choices: Several = 2
    coherences: Table = C5
    noise_sigma: Sigma = 1.0 * SIGMA
    _: KW_ONLY
    wager_cue: Flag = True
    sure_prob: Probability = 0.5
    wager_threshold: Number = 25.6

    pop_per_choice = 4

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        inputs, outputs = super().define_features()
        sure = features(sure=self.sure_prob > 0)
        return inputs + features(wager_cue=self.wager_cue) + sure, outputs + features(
            wager=2
        ) + sure

    def trial_init(self, ctx: Context) -> None:
        super().trial_init(ctx)
        ctx["wager_gt"] = jnp.where(ctx["coherence"] >= self.wager_threshold, 0, 1)
        if self.sure_prob:
            ctx["sure_offered"] = ctx.rng.bernoulli(self.sure_prob)

    def _answer(self, ctx: Context) -> Any:
        takes_sure = ctx.get("sure_offered", False) & (ctx["wager_gt"] == 1)
        return jnp.where(takes_sure, self.num_choices + 3, ctx["ground_truth"] + 1)

    def define_phases(self) -> Phase:
        offer = {"sure": scalar("sure_offered")} if self.sure_prob else {}
        bet = {"label": label(lambda ctx: self.num_choices + 1 + ctx["wager_gt"])}
        return (
            self._epoch("fixation", self.t_fixation)
            >> self._motion(self.t_stimulus)
            >> self._epoch("delay", self.t_delay, **offer)  # type: ignore[arg-type]
            >> self._response(self.t_decision, "decision")
            >> Response(
                self.t_wager, {"wager_cue": 1.0} if self.wager_cue else {}, bet, name="wager"
            )
        )


class _TwoModalities(LibraryTask):
    num_choices: int
    coherences: Any
    pop_per_choice: int
    incongruent_only: bool
    _context_units = 0

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        ring = self.num_choices * self.pop_per_choice
        inputs = features(fixation=1, context=self._context_units, modality1=ring, modality2=ring)
        return inputs, features(fixation=1, choice=self.num_choices)

    def _draw_modalities(self, ctx: Context, context: Any) -> None:
        count = self.num_choices
        first = ctx.rng.choice(count)
        second = another(ctx, first, count) if self.incongruent_only else ctx.rng.choice(count)
        for name, choice in (("mod1", first), ("mod2", second)):
            ctx[f"{name}_gt"], ctx[f"{name}_direction"] = choice, choice * (math.tau / count)
            ctx[f"{name}_coherence"] = ctx.rng.choice(self.coherences)
        self._draw_shared(ctx, "t_stimulus")
        ctx.update(context=context, ground_truth=jnp.where(context == 0, first, second))

    def get_trial_columns(self, trial_state: dict[str, Any]) -> dict[str, Any]:
        return trial_state | {"congruent": trial_state["mod1_gt"] == trial_state["mod2_gt"]}

    def _modalities(self, cue: dict[str, Any]) -> Phase:
        def modality(number: int) -> Phase:
            name, ring = (
                f"modality{number}",
                circular(f"mod{number}_direction", f"mod{number}_coherence"),
            )
            return self._shared_epoch(
                name, "t_stimulus", {name: ring} | cue, {name: self.noise_sigma}
            )

        return modality(1) | modality(2)


class ContextDecisionMaking(_TwoModalities, listed=True):
    """Report the direction of the cued one of two noisy stimuli (Mante et al. 2013).

    Half the trials are congruent, so ignoring the cue scores 74%; `incongruent_only` leaves those
    out. The cue goes off before the stimuli, unless `sustained_cue` is set.
    """

    t_fixation: Duration = 300 * ms
    t_context: Duration = 350 * ms
    t_stimulus: Duration = 750 * ms
    t_response: Duration = 100 * ms
    num_contexts: Several = 2
    num_choices: Several = 2
    coherences: Table = C5[1:]
    noise_sigma: Sigma = 1.0 * SIGMA
    pop_per_choice: Count = 4
    _: KW_ONLY
    sustained_cue: Flag = False
    incongruent_only: Flag = False

    _context_units = 2

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.num_contexts != 2:
            yield "num_contexts", "num_contexts should be 2, one for each modality"

    def trial_init(self, ctx: Context) -> None:
        self._draw_modalities(ctx, ctx.rng.choice(2))

    def define_phases(self) -> Phase:
        cue = {"context": one_hot("context")}
        return (
            self._epoch("fixation", self.t_fixation)
            >> self._epoch("context", self.t_context, context=cue["context"])
            >> self._modalities(cue if self.sustained_cue else {})
            >> self._response(self.t_response)
        )


class SingleContextDecisionMaking(_TwoModalities, listed=True):
    """The same, with one stimulus always the relevant one (Mante et al. 2013).

    Half the trials are congruent, so following the wrong stimulus scores 50% rather than 0;
    `incongruent_only` leaves those out.
    """

    t_fixation: Duration = 300 * ms
    t_stimulus: Duration = 750 * ms
    t_response: Duration = 100 * ms
    context: Index = 0
    num_choices: Several = 2
    coherences: Table = C5[1:]
    noise_sigma: Sigma = 1.0 * SIGMA
    pop_per_choice: Count = 4
    _: KW_ONLY
    incongruent_only: Flag = False

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.context > 1:
            yield "context", "context should be 0 or 1, for the first modality or the second"

    def trial_init(self, ctx: Context) -> None:
        self._draw_modalities(ctx, self.context)

    def define_phases(self) -> Phase:
        fixation = self._epoch("fixation", self.t_fixation)
        return fixation >> self._modalities({}) >> self._response(self.t_response)

"""Reaches. The target is a direction's label or, in vector mode, its cosine and sine."""

from collections.abc import Iterator
from typing import Any

from trialflow.cogtask.context import Context
from trialflow.cogtask.encoders import cos_sin, one_hot
from trialflow.cogtask.features import FeatureSet
from trialflow.cogtask.library.base import C5, SIGMA, LibraryTask, features
from trialflow.cogtask.library.decision import MotionTask
from trialflow.cogtask.library.options import (
    Count,
    Duration,
    Probability,
    Several,
    Sigma,
    Table,
)
from trialflow.cogtask.phases import Phase
from trialflow.cogtask.units import ms


class _Reach(LibraryTask):
    output_modes = ("categorical", "vector")
    _count_option: str
    """The option that gives the number of directions."""

    def _reach_features(self, name: str) -> FeatureSet:
        answers = {name: getattr(self, self._count_option)}
        return features(
            fixation=1, **({"direction": 2} if self.output_mode == "vector" else answers)
        )

    def _targets(self, responding: bool) -> dict[str, Any]:
        if self.output_mode != "vector":
            return super()._targets(responding)
        direction = cos_sin("ground_truth", getattr(self, self._count_option), map_to_01=False)
        return {"direction": direction} if responding else {"fixation": 1.0}


class AntiReach(_Reach, listed=True):
    """Reach toward a stimulus or, on the anti rule, away from it (Munoz and Everling 2004)."""

    t_fixation: Duration = 500 * ms
    t_stimulus: Duration = 500 * ms
    t_delay: Duration = 500 * ms
    t_response: Duration = 500 * ms
    num_locations: Several = 8
    anti_prob: Probability = 0.5
    noise_sigma: Sigma = 1.0 * SIGMA

    _count_option = "num_locations"

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.num_locations % 2:
            yield "num_locations", "num_locations should be even, so that each has an opposite"

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        inputs = features(fixation=1, stimulus=self.num_locations, rule=2)
        return inputs, self._reach_features("response")

    def trial_init(self, ctx: Context) -> None:
        count = self.num_locations
        place, is_anti = ctx.rng.choice(count), ctx.rng.bernoulli(self.anti_prob)
        ctx.update(stim_loc=place, stimulus_class=place, is_anti=is_anti, rule=1 * is_anti)
        ctx["ground_truth"] = (place + is_anti * (count // 2)) % count
        self._draw_shared(ctx, "t_fixation")

    def define_phases(self) -> Phase:
        cue = self._shared_epoch("rule_cue", "t_fixation", {"rule": one_hot("rule")})
        return (
            (self._shared_epoch("fixation", "t_fixation", {}) | cue)
            >> self._epoch(
                "stimulus", self.t_stimulus, noisy=True, stimulus=one_hot("stimulus_class")
            )
            >> self._epoch("delay", self.t_delay)
            >> self._response(self.t_response)
        )


class Reaching1D(_Reach, listed=True):
    """Reach to a remembered target (Georgopoulos et al. 1986)."""

    t_fixation: Duration = 500 * ms
    t_stimulus: Duration = 500 * ms
    t_delay: Duration = 500 * ms
    t_response: Duration = 500 * ms
    num_targets: Several = 8
    noise_sigma: Sigma = 0.5 * SIGMA

    _count_option = "num_targets"

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        return features(fixation=1, target=self.num_targets), self._reach_features("reach")

    def trial_init(self, ctx: Context) -> None:
        place = ctx.rng.choice(self.num_targets)
        ctx.update(target_loc=place, stimulus_class=place, ground_truth=place)

    def define_phases(self) -> Phase:
        return (
            self._epoch("fixation", self.t_fixation)
            >> self._epoch(
                "stimulus", self.t_stimulus, noisy=True, target=one_hot("stimulus_class")
            )
            >> self._epoch("delay", self.t_delay)
            >> self._response(self.t_response)
        )


class EvidenceAccumulation(_Reach, MotionTask, listed=True):
    """Reach in the direction of noisy evidence (Gold and Shadlen 2007).

    The default coherences give a step, not a curve, as in `PerceptualDecisionMaking`.
    """

    t_fixation: Duration = 500 * ms
    t_evidence: Duration = 2000 * ms
    t_response: Duration = 500 * ms
    num_choices: Several = 2
    coherences: Table = C5
    noise_sigma: Sigma = 1.0 * SIGMA
    pop_per_choice: Count = 10

    _count_option = "num_choices"
    _shown = "evidence"

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        return super().define_features()[0], self._reach_features("choice")

    def define_phases(self) -> Phase:
        fixation = self._epoch("fixation", self.t_fixation)
        return fixation >> self._motion(self.t_evidence) >> self._response(self.t_response)

"""A plugin with one cognitive task, which trials.yaml uses."""

import jax.numpy as jnp

from trialflow import DEFAULT_REGISTRY
from trialflow.cogtask import Context, Cue, Delay, Feature, FeatureSet, Phase, Response, Task, label
from trialflow.cogtask import units as u


@DEFAULT_REGISTRY.register
class Oddball(Task):
    """Say which of a series of tones was the odd one."""

    tones = 5
    t_tone = 100 * u.ms

    def define_features(self) -> tuple[FeatureSet, FeatureSet]:
        fixation = Feature(1, "fixation")
        return fixation + Feature(2, "pitch"), fixation + Feature(self.tones, "position")

    def trial_init(self, ctx: Context) -> None:
        ctx.update(odd=ctx.rng.choice(self.tones), usual_pitch=ctx.rng.choice(2))

    def define_phases(self) -> Phase:
        def pitch(ctx: Context, feature: Feature) -> jnp.ndarray:
            is_odd = ctx["repeat_index"] == ctx["odd"]
            return jnp.arange(2) == (ctx["usual_pitch"] + is_odd) % 2

        tone = Cue(self.t_tone, {"fixation": 1, "pitch": pitch}, noise={"pitch": 1}, name="tone")
        gap = Delay((100 * u.ms, 300 * u.ms), {"fixation": 1}, name="gap")
        answer = {"label": label(lambda ctx: 1 + ctx["odd"])}
        return (tone >> gap) * self.tones >> Response(300 * u.ms, outputs=answer, name="response")

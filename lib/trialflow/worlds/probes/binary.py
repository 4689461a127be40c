"""The six probes that show some cues, and end with one choice between left and right."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from trialflow.arithmetic import uniform
from trialflow.specs.catalogue import probes as options
from trialflow.worlds.interface import Metrics, Tallies, Totals, World
from trialflow.worlds.probes.decision import add, coin, decide, no_sums, pair

Options = TypeVar("Options", bound=options.Probe)


class Episode(NamedTuple):
    tick: Array
    label: Array
    plan: Any
    """A probe's own draws. A control mode changes what is shown, and never these."""
    sums: Array
    shown: Array
    """The receptors of the last tick."""


def _during(tick: Array, start: Array | int, length: Array | int, mode: str = "transient") -> Array:
    return (mode != "hidden") & (tick >= start) & ((mode == "persistent") | (tick < start + length))


class BinaryProbe(World[Options, Episode]):
    outcome: ClassVar[str] = "probe_accuracy"

    def draw(self, label: Array, key: Array) -> Any:
        return ()

    def prepare(self, plan: Any, tick: Array, key: Array) -> Any:
        """Draw what `tick` will show, if that was not drawn at the start."""
        return plan

    @abstractmethod
    def go_tick(self, plan: Any) -> Any: ...

    @abstractmethod
    def cues(self, label: Array, plan: Any, tick: Array) -> list[Array]:
        """Every channel but the last, which is go."""

    def first_cue_ticks(self) -> int:
        return self.options.cue_ticks  # type: ignore[attr-defined, no-any-return]

    def reset(self, key: Array) -> Episode:
        keys, tick = jax.random.split(key, 3), jnp.int32(0)
        label = coin(keys[0])
        plan = self.prepare(self.draw(label, keys[1]), tick, keys[2])
        episode = Episode(tick, label, plan, no_sums(), jnp.zeros(0))
        return episode._replace(shown=0 * self.sense(episode, key))

    def sense(self, state: Episode, key: Array) -> Array:
        go = state.tick >= self.go_tick(state.plan)
        return jnp.hstack([*self.cues(state.label, state.plan, state.tick), go]).astype(float)

    def step(self, state: Episode, effectors: Array, key: Array) -> tuple[Episode, Tallies]:
        shown, tick = self.sense(state, key), state.tick + 1
        sums = add(state.sums, effectors, shown[-1] > 0)
        state = Episode(tick, state.label, self.prepare(state.plan, tick, key), sums, shown)
        (choice, tied), last = decide(sums), self.done(state)
        counts = {"correct": choice == state.label, "tied": tied, "left": choice == 0}
        return state, {"label": last * (state.label + 1)} | {k: last & v for k, v in counts.items()}

    def done(self, state: Episode) -> Array:
        return jnp.asarray(state.tick >= self.go_tick(state.plan) + self.options.response_ticks)

    def metrics(self, totals: Totals, ticks: int, window: int) -> Metrics:
        return {
            self.outcome: totals["correct"],
            "chance_accuracy": options.CHANCE,
            "label": totals["label"],
            "tie_fraction": totals["tied"],
            "left_fraction": totals["left"],
        }

    def observe(self, state: Episode) -> dict[str, Array]:
        return {
            "receptors": state.shown,
            "go": state.shown[-1],
            "cue_end": (state.tick == self.first_cue_ticks()).astype(float),
            "label": state.label + 1,
            "choice": self.done(state) * (decide(state.sums)[0] + 1),
        }


class DelayedCue(BinaryProbe[options.DelayedCue]):
    outcome = "recall_accuracy"

    def draw(self, label: Array, key: Array) -> Array:
        delays = jnp.asarray(self.options.delays, jnp.int32)
        return delays[jax.random.randint(key, (), 0, len(delays), jnp.int32)]

    def go_tick(self, plan: Array) -> Array:
        return self.options.cue_ticks + plan

    def cues(self, label: Array, plan: Array, tick: Array) -> list[Array]:
        return [pair(label, _during(tick, 0, self.options.cue_ticks, self.options.cue_mode))]


class RecallInterference(BinaryProbe[options.RecallInterference]):
    """Its plan is the random side of the present distractor, or of the next."""

    def _is_distracted(self, tick: Array) -> Array:
        o = self.options
        since, room = tick - o.cue_ticks, jnp.maximum(o.delay - o.distractor_ticks, 1)
        latest = jnp.minimum(((since + 1) * (o.distractors + 1) - 1) // room, o.distractors)
        start = latest * room // (o.distractors + 1)
        return (latest >= 1) & _during(since, start, o.distractor_ticks)

    def draw(self, label: Array, key: Array) -> Array:
        return jnp.int32(0)

    def prepare(self, plan: Array, tick: Array, key: Array) -> Array:
        return jnp.where(self._is_distracted(tick), plan, coin(key))

    def go_tick(self, plan: Array) -> int:
        return self.options.cue_ticks + self.options.delay

    def cues(self, label: Array, plan: Array, tick: Array) -> list[Array]:
        o = self.options
        side = {"matched": label, "opposite": 1 - label}.get(o.distractor_mode, plan)
        distracted = self._is_distracted(tick) & (o.distractor_mode != "absent")
        cue = pair(label, _during(tick, 0, o.cue_ticks, o.cue_mode))
        return [jnp.where(distracted, pair(side, True), cue)]


class DelayedXor(BinaryProbe[options.DelayedXor]):
    def draw(self, label: Array, key: Array) -> Array:
        return coin(key)

    def go_tick(self, plan: Array) -> int:
        return 2 * self.options.cue_ticks + self.options.gap

    def cues(self, label: Array, plan: Array, tick: Array) -> list[Array]:
        o = self.options
        onsets = ((plan, 0), (plan ^ label, o.cue_ticks + o.gap))
        return [pair(side, _during(tick, start, o.cue_ticks, o.cue_mode)) for side, start in onsets]


class TemporalOrder(BinaryProbe[options.TemporalOrder]):
    def go_tick(self, plan: Any) -> int:
        return 2 * self.options.cue_ticks + self.options.gap + self.options.terminal_ticks

    def cues(self, label: Array, plan: Any, tick: Array) -> list[Array]:
        o = self.options
        first = pair(label, _during(tick, 0, o.cue_ticks, o.input_mode))
        second = pair(1 - label, _during(tick, o.cue_ticks + o.gap, o.cue_ticks, o.input_mode))
        return [first | second, _during(tick, 2 * o.cue_ticks + o.gap, o.terminal_ticks)]


class Stream(NamedTuple):
    """Pulses that are drawn one by one from an urn, which is a uniform shuffle of any length."""

    side: Array
    rights: Array
    """Right pulses still to come, without the last."""
    last: Array
    """A fair coin, whatever the majority."""


def _stream(o: options.PulsedProbe, majority: Array, key: Array) -> Stream:
    most = jnp.round(o.pulse_count * (1 + o.evidence_fraction) / 2).astype(jnp.int32)
    last = coin(key)
    return Stream(last, jnp.where(majority == 1, most, o.pulse_count - most) - last, last)


def _next_pulse(o: options.PulsedProbe, stream: Stream, since: Array, key: Array) -> Stream:
    before_last = o.pulse_count - 1 - since // o.pulse_ticks
    drawn = (uniform(key) * before_last < stream.rights).astype(jnp.int32)
    begins = (since >= 0) & (since % o.pulse_ticks == 0)
    side = jnp.where(begins, jnp.where(before_last > 0, drawn, stream.last), stream.side)
    return Stream(side, stream.rights - begins * drawn, stream.last)


class EvidenceAccumulation(BinaryProbe[options.EvidenceAccumulation]):
    def first_cue_ticks(self) -> int:
        return self.options.pulse_ticks

    def draw(self, label: Array, key: Array) -> Stream:
        return _stream(self.options, label, key)

    def prepare(self, plan: Stream, tick: Array, key: Array) -> Stream:
        return _next_pulse(self.options, plan, tick, key)

    def go_tick(self, plan: Stream) -> int:
        return self.options.pulse_count * self.options.pulse_ticks

    def cues(self, label: Array, plan: Stream, tick: Array) -> list[Array]:
        return [pair(plan.side, _during(tick, 0, self.go_tick(plan), self.options.input_mode))]


class ContextIntegration(BinaryProbe[options.ContextIntegration]):
    """Its plan is the context, and the two streams."""

    def draw(self, label: Array, key: Array) -> tuple[Array, Stream, Stream]:
        keys = jax.random.split(key, 3)
        context, mixed = coin(keys[0], (2,))
        other = {"congruent": label, "conflicting": 1 - label}.get(self.options.congruency, mixed)
        a, b = (
            _stream(self.options, jnp.where(context == i, label, other), keys[i + 1])
            for i in (0, 1)
        )
        return context, a, b

    def prepare(self, plan: Any, tick: Array, key: Array) -> tuple[Array, Stream, Stream]:
        keys, since = jax.random.split(key), tick - self.options.cue_ticks
        a, b = (_next_pulse(self.options, plan[i + 1], since, keys[i]) for i in (0, 1))
        return plan[0], a, b

    def go_tick(self, plan: Any) -> int:
        return self.options.cue_ticks + self.options.pulse_count * self.options.pulse_ticks

    def cues(self, label: Array, plan: Any, tick: Array) -> list[Array]:
        o, (context, *streams) = self.options, plan
        flowing = _during(tick, o.cue_ticks, o.pulse_count * o.pulse_ticks)
        named = pair(context, _during(tick, 0, o.cue_ticks, o.context_mode))
        return [named, *(pair(stream.side, flowing) for stream in streams)]

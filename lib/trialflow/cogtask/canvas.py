"""A trial's inputs and targets, collected as strokes and painted only when they are read.

Updating a whole buffer for each phase would copy it each time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from trialflow.cogtask.painting import Layer, paint, paint_noisy
from trialflow.cogtask.steps import Steps


def module_for(*values: Any) -> Any:
    """NumPy if it can do the work now, which leaves less to compile; otherwise JAX."""
    return jnp if any(isinstance(value, Array) for value in values) else np


@dataclass(frozen=True)
class Stroke:
    start: Steps
    stop: Steps
    values: Any
    """[1, channels] for all of its steps, or a row for each."""
    written: Any
    """Of the same shape: which of the values count."""
    layer: int


class Sheet:
    """One array of a trial. Where parallel strokes meet, the last wins, or else the first."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, first_wins: bool = False) -> None:
        self.shape, self.dtype, self._first_wins = shape, dtype, first_wins
        self.strokes: list[Stroke] = []
        self.painted: Array | None = None
        self.was_assigned = False
        self.claimed: Any = np.zeros((1,) * len(shape), bool) if first_wins else None
        """Where `painted` holds a stroke that later ones must leave alone."""

    def take_layers(self) -> list[Layer]:
        """Only parallel phases are on different layers."""
        ordered, self.strokes = sorted(self.strokes, key=lambda stroke: stroke.layer), []
        return [self._layer([*group]) for _, group in groupby(ordered, lambda s: s.layer)]

    def _layer(self, strokes: list[Stroke]) -> Layer:
        def table(parts: list[Any], dtype: Any) -> Any:
            return module_for(*parts).concatenate([np.zeros((1, *self.shape[1:]), dtype), *parts])

        bounds = [bound for stroke in strokes for bound in (stroke.start, stroke.stop)]
        return Layer(
            module_for(*bounds).array(bounds, np.int32).reshape(-1, 2),
            table([stroke.values for stroke in strokes], self.dtype),
            table([stroke.written for stroke in strokes], bool),
            tuple(len(stroke.values) for stroke in strokes),
        )

    def paint(self) -> Array:
        if self.strokes:
            layers = self.take_layers()
            self.painted, self.claimed = paint(self.painted, self.claimed, layers, self.shape[0])
        if self.painted is None:
            self.painted = jnp.zeros(self.shape, self.dtype)
        return self.painted

    def overwrite(self, new: Array, active: Any, in_parallel: bool) -> None:
        """Take an array that a custom phase or a hook has assigned."""
        old = self.paint()
        if self._first_wins and in_parallel:
            new = jnp.where(self.claimed, old, new)
        self.painted = new if active is True else jnp.where(active, new, old)
        self.was_assigned = True

    def claim(self, start: int, stop: int) -> None:
        steps = np.arange(self.shape[0]).reshape(-1, *[1] * (len(self.shape) - 1))
        self.claimed = self.claimed | (steps >= start) & (steps < stop)

    def absorb(self, window: "Sheet", start: Steps, stop: Steps, layer: int) -> None:
        """Take over what a phase has written on a sheet of its own, from `start` up to `stop`."""
        strokes = window.strokes
        if window.painted is not None or len(strokes) > 1:
            values = window.paint()
            strokes = [Stroke(0, 0, values, np.ones(values.shape, bool), 0)]
        self.strokes += [replace(s, start=start, stop=stop, layer=layer) for s in strokes]


class Canvas:
    """The inputs, the standard deviation of their noise, and the targets."""

    def __init__(self, noise_key: Callable[[], Array]) -> None:
        self._noise_key = noise_key
        self._backdrop: Callable[[], Array] | None = None
        """For a window: what parallel phases have put there, worked out only if it is read."""
        self.inputs = self.spread = self.targets = Sheet((0,), np.float32)

    def allocate(self, inputs: tuple[int, ...] | None, targets: tuple[int, ...] | None) -> None:
        if inputs is not None:
            self.inputs, self.spread = Sheet(inputs, np.float32), Sheet(inputs, np.float32)
        if targets is not None:
            dtype = np.int32 if len(targets) == 1 else np.float32
            self.targets = Sheet(targets, dtype, first_wins=True)

    def paint_inputs(self) -> Array:
        sheet, spread, total = self.inputs, self.spread, self.inputs.shape[0]
        if self._backdrop and sheet.painted is None:
            sheet.painted = self._backdrop()
        bounds = [b for s in spread.strokes if np.any(s.values) for b in (s.start, s.stop)]
        if bounds:
            known = [bound for bound in bounds if isinstance(bound, int)]
            steps = range(min(known), max(known)) if len(known) == len(bounds) else range(total)
            layers = sheet.take_layers(), spread.take_layers()
            sheet.painted = paint_noisy(sheet.painted, *layers, self._noise_key(), total, steps)
        spread.strokes = []
        return sheet.paint()

    def window(self, steps: int, noise_key: Callable[[], Array], over: Steps | None) -> "Canvas":
        """A canvas for one phase: blank, or showing the inputs from step `over` on."""

        def backdrop() -> Array:
            padded = jnp.pad(self.paint_inputs(), ((0, steps), (0, 0)))
            return lax.dynamic_slice_in_dim(padded, jnp.int32(over), steps)

        window = Canvas(noise_key)
        window._backdrop = None if over is None else backdrop
        window.allocate((steps, *self.inputs.shape[1:]), (steps, *self.targets.shape[1:]))
        return window

    def absorb(self, window: "Canvas", start: Steps, stop: Steps, layer: int) -> None:
        if window.inputs.painted is not None or len(window.inputs.strokes) > 1:
            window.paint_inputs()
        # As arrays even when they are known, so that each new length does not compile anew.
        start, stop = jnp.asarray(start, np.int32), jnp.asarray(stop, np.int32)
        self.inputs.absorb(window.inputs, start, stop, layer)
        self.spread.absorb(window.spread, start, stop, layer)
        self.targets.absorb(window.targets, start, stop, layer)

"""The go cues and stimulus codes that the memory and direction tasks share."""

from collections.abc import Iterator
from typing import Annotated, Any

import jax.numpy as jnp
import numpy as np

from trialflow.cogtask.context import Context
from trialflow.cogtask.encoders import circular, scalar, von_mises
from trialflow.cogtask.features import Feature
from trialflow.cogtask.library.base import LibraryTask
from trialflow.cogtask.library.options import one_of

Encoding = Annotated[str, one_of("one_hot", "von_mises", "circular", "scalar")]


class CuedTask(LibraryTask):
    """Its `fixation` input is one vector before the response and another during it."""

    cue_dim: int
    non_response_cue: Any
    response_cue: Any

    def _default_cues(self) -> tuple[Any, Any]:
        """Off and then on: the opposite of the tasks with a plain fixation input."""
        return np.zeros(self.cue_dim), np.eye(1, self.cue_dim)[0]

    def _go_cue(self) -> tuple[Any, Any]:
        given = self.non_response_cue, self.response_cue
        before, during = (
            d if g is None else g for g, d in zip(given, self._default_cues(), strict=True)
        )
        return before, during

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        cues = self._go_cue()
        for name, cue in zip(("non_response_cue", "response_cue"), cues, strict=True):
            if len(cue) != self.cue_dim:
                yield name, f"{name} should have cue_dim = {self.cue_dim} values, not {len(cue)}"


class ItemTask(CuedTask):
    """It shows items by their index, on `feature_per_direction` units for each item."""

    base_value: float
    feature_per_direction: int
    stimulus_encoding: str
    kappa: float

    def _item(self, key: str, count: int) -> Any:
        base, pool = self.base_value, self.feature_per_direction

        def one_pool(ctx: Context, feature: Feature) -> Any:
            return jnp.asarray(np.arange(feature.num) // pool == ctx[key], np.float32)

        def cosine(ctx: Context, feature: Feature) -> Any:
            return base + (1 - base) * circular(key, as_index=True, num_dirs=count)(ctx, feature)

        return {
            "one_hot": one_pool,
            "von_mises": von_mises(key, kappa=self.kappa, base_value=base, num_dirs=count),
            "circular": cosine,
            "scalar": scalar(key),
        }[self.stimulus_encoding.lower()]

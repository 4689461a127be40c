"""The models that an operation fits, each with one value for every option and a name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.specs.catalogue import DEFAULT_REGISTRY
from trialflow.specs.catalogue.choice_models.learners import (
    MODEL_BASED,
    Q_LEARNING,
    TINY_RNN,
    WIN_STAY,
)
from trialflow.specs.choice_models import ChoiceModelSpec
from trialflow.specs.faults import Faults
from trialflow.specs.parts import checked_options
from trialflow.specs.schema import parse, to_data

MAX_MODELS = 40
_TAKE_OUTCOME = [entry.key for entry in (WIN_STAY, Q_LEARNING, MODEL_BASED, TINY_RNN)]

Listed = Sequence[Mapping[str, Mapping[str, Any]]]


class Model(NamedTuple):
    """One model to fit."""

    name: str
    """Its key, followed by what sets it apart from others with that key, as in `glm_hmm_3`."""
    key: str
    options: Mapping[str, Any]

    @property
    def spec(self) -> ChoiceModelSpec:
        """Its entry in the registry."""
        return DEFAULT_REGISTRY.choice_model(self.key)

    @property
    def is_built_in(self) -> bool:
        """Whether it is trialflow's own, and not a plugin's."""
        return DEFAULT_REGISTRY.is_built_in(self.spec)

    @property
    def parsed_options(self) -> Any:
        """Its `options`, as the spec that its entry names."""
        return parse(self.spec.options, self.options)


def with_outcome_key(section: ChoicesSection, faults: Faults) -> ChoicesSection:
    """The section, with an `outcome` among a learning model's options made its own key.

    Given so to `win_stay` or `q_learning`, which have no use for it, it asks for `model_based` too.
    """
    outcome, wants_model_based = section.outcome, False
    listed: list[dict[str, Any]] = [
        {key: dict(given) for key, given in entry.items()} for entry in section.models or ()
    ]
    for position, entry in enumerate(listed):
        for key in (key for key in _TAKE_OUTCOME if "outcome" in entry.get(key, ())):
            named, place = entry[key].pop("outcome"), ("models", position, key, "outcome")
            if not (isinstance(named, str) and named):
                faults.add("should be the name of one column", *place)
            elif outcome not in (None, named):
                faults.add(f"differs from {outcome!r}; all models share one `outcome`", *place)
            else:
                outcome = named
                wants_model_based |= key in (WIN_STAY.key, Q_LEARNING.key)
    if wants_model_based and not any(MODEL_BASED.key in entry for entry in listed):
        listed.append({MODEL_BASED.key: {}})
    return replace(section, outcome=outcome, models=tuple(listed)) if listed else section


def checked_models(listed: Listed | None, faults: Faults) -> tuple[Model, ...]:
    """The models of the key `models`, or without that key the quick ones."""
    if listed is None:
        built_in = DEFAULT_REGISTRY.built_in(ChoiceModelSpec)
        listed = [{key: {}} for key, entry in built_in.items() if entry.is_quick]
    found: list[tuple[str, dict[str, Any]]] = []
    for position, entry in enumerate(listed):
        for key, given in entry.items():
            with faults.under("models", position):
                part = DEFAULT_REGISTRY.choice_model(key)
                for variant in _variants(part, given):
                    if len(found) == MAX_MODELS:
                        faults.add(f"has more than {MAX_MODELS} models; list fewer")
                        return ()
                    if options := checked_options(part, variant, faults, key):
                        found.append((key, to_data(options)))
    models = tuple(Model(_name(key, options, found), key, options) for key, options in found)
    if not faults.has("models"):
        faults.add_repeats([model.name for model in models], "models")
    return models


def _variants(part: ChoiceModelSpec, given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A list, for an option that takes one value, asks for a model with each."""
    fields = part.options.__pydantic_fields__
    single = {name for name, field in fields.items() if not isinstance(field.default, tuple)}
    values = [
        value if name in single and isinstance(value, tuple) and value else [value]
        for name, value in given.items()
    ]
    return (dict(zip(given, each, strict=True)) for each in product(*values))


def _name(key: str, options: Mapping[str, Any], found: Sequence[tuple[str, Any]]) -> str:
    alike = [other for other_key, other in found if other_key == key]
    words = [key]
    for name, value in options.items():
        if all(other[name] == value for other in alike):
            continue
        if isinstance(value, bool):
            words += [name] * value
        else:
            words += map(str, value if isinstance(value, list) else [value])
    return "_".join(words)

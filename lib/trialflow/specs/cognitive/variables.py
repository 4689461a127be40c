"""The variables of a cognitive task's trials, by which analyses divide and regress them."""

from trialflow.specs.schema import spec


@spec
class VariableFacts:
    """What some hundred trials have shown of a task's variables."""

    values: dict[str, int]
    """How many different values each had."""
    signed: dict[str, tuple[str, str]]
    """For each that is made here, the variables that give its size and its sign."""
    regressors: tuple[str, ...]
    """Those that a regression takes by default, in order."""


@spec
class SessionVariable:
    """What sessions of random choices have shown of one column of a task's trials."""

    values: tuple[float, ...]
    """In order; or none, if it has many."""
    usual_choices: tuple[int, ...]
    """For each of the `values`, the label after whose choice it is clearly likeliest; or -1."""
    largest: float
    """In size."""
    direction: int
    """1 if it is clearly higher where the last label is due than elsewhere, −1 if lower, or 0."""
    follows_answer: bool
    """Whether a trial's own answer changes it."""


@spec
class SessionVariables:
    """Those of a task, with its `label` and `reward`."""

    by_name: dict[str, SessionVariable]

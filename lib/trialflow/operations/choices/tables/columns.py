"""The columns of a `choices` record's tables, with their types."""

from collections.abc import Mapping

import pandas as pd

from trialflow.operations.choices.spec.subjects import STATUSES
from trialflow.operations.columns import of_type

WHO = of_type("str", "source", "subject", "group")
"""The columns that say whose row it is. They begin every table of a subject."""
_MODEL = {"model": "str"}
CURVE_PARAMETERS = ("bias", "width", "lapse_low", "lapse_high")
EFFECT_KEYS = ("effect", "variable", "value", "other")
"""The columns that say which effect a row is of."""
EFFECTS = (
    of_type("str", *EFFECT_KEYS)
    | {"n": "int64"}
    | of_type("float64", "estimate", "ci_lower", "ci_upper", "p_value", "p_holm")
)

COLUMNS: dict[str, dict[str, str]] = {
    "trials": of_type("int64", "session", "trial")
    | of_type("str", "status", "choice")
    | {"reward": "float64", "correct": "boolean", "rt": "float64"},
    "curves": {"value": "float64", "n": "int64"}
    | of_type("float64", "share", "ci_lower", "ci_upper")
    | of_type("float64", "accuracy", "accuracy_lower", "accuracy_upper", "rt_mean", "rt_median"),
    "psychometric": {"n": "int64"}
    | {name + ending: "float64" for name in CURVE_PARAMETERS for ending in ("", "_lower", "_upper")}
    | {"log_likelihood": "float64", "note": "str"},
    "stay": {"reward": "float64", "n": "int64"}
    | of_type("float64", "stay", "ci_lower", "ci_upper"),
    "chronometric": _MODEL | of_type("float64", "value", "share", "rt_mean"),
    "models": _MODEL
    | of_type("int64", "n", "n_parameters")
    | of_type("float64", "log_likelihood", "held_out_bits", "ci_lower", "ci_upper")
    | {"best": "boolean", "note": "str"},
    "folds": _MODEL | of_type("int64", "fold", "n") | {"held_out_bits": "float64"},
    "parameters": _MODEL
    | {"parameter": "str", "state": "Int64"}
    | of_type("float64", "value", "ci_lower", "ci_upper"),
    "effects": EFFECTS,
    "states": _MODEL | of_type("int64", "session", "trial", "state") | {"probability": "float64"},
    "weights": _MODEL
    | of_type("int64", "session", "trial")
    | {"parameter": "str"}
    | of_type("float64", "value", "ci_lower", "ci_upper"),
    "dynamics": _MODEL
    | {"choice": "str", "reward": "float64", "outcome": "str"}
    | of_type("float64", "logit", "next_logit"),
    "skipped": _MODEL | {"reason": "str"},
    "sessions": {"session": "int64"}
    | of_type("str", "status", "note", "label", "file")
    | of_type("Int64", "trials", *STATUSES, "successes")
    | of_type("float64", "score", "chance"),
    # `scored_by` is `correct` or `reward`. Without a `chance`, nothing is tested: `note` says why.
    "learning": {"scored_by": "str", "trials": "int64", "correct": "int64"}
    | of_type("float64", "score", "chance", "null_lower", "null_upper", "p_value")
    | of_type("Int64", "learning_trial", "evident_trial")
    | of_type("float64", "first_score", "last_score", "variance", "final_estimate")
    | {"note": "str"},
    "learning_curves": of_type("int64", "trial", "session")
    | of_type("float64", "estimate", "lower", "upper", "chance"),
}
"""The tables that are made a subject at a time, without the columns of `WHO`."""
COLUMNS |= {f"fitted_{name}": _MODEL | COLUMNS[name] for name in ("curves", "stay")}

FILES = of_type("str", "file", "sha256") | of_type(
    "int64", "rows", "filtered", "excluded", *STATUSES
)
"""The columns of the table `files`."""
GROUP_EFFECTS = of_type("str", "source", "group") | EFFECTS
"""The columns of the table `group_effects`."""
_GROUP_MEASURE = of_type("str", "source", "family", "model", "measure", "by", "group")
"""`family` is `performance` (score, learning_trial, rt), `psychometric` or `models`."""
GROUPS = (
    _GROUP_MEASURE
    | {"n": "int64", "learnt": "Int64"}
    | of_type("float64", "value", "ci_lower", "ci_upper")
)
"""The columns of the table `groups`."""
GROUP_CONTRASTS = (
    _GROUP_MEASURE
    | {"other": "str", "n": "int64", "n_other": "int64", "test": "str"}
    | {"sessions": "Int64", "choices": "Int64", "left_out": "int64"}
    | of_type("float64", "difference", "ci_lower", "ci_upper", "p_value", "p_holm")
    | {"note": "str"}
)
"""The columns of the table `group_contrasts`. Any `p_holm` below 5% may be claimed."""


def typed(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The table with all its columns, and their types. Those of the user's variables come last."""
    columns: Mapping[str, str] = WHO | COLUMNS[name]
    return table.reindex(columns=[*dict.fromkeys([*columns, *table.columns])]).astype(columns)

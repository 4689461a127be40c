"""The columns of a `behaviour` record's tables, with their types."""

from trialflow.operations.columns import of

CERTAIN = 1 - 1e-9
"""A `chance` above this leaves nothing to learn."""

WHO = of("str", "source", "subject", "group")
BLOCK = WHO | {"block": "int64", "protocol": "str", "repeat": "int64"}
_TRIPS = ("inbound_correct", "inbound_choices", "outbound_correct", "outbound_choices")
TOTALS = (
    "sessions",
    "visits",
    "choices",
    "successes",
    *_TRIPS,
    "crossings",
    "reentries",
    "returns",
    "disagreements",
)

COLUMNS = {
    "visits": WHO
    | of("int64", "session", "visit", "arm")
    | {"success": "boolean", "reason": "str", "protocol": "str", "block": "Int64", "trip": "str"}
    | {"guided": "bool", "food": "int64", "recorded_reward": "float64", "disagrees": "bool"}
    | {"time_s": "float64", "row": "Int64", "chance": "float64", "perseverative": "boolean"},
    "sessions": WHO
    | {"session": "int64"}
    | of("str", "status", "note", "label", "file", "protocol", "sequence")
    | of("Int64", "block", "visits", "choices", "successes")
    | of("float64", "score", "chance"),
    "rule_blocks": BLOCK
    | {"sequence": "str", "has_doors": "bool", "may_repeat": "bool"}
    | of("Int64", "first_session", "last_session", *TOTALS, "longest_run", "criterion_trial")
    | of("float64", "score", "chance", "null_lower", "null_upper", "p_value")
    | of("float64", "inbound_error_rate", "outbound_error_rate", "reentry_share", "return_share")
    | of("float64", "perseverative_share", "transition_entropy", "runs_z", "runs_p_value"),
    "learning": BLOCK
    | {"series": "str", "learning_trial": "Int64", "trials": "int64", "correct": "int64"}
    | of("float64", "chance", "variance", "final_estimate")
    | {"converged": "boolean", "evident_trial": "Int64"}
    | {"decline_trial": "Int64", "decline_p_value": "float64"},
    "curves": BLOCK
    | {"series": "str", "trial": "int64", "session": "int64", "success": "bool"}
    | of("float64", "estimate", "lower", "upper", "chance"),
    "transitions": BLOCK | of("int64", "from_arm", "to_arm", "count") | {"probability": "float64"},
    "runs": BLOCK | of("int64", "length", "count"),
    "strategies": BLOCK
    | {"strategy": "str", "best": "bool", "n": "int64", "n_parameters": "int64"}
    | of("float64", "log_likelihood", "bic", "left_out_log_likelihood")
    | of("float64", "alpha", "beta", "gamma", "p_stay", "p_shift")
    | {"bias": "str"},
    "fitted_curves": BLOCK
    | of("str", "strategy", "series")
    | of("int64", "first_trial", "last_trial")
    | of("float64", "mean", "lower", "upper"),
}
"""The tables that are made a subject at a time."""

SUBJECTS = WHO | of("Int64", *TOTALS, "longest_run")
FILES = {"file": "str", "sha256": "str"} | of(
    "int64", "rows", "visits", "filtered", "centre", "merged"
)
_STAGE = {"source": "str", "protocol": "str", "repeat": "int64", "measure": "str", "group": "str"}
GROUPS = _STAGE | {"n": "int64", "learnt": "Int64"} | of("float64", "value", "ci_lower", "ci_upper")
GROUP_CONTRASTS = (
    _STAGE
    | {"other": "str", "other_protocol": "str", "n": "int64", "n_other": "int64", "test": "str"}
    | of("int64", "sessions", "choices", "left_out")
    | of("float64", "difference", "ci_lower", "ci_upper", "p_value", "p_holm")
)

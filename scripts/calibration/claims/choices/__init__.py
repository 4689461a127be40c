"""What a `choices` operation says of subjects, their models and their groups."""

from calibration.claims.choices import (
    changing,
    comparison,
    curves,
    effects,
    groups,
    learners,
    learning,
)

SCENARIOS = [
    *effects.SCENARIOS,
    *curves.SCENARIOS,
    *changing.SCENARIOS,
    *learners.SCENARIOS,
    *comparison.SCENARIOS,
    *learning.SCENARIOS,
    *groups.SCENARIOS,
]

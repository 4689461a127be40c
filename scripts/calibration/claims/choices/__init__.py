"""What a `choices` operation says of subjects, their models and their groups."""

from calibration.claims.choices import curves, effects, groups, learning

SCENARIOS = [*effects.SCENARIOS, *curves.SCENARIOS, *learning.SCENARIOS, *groups.SCENARIOS]

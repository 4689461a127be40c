"""What a `choices` operation says of subjects, their models and their groups."""

from calibration.claims.choices import curves, effects

SCENARIOS = [*effects.SCENARIOS, *curves.SCENARIOS]

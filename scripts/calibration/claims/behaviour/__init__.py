"""What the report of a `behaviour` operation says of animals and of groups."""

from calibration.claims.behaviour import groups, subjects

SCENARIOS = [*subjects.SCENARIOS, *groups.SCENARIOS]

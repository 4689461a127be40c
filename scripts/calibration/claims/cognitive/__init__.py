"""What is said of networks on cognitive tasks, and of data sets of their trials."""

from calibration.claims.cognitive import intervals, readouts, verdicts
from calibration.scenario import Scenario

SCENARIOS: list[Scenario] = [*verdicts.SCENARIOS, *intervals.SCENARIOS, *readouts.SCENARIOS]

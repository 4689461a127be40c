"""A claim, a simulated truth to try it on, and the judging of how often it was right."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

MOST_FALSE_CLAIMS = 0.05
LEAST_COVERAGE = 0.93
SIMULATION_ERROR = 0.001
"""A target is missed if a method that just met it would do this badly less often than this.

It is small because the table has many rows, each of which can be unlucky.
"""


@dataclass(frozen=True)
class Outcome:
    """What the product said of one simulated study. None is for what it has no way to say."""

    claimed: bool | None = None
    """Whether it claimed the effect."""
    covered: float | None = None
    """Whether its 95% interval held the truth; of a band, at what share of its points."""


@dataclass(frozen=True)
class Scenario:
    claim: str
    """What a report says, such as "Two groups differ"."""
    truth: str
    """What is simulated, such as "identical groups of 8 animals"."""
    simulate: Callable[[np.random.Generator, int], Iterable[Outcome]]
    """Makes so many studies, and puts each through the code that jobs and reports run."""
    studies: int
    quick_studies: int = 0
    """How many of them the tests run."""
    least_power: float | None = None
    """How often a real effect must be claimed. Without it, every claim is false."""


@dataclass(frozen=True)
class Result:
    scenario: Scenario
    studies: int
    claims: float | None
    """The share of the studies with a claim: the power, or the rate of false claims."""
    coverage: float | None

    def misses(self) -> list[str]:
        """The targets that were missed by more than simulation error."""
        missed, least_power = [], self.scenario.least_power
        if self.claims is not None and least_power is None:
            if self._is_below(1 - self.claims, 1 - MOST_FALSE_CLAIMS):
                missed.append(f"{self.claims:.1%} false claims, above {MOST_FALSE_CLAIMS:.0%}")
        elif least_power is not None and self._is_below(self.claims or 0.0, least_power):
            missed.append(f"{self.claims or 0:.1%} power, below {least_power:.0%}")
        if self.coverage is not None and self._is_below(self.coverage, LEAST_COVERAGE):
            missed.append(f"{self.coverage:.1%} coverage, below {LEAST_COVERAGE:.0%}")
        return missed

    def _is_below(self, share: float, target: float) -> bool:
        successes = round(share * self.studies)
        return bool(special.bdtr(successes, self.studies, target) < SIMULATION_ERROR)


def run(scenario: Scenario, studies: int) -> Result:
    """The seed follows from the scenario's words, so that none is chosen."""
    seed = zlib.crc32(f"{scenario.claim}: {scenario.truth}".encode())
    outcomes = list(scenario.simulate(np.random.default_rng(seed), studies))
    claims = _share([outcome.claimed for outcome in outcomes])
    coverage = _share([outcome.covered for outcome in outcomes])
    if len(outcomes) != studies or (claims is None and coverage is None):
        raise ValueError(f"{scenario.truth!r} must give an outcome for each of {studies} studies")
    return Result(scenario, studies, claims, coverage)


def _share(values: list[float | None]) -> float | None:
    """A study without a value counts as 0, so that withholding an interval gains no coverage."""
    if all(value is None for value in values):
        return None
    return float(np.mean([value or 0.0 for value in values]))

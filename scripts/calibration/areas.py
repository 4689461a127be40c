"""The scenarios, by area. Each area is a module of `claims/` with a list named `SCENARIOS`."""

import importlib
import pkgutil

from calibration import claims
from calibration.scenario import Scenario

AREAS = tuple(module.name for module in pkgutil.iter_modules(claims.__path__))


def scenarios(area: str) -> list[Scenario]:
    return list(importlib.import_module(f"{claims.__name__}.{area}").SCENARIOS)

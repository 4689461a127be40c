"""Numbers and counts as a reader wants them."""

import math
from numbers import Integral

from trialflow.specs.plans.benchmark import ALPHA

MISSING = "n/a"


def signed(text: str) -> str:
    """With true minus signs."""
    return text.replace("-", "−")


def number(value: float | None) -> str:
    """Three significant digits, with a true minus sign and no exponent in the everyday range."""
    if value is None or not math.isfinite(value):
        return MISSING
    if isinstance(value, Integral) or 1e3 <= abs(value) < 1e9:
        text = f"{value:,.0f}"
    elif 1e-4 <= abs(value) < 1e3:
        text = f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"
    else:
        text = f"{value + 0.0:.3g}"
    return signed(text)


def rough(value: float) -> str:
    return signed(f"about {round(value, 2) + 0.0:g}")


def span(lower: float, upper: float) -> str:
    return MISSING if math.isnan(lower) else f"{number(lower)} to {number(upper)}"


def with_interval(mean: float, lower: float, upper: float) -> str:
    return number(mean) if math.isnan(lower) else f"{number(mean)} (95% CI {span(lower, upper)})"


def p_value(p: float) -> str:
    return MISSING if math.isnan(p) else f"{p:.2g}" if p > 1e-4 else "≤ 0.0001"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def share(value: float | None) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:.0%}"


def verdict(difference: float, lower: float, upper: float, p_holm: float) -> str:
    """A difference is claimed only if the corrected test and the interval both show it."""
    if math.isnan(lower):
        return "cannot be compared with"
    if p_holm < ALPHA and (lower > 0 or upper < 0):
        return "scored higher than" if difference > 0 else "scored lower than"
    return "did not clearly differ from"


def marked(source: str, name: str) -> str:
    return name if source == "animal" else f"{name} (simulated)"

"""Numbers and counts as a reader wants them."""

import math
from numbers import Integral

MISSING = "n/a"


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
    return text.replace("-", "−")


def rough(value: float) -> str:
    return f"about {round(value, 2) + 0.0:g}".replace("-", "−")


def span(lower: float, upper: float) -> str:
    return MISSING if math.isnan(lower) else f"{number(lower)} to {number(upper)}"


def with_interval(mean: float, lower: float, upper: float) -> str:
    return number(mean) if math.isnan(lower) else f"{number(mean)} (95% CI {span(lower, upper)})"


def p_value(p: float) -> str:
    return MISSING if math.isnan(p) else f"{p:.2g}" if p > 1e-4 else "≤ 0.0001"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"

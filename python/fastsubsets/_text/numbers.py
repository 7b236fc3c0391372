"""R's rules for printing columns of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable

SMALLEST_P = 2.220446049250313e-16
STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
STAR_LEGEND = ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]


def column(values: Iterable[float], digits: int, missing: str = "NaN") -> list[str]:
    """Use the fewest decimals that show every number to `digits` significant digits.

    Trailing zeros do not count, and scientific notation is used where it is narrower.
    """
    numbers = [float(value) + 0.0 for value in values]  # Adding zero drops the sign of -0.
    decimals, significant, whole, sign = 0, 1, 1, 0
    for number in filter(math.isfinite, numbers):
        mantissa, _, power = f"{abs(number):.{digits - 1}e}".partition("e")
        needed = max(len(mantissa.rstrip("0")) - 1, 1)
        significant = max(significant, needed)
        decimals = max(decimals, needed - int(power) - 1)
        whole = max(whole, max(int(power) + 1, 1) + (number < 0))
        sign |= number < 0
    fixed_width = whole + decimals + (decimals > 0)
    scientific_width = sign + significant + (significant > 1) + len("e+00")
    spec = f".{decimals}f" if fixed_width <= scientific_width else f".{significant - 1}e"
    return [written(number, spec, missing) for number in numbers]


def written(number: float, spec: str, missing: str = "NaN") -> str:
    """Format one number, with R's words for those that are not finite."""
    if math.isfinite(number):
        return format(number, spec)
    return missing if math.isnan(number) else "Inf" if number > 0 else "-Inf"


def zapped(values: Iterable[float], digits: int = 5) -> list[float]:
    """Round so that the largest number keeps about `digits` significant digits."""
    numbers = [float(value) for value in values]
    largest = max(map(abs, filter(math.isfinite, numbers)), default=0.0)
    decimals = max(0, round(digits - math.log10(largest))) if largest else digits
    return [round(number, decimals) for number in numbers]


def estimates(values: Iterable[float]) -> list[str]:
    """Format coefficients and their standard errors, as one column."""
    numbers = [float(value) for value in values]
    least = min((abs(x) for x in numbers if x and math.isfinite(x)), default=1.0)
    decimals = max(1, 3 - math.floor(math.log10(least)))
    return column((round(number, decimals) for number in numbers), 4)


def p_values(values: Iterable[float], digits: int, missing: str = "NaN") -> list[str]:
    """Format p-values: the tiny ones as a column of their own, and the least as a bound."""
    numbers = [float(value) for value in values]
    cells = [missing] * len(numbers)
    for low, high in ((1e-4, math.inf), (SMALLEST_P, 1e-4)):
        places = [i for i, p in enumerate(numbers) if low <= p < high]
        for i, cell in zip(places, column((numbers[i] for i in places), digits), strict=True):
            cells[i] = cell
    # The bound is shortened to suit the width of the other numbers.
    others = [len(cell) for p, cell in zip(numbers, cells, strict=True) if p >= SMALLEST_P]
    widest = max(others, default=2 * digits)
    bound = "<2e-16" if widest < 7 else "< 2e-16" if widest < 8 or digits < 4 else "< 2.2e-16"
    return [bound if p < SMALLEST_P else cell for p, cell in zip(numbers, cells, strict=True)]


def stars(p: float) -> str:
    """R's mark of significance."""
    return next((mark for level, mark in STARS if p < level), "")

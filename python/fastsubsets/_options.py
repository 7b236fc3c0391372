"""Checks of the options that users pass."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real

from ._limits import MAX_N_BEST, check_limit


def one_of(option: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def whole(option: str, value: object, least: int = 0) -> int:
    if type(value) is not int and isinstance(value, Integral) and not isinstance(value, bool):
        value = int(value)
    if type(value) is not int or value < least:
        raise ValueError(f"{option} must be a whole number of {least} or more, not {value!r}")
    return value


def between(option: str, value: object, low: float, high: float = math.inf) -> float:
    is_number = isinstance(value, (float, Real)) and not isinstance(value, bool)
    if not (is_number and low <= (number := float(value)) <= high):  # type: ignore[arg-type]
        span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{option} must be a number {span}, not {value!r}")
    return number


def checked_n_best(n_best: object) -> int:
    check_limit(count := whole("n_best", n_best, 1), MAX_N_BEST, "models (n_best)")
    return count

"""The functions of a formula that act row by row, and those that sum up a column."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from .columns import Categorical, Floats, as_factor, as_numbers, is_missing, logical


def numbers(value: Any) -> Floats:
    if isinstance(value, str):
        raise ValueError(f"{value!r} is not a number")
    return as_numbers(value, "an operand")


def _arithmetic(function: Callable[..., Any], *args: Any) -> Any:
    """In float64, so that small integers cannot overflow."""
    operands = [numbers(arg) for arg in args]
    if isinstance(function, np.ufunc) and len(args) != function.nin:  # One more would be `out`.
        raise ValueError(f"{function.__name__} takes {function.nin} argument(s)")
    result = function(*operands)
    if result.dtype.kind != "b":
        return result
    return logical(result, reduce(operator.or_, map(np.isnan, operands)))


def _is_blank(value: Any) -> bool:
    """Text that is missing in every row, as in one piece of the data, arrives as NaN."""
    return isinstance(value, np.ndarray) and value.ndim == 1 and bool(np.isnan(value).all())


def _compare(test: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    def is_factor(value: Any) -> bool:
        return isinstance(value, Categorical) and not value.is_logical

    if _is_blank(left) or _is_blank(right):
        return logical(False, is_missing(left if _is_blank(left) else right))
    if is_factor(right) and not is_factor(left) and test in (operator.eq, operator.ne):
        left, right = right, left
    if not is_factor(left) or test not in (operator.eq, operator.ne):
        return _arithmetic(test, left, right)
    if isinstance(right, Categorical):
        same = left.codes == right.reordered(left.levels).codes
        return logical(test(same, True), is_missing(left) | is_missing(right))
    return logical(left.spread((test(k, right) for k in left.levels), 0, bool), is_missing(left))


def _is_in(value: Any, choices: Any) -> Categorical:
    choices = choices if isinstance(choices, tuple) else (choices,)
    value = as_factor(value) if _is_blank(value) else value
    if isinstance(value, Categorical):
        return logical(value.spread((k in choices for k in value.levels), False, bool))
    return logical(np.isin(value, numbers(choices)))


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    truth = numbers(test)
    if isinstance(yes, str) and isinstance(no, str):
        levels = sorted({yes, no})
        codes = np.where(truth != 0, levels.index(yes), levels.index(no))
        return Categorical(np.where(np.isnan(truth), -1, codes), tuple(levels))
    return np.where(np.isnan(truth), np.nan, np.where(truth != 0, numbers(yes), numbers(no)))


def _factor(value: Any, levels: tuple[Any, ...] | None = None) -> Categorical:
    return as_factor(value) if levels is None else as_factor(value).reordered(levels)


def _log(x: Any, base: Any = None) -> Any:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base))


def _round(x: Any, digits: float = 0) -> Any:
    return np.round(numbers(x), int(digits))


_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_NUMPY_NAMES = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power", "%%": "mod",
    "%/%": "floor_divide", "&": "logical_and", "|": "logical_or", "!": "logical_not",
    "ceiling": "ceil", "pmin": "minimum", "pmax": "maximum", "clip": "clip",
    **{name: name for name, f in vars(np).items() if isinstance(f, np.ufunc) and not f.signature},
}  # fmt: skip

ROW_WISE: dict[str, Callable[..., Any]] = {
    **{name: partial(_arithmetic, getattr(np, f)) for name, f in _NUMPY_NAMES.items()},
    **{name: partial(_compare, getattr(operator, f)) for name, f in _COMPARISONS.items()},
    **dict.fromkeys(("factor", "as.factor", "C"), _factor),
    **dict.fromkeys(("ifelse", "where"), _ifelse),
    **dict.fromkeys(("is.na", "isna", "isnan"), lambda x: logical(is_missing(x))),
    **dict.fromkeys(("offset", "as.numeric"), numbers),
    "I": lambda x: x,
    "c": lambda *values: values,
    "%in%": _is_in,
    "relevel": lambda x, ref: as_factor(x),  # `with_baselines` does the rest.
    "log": _log,
    "round": _round,
}

SUMMARIES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mean", "nanmean"), np.mean),
    **dict.fromkeys(("median", "nanmedian"), np.median),
    **dict.fromkeys(("sd", "std"), lambda x, ddof=1: np.std(x, ddof=ddof)),
    "var": lambda x, ddof=1: np.var(x, ddof=ddof),
    "np.std": lambda x, ddof=0: np.std(x, ddof=ddof),
    "np.var": lambda x, ddof=0: np.var(x, ddof=ddof),
    "min": lambda x: np.min(x),
    "max": lambda x: np.max(x),
    "sum": lambda x: np.sum(x),
    "quantile": lambda x, probs: np.quantile(x, probs),
}

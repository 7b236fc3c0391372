"""Transforms that learn from the rows, with R's arguments.

Each takes finite numbers and a `state`, which it fills if it is empty and otherwise obeys.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._limits import MAX_LEVELS, check_limit
from .columns import Floats

Learnt = dict[str, Any]


def _formulaic(name: str, state: Learnt, x: Floats, **options: Any) -> Floats:
    from formulaic.transforms import TRANSFORMS

    result = TRANSFORMS[name](x, _state=state, **options)
    if isinstance(result, dict):
        result = np.column_stack(list(result.values()))
    return np.asarray(result)


def _count(value: Any, what: str) -> Any:
    if value is None:
        return None
    if not isinstance(value, float) or not value.is_integer() or value < 1:
        raise ValueError(f"{what} must be a positive whole number")
    check_limit(value, MAX_LEVELS, "columns in a basis")
    return int(value)


def _knots(knots: Any) -> Any:
    check_limit(np.size(knots), MAX_LEVELS, "columns in a basis")
    return None if knots is None else np.sort(knots, axis=None)


def _scale(state: Learnt, x: Floats, center: Any = True, scale: Any = True) -> Floats:
    if np.ndim(center) or np.ndim(scale):
        raise ValueError("center and scale must each be TRUE, FALSE or one number")
    if not state and scale is True and x.min() == x.max():
        scale = False  # A constant is then a dependent column, not a column of NaN.
    return _formulaic("scale", state, x, center=center, scale=scale)


def _poly(state: Learnt, x: Floats, degree: Any = 1.0, *, raw: bool = False) -> Floats:
    degree = _count(degree, "the degree")
    if not (state or raw) and degree >= len(np.unique(x)):
        raise ValueError("the degree must be less than the number of distinct values")
    return _formulaic("poly", state, x, degree=degree, raw=raw)


def _bs(
    state: Learnt,
    x: Floats,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3.0,
    intercept: bool = False,
    Boundary_knots: Any = (None, None),
    **python_options: Any,
) -> Floats:
    options = {
        "df": _count(df, "df"),
        "knots": _knots(knots),
        "degree": _count(degree, "the degree"),
        "include_intercept": intercept,
        "lower_bound": Boundary_knots[0],
        "upper_bound": Boundary_knots[1],
        "extrapolation": "extend",
    }
    return _formulaic("bs", state, x, **options | python_options)


def _ns(
    state: Learnt, x: Floats, df: Any = 1.0, knots: Any = None, Boundary_knots: Any = None
) -> Floats:
    """Cubic B-splines, less the first, turned so that the curvature is zero at both ends."""
    from scipy.interpolate import BSpline

    if not state:
        low, high = (x.min(), x.max()) if Boundary_knots is None else Boundary_knots
        if knots is None:
            shares = np.linspace(0, 1, _count(df, "df") + 1)[1:-1]
            knots = np.quantile(x[(low <= x) & (x <= high)], shares)
        inner = _knots(knots)
        if not (low < high and np.all((low < inner) & (inner < high))):
            raise ValueError("the knots must lie strictly inside the range of the values")
        state["knots"] = np.r_[[low] * 4, inner, [high] * 4]
    ends = state["knots"][[0, -1]]
    basis = np.eye(len(state["knots"]) - 4)[:, 1:]
    curvature = BSpline(state["knots"], basis, 3)(ends, nu=2)
    natural = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    spline, inside = BSpline(state["knots"], basis @ natural, 3), np.clip(x, *ends)
    values: Floats = spline(inside)
    beyond = x != inside
    values[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], nu=1)
    return values


def _regression_spline(
    name: str, state: Learnt, x: Floats, df: Any = None, knots: Any = None
) -> Floats:
    """mgcv's basis, centred, since the whole basis would repeat the intercept."""
    return _formulaic(
        name, state, x, df=_count(df, "df"), knots=_knots(knots), constraints="center"
    )


TRANSFORMS: dict[str, Callable[..., Floats]] = {
    "scale": _scale,
    "center": partial(_scale, scale=False),
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "cr": partial(_regression_spline, "cr"),
    "cc": partial(_regression_spline, "cc"),
}


def learns_nothing(name: str, options: dict[str, Any]) -> bool:
    """Whether these options leave a transform nothing to learn from the rows."""
    if name == "scale":
        return options.get("center", True) is not True and options.get("scale", True) is not True
    if name == "poly":
        return options.get("raw") is True
    has_ends = "Boundary_knots" in options or {"lower_bound", "upper_bound"} <= options.keys()
    return name in ("bs", "ns") and "knots" in options and has_ends

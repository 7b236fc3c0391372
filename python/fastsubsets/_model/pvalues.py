"""The partial F test, with p-values that can be ranked after they underflow."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .._core import Floats

UNDERFLOW = 1e-280
SERIES_TERMS = 200


@np.errstate(divide="ignore", invalid="ignore")
def partial_f(
    smaller_rss: ArrayLike, larger_rss: ArrayLike, df: ArrayLike, df_resid: ArrayLike, tss: float
) -> Floats:
    """F for the `df` coefficients that only the larger model has; NaN without degrees of freedom.

    The residuals of a perfect fit are rounding errors, so nothing can improve on them.
    """
    gain = np.maximum(np.subtract(smaller_rss, larger_rss), 0.0)
    f = gain / df / np.divide(larger_rss, df_resid)
    f = np.where(np.less_equal(smaller_rss, _core.PERFECT_FIT * tss), 0.0, f)
    return np.where(np.minimum(df, df_resid) > 0, f, np.nan)


def f_tail(f: ArrayLike, df: ArrayLike, df_resid: ArrayLike) -> Floats:
    """The upper tail of the F distribution."""
    from scipy.special import fdtrc

    return np.asarray(fdtrc(np.asarray(df), np.asarray(df_resid), np.asarray(f, dtype=float)))


def log_f_tail(f: float, df: int, df_resid: int) -> float:
    """The logarithm of `f_tail`, which is accurate where the tail itself is 0."""
    from scipy.special import betaln

    p = float(f_tail(f, df, df_resid))
    if p > UNDERFLOW:
        return math.log(p)
    if math.isinf(f):
        return -math.inf
    # The tail is an incomplete beta function. This far out, its hypergeometric series in the odds
    # x / (1 - x) falls fast.
    a, b, odds = df_resid / 2, df / 2, df_resid / df / f
    k = np.arange(SERIES_TERMS)
    series = 1 + np.cumprod((b - 1 - k) / (a + 1 + k) * odds).sum()
    leading = a * math.log(odds) - (a + b - 1) * math.log1p(odds) - math.log(a) - betaln(a, b)
    return float(leading + math.log(series))


def t_quantile(level: float, df: int) -> float:
    """The multiple of a standard error that a two-sided interval of this level spans each way."""
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, not {level!r}")
    return float(stdtrit(df, (1 + level) / 2))

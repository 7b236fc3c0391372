"""The coefficients of one model, and what they give for rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._result import read_only

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .._core import Floats
    from .._input import Design


class Coefficients:
    """A least-squares fit in R's coding. Rows are centred first, so huge means cost no digits."""

    def __init__(self, design: Design, terms: Sequence[int]) -> None:
        factor, first = design.factor, int(design.intercept)
        self.columns, names, self.owners = design.coding(terms)
        self.names = ("(Intercept)",) * first + tuple(names)
        values, self.root = factor.fit(self.columns)
        self.values = read_only(values)
        self.unit_errors = np.where(
            np.isnan(values), np.nan, np.hypot.reduce(self.root, 1, initial=0)
        )
        self.slopes = np.where(np.isnan(values), 0.0, values)[first:]
        self.slope_root = self.root[first:]
        self.means, self.mean_response = factor.means[self.columns], float(factor.means[-1])
        self.mean_variance = first / factor.weight

    def centred(self, X: NDArray[Any]) -> Floats:
        """The model's columns of the design's own rows, less their means."""
        centred: Floats = (
            X.take(self.columns, axis=1) if X.flags.c_contiguous else X[:, self.columns]
        )
        centred = centred.astype(np.float64, copy=False)
        centred -= self.means
        return centred

    def unit_variance(self, centred: Floats) -> Floats:
        """The variance of each row's fitted value, over that of an error of weight 1."""
        whitened = centred @ self.slope_root
        return np.asarray(self.mean_variance + np.vecdot(whitened, whitened))

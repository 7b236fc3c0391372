"""In each fold, search the training rows, and score the winner of each size on the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._core import Factor
from ._input import Design, Rows, split, subset
from ._resampling import on_part
from ._subsets import Method, find_subsets

if TYPE_CHECKING:
    from ._core import Floats, Ints
    from ._folds import Fold
    from ._problem import Problem
    from ._run import RunOptions

# Residuals are worked out in blocks of about this many, which stay in cache.
BLOCK_CELLS = 1 << 16
# Below this many models, fitting each by itself is the quicker way.
LONG_PATH = 32
# With fewer rows than this for each column, merging factors costs more than reading the rows.
ROWS_TO_MERGE = 8


class FoldErrors(NamedTuple):
    sizes: Ints
    mse: Floats
    weight: float
    """The mean weight of the test rows."""
    gap: float

    def at(self, sizes: Ints) -> Floats:
        """For a size beyond the rank of the training rows, their largest model stands in."""
        return self.mse[np.maximum(np.searchsorted(self.sizes, sizes, "right") - 1, 0)]


def with_factors(design: Design, folds: Sequence[Fold], threads: int | None) -> Sequence[Fold]:
    """Where the folds part tall data, read each row once, and merge the factors of the parts."""
    rows, p = design.require_rows("cross-validation"), design.factor.p
    is_tall = len(rows.y) >= max(len(folds), ROWS_TO_MERGE) * p
    if rows.sources is not None or not is_tall or any(fold.train is not None for fold in folds):
        return folds
    uses = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=len(rows.y))
    if (uses != 1).any():
        return folds
    parts = [subset(design, fold.test, threads=threads).factor for fold in folds]
    heads = list(accumulate(parts[:-1], Factor.merge))
    tails = list(accumulate(parts[:0:-1], Factor.merge))[::-1]
    others = [tails[0], *map(Factor.merge, heads[:-1], tails[1:]), heads[-1]]
    return [fold._replace(factor=factor) for fold, factor in zip(folds, others, strict=True)]


def fold_errors(whole: Problem, method: Method, options: RunOptions, fold: Fold) -> FoldErrors:
    rows = whole.design.require_rows("cross-validation")
    if fold.factor is None:
        train = fold.training_rows(len(rows.y))
        part, test = split(whole.design, train, fold.test, threads=options.threads)
    else:
        part = replace(whole.design, factor=fold.factor, rows=None)
        weights = None if rows.weights is None else rows.weights[fold.test]
        test = Rows(rows.X[fold.test], rows.y[fold.test], weights)
    problem, idle = on_part(whole, part)
    found = find_subsets(problem, method, 1, options)
    models = [terms for terms, _, _ in found._scored]
    weights = np.ones(len(test.y)) if test.weights is None else test.weights
    mse = squared_errors(part, models, test, weights) / weights.sum()
    if np.isnan(mse).any():
        raise ValueError("an expression of the formula is undefined in the held-out rows")
    sizes = np.array([len(terms) for terms in models]) + len(idle)
    return FoldErrors(sizes, mse, float(weights.mean()), found.gap)


def squared_errors(
    part: Design, models: Sequence[Sequence[int]], test: Rows, weights: Floats
) -> Floats:
    """The weighted sum of each model's squared errors, from one product with the test rows."""
    used, slopes = slopes_of(part.factor, [part.layout.coding(terms)[0] for terms in models])
    means, total = part.factor.means, np.zeros(len(models))
    height = max(BLOCK_CELLS // max(slopes.shape), 64)
    for start in range(0, len(test.y), height):
        rows = slice(start, start + height)
        errors = (test.X[rows, used] - means[used]) @ slopes - (test.y[rows, None] - means[-1])
        total += weights[rows] @ np.square(errors, out=errors)
    return total


def slopes_of(factor: Factor, models: Sequence[list[int]]) -> tuple[list[int], Floats]:
    """The columns that these models use, and their slopes in each model."""
    used, first = list(dict.fromkeys(chain.from_iterable(models))), int(factor.intercept)
    if len(models) > LONG_PATH and all(set(a) <= set(b) for a, b in pairwise(models)):
        values, root = factor.fit(used)
        if not np.isnan(values).any():
            # The root is triangular, so one fit holds those of all its leading columns.
            root, path = root[first:, first:], np.zeros((len(used), len(used) + 1))
            np.cumsum(root * np.linalg.solve(root, values[first:]), axis=1, out=path[:, 1:])
            return used, path[:, [len(columns) for columns in models]]
    place = {column: row for row, column in enumerate(used)}
    slopes = np.zeros((len(used), len(models)))
    slopes[
        [place[column] for columns in models for column in columns],
        np.repeat(np.arange(len(models)), [len(columns) for columns in models]),
    ] = np.concatenate([factor.fit(columns)[0][first:] for columns in models])
    slopes[np.isnan(slopes)] = 0
    return used, slopes

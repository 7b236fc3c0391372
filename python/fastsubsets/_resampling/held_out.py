"""In each fold, search the training rows, and score the winner of each size on the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import Factor, reduce
from .._input import Design, Rows, split
from .._search.subsets import Method, find_subsets
from .repeat import on_part

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .._core import Floats, Ints
    from .._problem import Problem
    from .._search.run import RunOptions
    from .folds import Fold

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
    read = partial(reduce, intercept=design.intercept, epsilons=rows.epsilons, threads=threads)
    parts = [read(*_arrays(rows, fold.test)) for fold in folds]
    heads = list(accumulate(parts[:-1], Factor.merge))
    tails = list(accumulate(parts[:0:-1], Factor.merge))[::-1]
    others = [tails[0], *map(Factor.merge, heads[:-1], tails[1:]), heads[-1]]
    return [fold._replace(factor=factor) for fold, factor in zip(folds, others, strict=True)]


def _arrays(rows: Rows, chosen: Ints) -> tuple[NDArray[Any], Floats, Floats | None]:
    return rows.X[chosen], rows.y[chosen], None if rows.weights is None else rows.weights[chosen]


def fold_errors(whole: Problem, method: Method, options: RunOptions, fold: Fold) -> FoldErrors:
    rows = whole.design.require_rows("cross-validation")
    if fold.factor is None:
        train = fold.training_rows(len(rows.y))
        part, test = split(whole.design, train, fold.test, threads=options.threads)
    else:
        part = replace(whole.design, factor=fold.factor, rows=None)
        test = Rows(*_arrays(rows, fold.test))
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
    layout = part.layout
    columns = models if layout.is_plain else [layout.coding(terms)[0] for terms in models]
    used, slopes = slopes_of(part.factor, columns)
    means, total = part.factor.means, np.zeros(len(models))
    height = max(BLOCK_CELLS // max(slopes.shape), 64)
    for start in range(0, len(test.y), height):
        rows = slice(start, start + height)
        errors = (test.X[rows, used] - means[used]) @ slopes - (test.y[rows, None] - means[-1])
        total += weights[rows] @ np.square(errors, out=errors)
    return total


def slopes_of(factor: Factor, models: Sequence[Sequence[int]]) -> tuple[Ints, Floats]:
    """The columns that these models use, and their slopes in each model."""
    first, counts = int(factor.intercept), list(map(len, models))
    if len(models) > LONG_PATH and all(set(a) <= set(b) for a, b in pairwise(models)):
        used = list(dict.fromkeys(chain.from_iterable(models)))
        values, root = factor.fit(used)
        if not np.isnan(values).any():
            # The root is triangular, so one fit holds those of all its leading columns.
            root, path = root[first:, first:], np.zeros((len(used), len(used) + 1))
            np.cumsum(root * np.linalg.solve(root, values[first:]), axis=1, out=path[:, 1:])
            return np.array(used), path[:, counts]
    held = np.fromiter(chain.from_iterable(models), np.int64)
    is_used = np.zeros(factor.p, dtype=bool)
    is_used[held] = True
    columns = is_used.nonzero()[0]
    values = np.concatenate([factor.fit(model)[0][first:] for model in models])
    values[np.isnan(values)] = 0
    slopes = np.zeros((len(columns), len(models)))
    slopes[columns.searchsorted(held), np.arange(len(models)).repeat(counts)] = values
    return columns, slopes

"""From a recipe and one table of rows to a Design."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._limits import MAX_COLUMNS, MAX_EXPANDED_CELLS, MAX_FACTOR_CELLS, check_limit
from .columns import Categorical, Column, Floats
from .design import Design, Place, Rows
from .layout import Layout
from .levels import layout_of
from .recipe import Recipe
from .rounding import column_epsilons
from .sample import Losses, Sample, blocks, take_sample
from .table import Table

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
"""What `reduce` reads in place."""

# A block that is reduced by itself has enough rows to share among threads, and enough for each
# column that merging is cheap.
_ROWS_TO_REDUCE = 1 << 15
_ROWS_PER_COLUMN = 8


def assemble(
    recipe: Recipe,
    table: Table,
    keep_rows: bool,
    threads: int | None,
    *,
    trusting: bool = True,
    is_whole: bool = True,
) -> Design:
    """`trusting` saves a pass over complete data, by leaving it to `reduce` to find a NaN.

    `is_whole` is false for a resample, whose levels are taken as they come.
    """
    trusting = trusting and all(isinstance(variable, str) for _, variable in recipe.labelled)
    losses = Losses()
    sample = take_sample(recipe, table, losses, trusting=trusting)
    if not sample.n:
        losses.report(0)
    layout = layout_of(recipe, sample, is_whole=is_whole)
    check_shape(sample.n, layout.p)
    epsilons = column_epsilons(layout, sample, table, may_cancel=True)
    rows = _keep_rows(layout, sample, table, epsilons) if keep_rows else None
    factor = reduce_sample(layout, sample, table, epsilons, threads, rows, trusting=trusting)
    if factor is None:
        del rows
        return assemble(recipe, table, keep_rows, threads, trusting=False, is_whole=is_whole)
    losses.report(sample.n)
    weighted = sample.weights is not None
    return Design(table.response, factor, layout, rows, losses.rows, weighted, state=sample.state)


def check_shape(n: int, p: int) -> None:
    check_limit(p, MAX_COLUMNS, "columns")
    check_limit(min(n, p) * p, MAX_FACTOR_CELLS, "numbers in the factor of the rows and columns")


def reduce_sample(
    layout: Layout,
    sample: Sample,
    table: Table,
    epsilons: Floats,
    threads: int | None,
    rows: Rows | None = None,
    *,
    trusting: bool = False,
) -> _core.Factor | None:
    """The factor, from `rows` if they were kept, or None if a trusted value was not finite."""
    intercept = layout.recipe.intercept
    reduce = functools.partial(
        _core.reduce, intercept=intercept, epsilons=epsilons, threads=threads
    )
    floats = [v for v in sample.values if isinstance(v, np.ndarray) and v.dtype in FLOAT_TYPES]
    start, factor = 0, None
    try:
        if rows is not None:
            return reduce(rows.X, rows.y, rows.weights)
        if layout.is_plain and len(floats) == layout.p > 0:
            return reduce(floats, sample.y, _zero_where_unusable(sample))
        for block in blocks(sample.n, layout.p, max(_ROWS_TO_REDUCE, _ROWS_PER_COLUMN * layout.p)):
            start, X = block.start, _expand(layout, sample, block.start, block.stop)
            part = reduce(X, sample.usable(sample.y, block), sample.usable(sample.weights, block))
            factor = factor.merge(part) if factor else part
    except _core.NonFiniteError as error:
        if not trusting:  # All was screened, so a product has overflowed.
            row, column = error.args
            row = int(sample.usable(np.arange(table.n))[start + row])
            raise table.infinite_value(
                (*layout.column_names, table.response)[column], row
            ) from None
        return None
    return factor


def _zero_where_unusable(sample: Sample) -> Floats | None:
    if sample.kept is None:
        return sample.weights
    weights = np.zeros(len(sample.y))
    weights[sample.kept] = 1.0 if sample.weights is None else sample.usable(sample.weights)
    return weights


def _expand(layout: Layout, sample: Sample, start: int, stop: int) -> Floats:
    """Every column, in these of the usable rows."""
    X = np.empty((stop - start, layout.p), order="F")
    for block in blocks(*X.shape):
        rows = slice(start + block.start, start + block.stop)
        values = [sample.usable(value, rows) for value in sample.values]
        if layout.is_plain:
            for column, value in zip(X[block].T, values, strict=True):
                column[:] = value
        else:
            layout.fill(X[block], layout.index, dict(enumerate(values)))
    return X


def _keep_rows(layout: Layout, sample: Sample, table: Table, epsilons: Floats) -> Rows:
    if layout.p > len(table.columns):
        what, advice = "numbers in the expanded rows", "keep_rows=False does not store them"
        check_limit(sample.n * layout.p, MAX_EXPANDED_CELLS, what, advice)
    return Rows(
        X=_expand(layout, sample, 0, sample.n),
        y=_own(sample, sample.y),
        weights=_own(sample, sample.weights),
        offset=_own(sample, sample.offset),
        kept=sample.kept,
        labels=table.labels if sample.kept is None else sample.usable(table.labels),
        sources=_sources(layout, sample, table),
        epsilons=epsilons,
    )


def _own(sample: Sample, column: Any) -> Any:
    """The usable rows of a column, in memory that the caller cannot change."""
    if isinstance(column, Categorical):
        return Categorical(_own(sample, column.codes), column.levels)
    return sample.usable(column) if column is None or sample.kept is not None else column.copy()


def _sources(layout: Layout, sample: Sample, table: Table) -> Mapping[str, Column | Place] | None:
    if not (layout.levels or layout.recipe.stateful):
        return None
    places = {x: layout.index.get(((v, None),)) for v, x in enumerate(layout.recipe.variables)}
    return {
        name: (place, column.dtype)
        if (place := places.get(name)) is not None and isinstance(column, np.ndarray)
        else _own(sample, column)
        for name, column in table.columns.items()
    }

"""From a recipe and one table of rows to a Design."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce as fold
from typing import Any

import numpy as np

from .. import _core
from .._limits import MAX_COLUMNS, MAX_EXPANDED_CELLS, MAX_FACTOR_CELLS, check_limit
from .columns import EPSILON, Categorical, Column, Floats
from .design import Design, Rows
from .layout import Layout
from .levels import layout_of
from .recipe import Recipe
from .sample import Losses, Sample, blocks, take_sample
from .table import Table

# A block that is reduced by itself has this many rows for each column, so that merging is cheap.
_ROWS_PER_COLUMN = 8


def assemble(
    recipe: Recipe,
    table: Table,
    *,
    keep_rows: bool,
    threads: int | None,
    trusting: bool = True,
    check_text: bool = True,
) -> Design:
    """`trusting` saves a pass over complete data, by leaving it to `reduce` to find a NaN."""
    trusting = trusting and all(isinstance(variable, str) for _, variable in recipe.labelled)
    losses = Losses()
    sample = take_sample(recipe, table, losses, trusting=trusting)
    if not sample.n:
        losses.report(0)
    layout = layout_of(recipe, sample, check_text=check_text)
    rows = _keep_rows(layout, sample, table) if keep_rows else None
    try:
        factor = reduce_sample(layout, sample, table, threads, rows, trusting=trusting)
    except _core.NonFiniteError:
        del rows
        return assemble(
            recipe,
            table,
            keep_rows=keep_rows,
            threads=threads,
            trusting=False,
            check_text=check_text,
        )
    losses.report(sample.n)
    is_weighted = sample.weights is not None
    return Design(
        table.response, factor, layout, rows, losses.rows, is_weighted, state=sample.state
    )


def check_shape(n: int, p: int) -> None:
    check_limit(p, MAX_COLUMNS, "columns")
    check_limit(min(n, p) * p, MAX_FACTOR_CELLS, "numbers in the factor of the rows and columns")


def reduce_sample(
    layout: Layout,
    sample: Sample,
    table: Table,
    threads: int | None,
    rows: Rows | None = None,
    *,
    trusting: bool,
) -> _core.Factor:
    """The factor, from `rows` if they were kept. It raises NonFiniteError only if `trusting`."""
    check_shape(sample.n, layout.p)
    epsilons = _epsilons(layout, sample)

    def reduce(X: _core.Matrix, y: Floats, weights: Floats | None, start: int) -> _core.Factor:
        intercept = layout.recipe.intercept
        try:
            return _core.reduce(
                X, y, weights, intercept=intercept, epsilons=epsilons, threads=threads
            )
        except _core.NonFiniteError as error:
            if trusting:
                raise
            # Only a product, or the response less the offset, can still have overflowed.
            row, column = error.args
            row = int(sample.usable(np.arange(table.n))[start + row])
            raise table.infinite_value(
                (*layout.column_names, table.response)[column], row
            ) from None

    def reduce_block(block: slice) -> _core.Factor:
        X = np.empty((block.stop - block.start, layout.p), order="F")
        _fill(X, layout, sample, block)
        weights = sample.usable(sample.weights, block)
        return reduce(X, sample.usable(sample.y, block), weights, block.start)

    if rows is not None:
        return reduce(rows.X, rows.y, rows.weights, 0)
    floats = [v for v in sample.values if isinstance(v, np.ndarray) and v.dtype in ("f8", "f4")]
    if layout.is_plain and len(floats) == layout.p > 0:
        weights = sample.weights
        if sample.kept is not None:
            weights = np.zeros(table.n)
            weights[sample.kept] = 1.0 if sample.weights is None else sample.usable(sample.weights)
        return reduce(floats, sample.y, weights, 0)
    every_block = blocks(sample.n, layout.p, _ROWS_PER_COLUMN * layout.p)
    return fold(_core.Factor.merge, map(reduce_block, every_block))


def _epsilons(layout: Layout, sample: Sample) -> Floats:
    epsilons = sample.epsilons
    if layout.is_plain:
        return np.array(epsilons, dtype=float)
    if max(epsilons) == EPSILON:
        return np.full(layout.p, EPSILON)
    return np.array([max((epsilons[v] for v, _ in key), default=EPSILON) for key in layout.index])


def _fill(out: Floats, layout: Layout, sample: Sample, block: slice) -> None:
    values = {v: sample.usable(value, block) for v, value in enumerate(sample.values)}
    if layout.is_plain:
        for column, value in zip(out.T, values.values(), strict=True):
            column[:] = value
    else:
        layout.fill(out, layout.index, values)


def _keep_rows(layout: Layout, sample: Sample, table: Table) -> Rows:
    check_shape(sample.n, layout.p)
    if layout.p > len(table.columns):
        what, advice = "numbers in the expanded rows", "keep_rows=False does not store them"
        check_limit(sample.n * layout.p, MAX_EXPANDED_CELLS, what, advice)
    X = np.empty((sample.n, layout.p), order="F")
    for block in blocks(sample.n, layout.p):
        _fill(X[block], layout, sample, block)
    weights, offset = (_own(sample, array) for array in (sample.weights, sample.offset))
    labels = table.labels if sample.kept is None else sample.usable(table.labels)
    sources = _sources(layout, sample, table)
    return Rows(
        X,
        _own(sample, sample.y),
        weights,
        offset,
        sample.kept,
        labels,
        sources,
        _epsilons(layout, sample),
    )


def _own(sample: Sample, column: Any) -> Any:
    """The usable rows of a column, in memory that the caller cannot change."""
    if isinstance(column, Categorical):
        return Categorical(_own(sample, column.codes), column.levels)
    return sample.usable(column) if column is None or sample.kept is not None else column.copy()


def _sources(layout: Layout, sample: Sample, table: Table) -> Mapping[str, Column | int] | None:
    if not (layout.levels or layout.recipe.stateful):
        return None
    places = {
        name: layout.index.get(((v, None),))
        for v, name in enumerate(layout.recipe.variables)
        if sample.epsilons[v] == EPSILON
    }
    return {
        name: _own(sample, column) if (place := places.get(name)) is None else place
        for name, column in table.columns.items()
    }

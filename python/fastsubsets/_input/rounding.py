"""How much rounding a variable carries, which the rule for dependent columns allows for.

Centring or subtracting keeps the rounding of the larger numbers that went in. Without this,
`scale(kelvin)` would seem to differ from `scale(celsius)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .columns import EPSILON, Column, Floats
from .expression import Call, interpret
from .functions import numbers
from .layout import Layout
from .sample import Sample
from .table import Table
from .transforms import TRANSFORMS

# These give whole numbers or truth values, which the rounding of their arguments does not blur.
_EXACT = {"==", "!=", "<", "<=", ">", ">=", "%in%", "sign", "floor", "ceil", "ceiling", "is.na"}


def column_epsilons(layout: Layout, sample: Sample, table: Table, *, may_cancel: bool) -> Floats:
    """For each column. One piece of the rows cannot tell whether an expression cancels."""

    def value_of(node: Any) -> Floats:
        value = np.atleast_1d(numbers(interpret(node, table.columns, sample.state)))
        value = sample.usable(value) if len(value) == table.n else value
        return np.nan_to_num(value, posinf=0.0, neginf=0.0)

    judge = value_of if may_cancel else None
    epsilons = [_epsilon(x, table.columns, judge) for x in layout.recipe.variables]
    if layout.is_plain:
        return np.array(epsilons, dtype=float)
    if max(epsilons) == EPSILON:
        return np.full(layout.p, EPSILON)
    for v in layout.levels:
        epsilons[v] = EPSILON
    return np.array([max((epsilons[v] for v, _ in key), default=EPSILON) for key in layout.index])


def _stored_epsilon(column: Column) -> float:
    """The relative rounding of the column's type."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and column.itemsize < 8:
        return float(np.finfo(column.dtype).eps)
    return EPSILON


def _epsilon(
    node: Any, columns: Mapping[str, Column], value_of: Callable[[Any], Floats] | None
) -> float:
    """Relative to the expression's size. Without `value_of`, cancellation is not looked for."""
    if not isinstance(node, Call):
        return _stored_epsilon(columns[node]) if isinstance(node, str) else EPSILON
    if node.function in _EXACT:
        return EPSILON
    is_sum = node.function in ("+", "-")
    parts = list(_summands(node)) if is_sum else node.args
    epsilons = [_epsilon(part, columns, value_of) for part in parts] or [EPSILON]
    if value_of and is_sum:
        error = max(e * _size(value_of(part)) for e, part in zip(epsilons, parts, strict=True))
        size = _size(value_of(node))
    elif value_of and node.function in TRANSFORMS and not dict(node.options).get("raw"):
        x = value_of(node.args[0])
        error, size = epsilons[0] * _size(x), _size(x - x.mean())
    else:
        return max(epsilons)
    return min(max(error / size, *epsilons), 1.0) if size > 0 else max(epsilons)


def _summands(node: Any) -> Iterator[Any]:
    if isinstance(node, Call) and node.function in ("+", "-"):
        for part in node.args:
            yield from _summands(part)
    else:
        yield node


def _size(values: Floats) -> float:
    return float(np.abs(values).mean())

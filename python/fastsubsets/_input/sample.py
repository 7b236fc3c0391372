"""The variables' values in one table of rows, and which of those rows are usable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns import Categorical, Column, Floats, Ints, Mask, as_numbers, is_missing
from .expression import State, Variable, columns_of, evaluate
from .messages import listed, warn
from .recipe import Recipe
from .table import Table

# Rows are handled in blocks of about this many numbers, which keeps strided columns in cache,
# but of enough rows that a call into numpy is worth its cost.
_BLOCK_CELLS = 1 << 17
_MIN_BLOCK_ROWS = 4096
_WARN_ABOVE_SHARE = 0.1


@dataclass
class Losses:
    """How many rows went for missing values, and why."""

    rows: int = 0
    by_column: Counter[str] = field(default_factory=Counter)
    undefined: dict[str, None] = field(default_factory=dict)
    """Expressions that gave NaN in a complete row."""

    def report(self, n: int) -> None:
        """Raise if no row is left, and warn if many went."""
        columns = listed([name for name, _ in self.by_column.most_common()])
        if not n:
            why = f"a missing value (in {columns})" if self.rows else "weight 0"
            raise ValueError(f"no usable rows: the data are empty, or each row has {why}")
        if self.undefined:
            warn(f"rows in which {listed([*self.undefined])} gives NaN were dropped")
        if self.rows > _WARN_ABOVE_SHARE * (n + self.rows):
            warn(
                f"{self.rows} of {n + self.rows} rows were dropped for missing values in {columns}"
            )


@dataclass(frozen=True)
class Sample:
    """Every array has all the table's rows, the unusable ones too."""

    values: Sequence[Column]
    y: Floats
    """Less the offset."""
    offset: Floats | None
    weights: Floats | None
    kept: Ints | None
    """The usable rows, unless all are."""
    state: State

    @property
    def n(self) -> int:
        return len(self.y if self.kept is None else self.kept)

    def usable(self, column: Any, rows: slice = slice(None)) -> Any:
        """The column in the usable rows, or in a slice of those."""
        if column is None:
            return None
        return column[rows if self.kept is None else self.kept[rows]]


def blocks(n: int, p: int, least: int = 0) -> Iterator[slice]:
    size = max(_BLOCK_CELLS // max(p, 1), _MIN_BLOCK_ROWS, least)
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def take_sample(recipe: Recipe, table: Table, losses: Losses, *, trusting: bool) -> Sample:
    """Evaluate the variables, and add the unusable rows to `losses`.

    If `trusting`, numeric predictors are taken to be finite, for `reduce` to find out otherwise.
    """
    columns, labelled, stateful = table.columns, recipe.labelled, recipe.stateful
    state: State = {}
    values = {
        v: evaluate(label, variable, columns, state)
        for v, (label, variable) in enumerate(labelled)
        if v not in stateful
    }
    weights = None if table.weights is None else _check_weights(table)
    screen = _Screen(table, losses, weights)
    checked = [(name, columns[name]) for name in columns_of(labelled[v][1] for v in stateful)]
    for v, value in values.items():
        if not trusting or v >= len(recipe.variables) or isinstance(value, Categorical):
            checked.append((labelled[v][0], value))
    screen.check(checked if table.y is None else [*checked, (table.response, table.y)])
    if stateful and screen.usable.any():
        values |= {v: evaluate(*labelled[v], columns, state, screen.usable) for v in stateful}
        screen.check([(labelled[v][0], values[v]) for v in stateful])
    elif stateful:
        losses.report(0)
    for v, (label, variable) in enumerate(labelled if losses.rows else ()):
        if label in losses.by_column and _is_undefined(variable, values[v], columns):
            losses.undefined[label] = None

    y = values[len(labelled) - 1] if table.y is None else table.y
    y = single_column(y, f"the response {table.response!r}")
    offset = total_offset(recipe, values)
    return Sample(
        values=[values[v] for v in range(len(recipe.variables))],
        y=y if offset is None else y - offset,
        offset=offset,
        weights=weights,
        kept=None if screen.usable.all() else np.flatnonzero(screen.usable),
        state=state,
    )


def _is_undefined(variable: Variable, value: Column, columns: Mapping[str, Column]) -> bool:
    """Whether an expression gives NaN in a row where none of its columns is missing."""
    if isinstance(variable, str) or isinstance(value, Categorical):
        return False
    is_incomplete = np.any([is_missing(columns[name]) for name in columns_of([variable])], axis=0)
    return bool((is_missing(value) & ~is_incomplete).any())


def single_column(column: Column, what: str) -> Floats:
    numbers = as_numbers(column, what)
    if numbers.ndim != 1:
        raise ValueError(f"{what} must be a single column")
    return numbers


def total_offset(recipe: Recipe, values: Mapping[int, Column]) -> Floats | None:
    numbered = enumerate(recipe.offsets, len(recipe.variables))
    offsets = [single_column(values[v], label) for v, (label, _) in numbered]
    return np.sum(offsets, axis=0) if offsets else None


def _check_weights(table: Table) -> Floats:
    weights = as_numbers(table.weights, "weights")
    is_bad = (weights < 0) | np.isinf(weights)
    if is_bad.any():
        row = int(is_bad.argmax())
        raise ValueError(
            f"weights must be finite and not negative, but {table.row_name(row)} has {weights[row]}"
        )
    return weights


class _Screen:
    """Strikes out rows with a missing value. It ignores whatever a row of weight 0 holds."""

    def __init__(self, table: Table, losses: Losses, weights: Floats | None) -> None:
        self.table, self.losses = table, losses
        self.usable: Mask = np.ones(table.n, dtype=bool) if weights is None else weights != 0
        if weights is not None:
            self.check([("weights", weights)])

    def check(self, columns: Sequence[tuple[str, Column]]) -> None:
        for rows in blocks(self.table.n, len(columns)):
            usable, suspects = self.usable[rows], []
            for name, column in columns:
                part = column[rows]
                if (part.codes < 0).any() if isinstance(part, Categorical) else _any_odd(part):
                    suspects.append((name, part, is_missing(part) & usable))
            for name, _, missing in suspects:
                if count := int(np.count_nonzero(missing)):
                    self.losses.by_column[name] += count
                self.losses.rows += int(np.count_nonzero(missing & usable))
                usable &= ~missing
            for name, part, _ in suspects:
                if not isinstance(part, Categorical):
                    self.table.check_finite(name, part, usable, rows.start)


def _any_odd(numbers: Any) -> bool:
    return bool(numbers.dtype.kind == "f" and not np.isfinite(numbers).all())

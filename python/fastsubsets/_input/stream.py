"""Rows in pieces: each is reduced and merged into one factor, and then let go."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from .assemble import check_shape, reduce_sample
from .columns import Categorical, Level
from .design import Design, no_rows
from .formula import formula_recipe
from .frames import Frame, as_frame, is_dask, is_single_value
from .layout import Layout
from .levels import baseline_first, check_levels, layout_of
from .messages import listed
from .recipe import Recipe
from .rounding import column_epsilons
from .sample import Losses, Sample, take_sample
from .table import Table, read_table

# Until the last piece, text is judged as if there were at least this many rows.
_ROWS_TO_COME = 10_000


def stream(
    formula: str,
    data: Any,
    weights: Any,
    intercept: bool,
    threads: int | None,
    rows_for: str | None,
) -> Design:
    """The Design of all the pieces together, without the rows."""
    total, first_row = None, 0
    for number, frame in enumerate(_frames(data)):
        if total is None:
            if rows_for:
                raise no_rows(rows_for, is_streamed=True)
            if not isinstance(weights, str | None):
                raise ValueError("with rows in pieces, weights must be the name of a column")
            names = frame.names
            total = _Total(_row_wise(formula_recipe(formula, names, weights, intercept)), threads)
        elif set(frame.names) != set(names):
            differing = listed(sorted(set(frame.names) ^ set(names)))
            raise ValueError(f"piece {number} and the first differ in the columns {differing}")
        if frame.n:
            total.add(read_table(total.recipe, frame, weights, first_row=first_row))
        first_row += frame.n
    if total is None:
        raise ValueError("the data are empty: there are no pieces, or they were already read")
    return total.design(is_weighted=weights is not None)


def _frames(data: Any) -> Iterator[Frame]:
    if is_dask(data) and hasattr(data, "columns"):
        data = (partition.compute() for partition in data.to_delayed())
    is_pieces = isinstance(data, Iterable) and not isinstance(data, str | bytes)
    for piece in data if is_pieces else [data]:
        if isinstance(piece, Mapping) and all(map(is_single_value, piece.values())):
            raise ValueError("the data are records, one for each row; make a data frame of them")
        frame = as_frame(piece)
        if frame is None:
            raise ValueError(
                "the data of a formula must be a data frame, a dict of columns or an iterable of "
                f"those, not {type(data).__name__}" + f" of {type(piece).__name__}" * is_pieces
            )
        yield frame


def _row_wise(recipe: Recipe) -> Recipe:
    if recipe.stateful:
        label, _ = recipe.labelled[recipe.stateful[0]]
        raise ValueError(
            f"{label} needs all the rows at once, but they come in pieces; write "
            "its constants out, as in I(x - 5), poly(x, 2, raw=TRUE) or "
            "bs(x, knots=c(2, 5), Boundary.knots=c(0, 9))"
        )
    return recipe


@dataclass
class _Levels:
    """The levels of one factor over all the pieces so far."""

    used: dict[Level, None] = field(default_factory=dict)
    declared: dict[Level, None] = field(default_factory=dict)
    is_sorted: bool = True
    is_text: bool = False

    def add(self, factor: Categorical, used: Iterable[Level]) -> None:
        self.used |= dict.fromkeys(used)
        self.declared |= dict.fromkeys(factor.levels)
        self.is_text |= factor.is_text
        self.is_sorted &= list(factor.levels) == sorted(factor.levels, key=_order)

    def in_order(self) -> tuple[Level, ...]:
        order = sorted(self.declared, key=_order) if self.is_sorted else self.declared
        return tuple(level for level in order if level in self.used)


def _order(level: Level) -> tuple[bool, Level]:
    return isinstance(level, str), level


class _Total:
    """The merged factor. It has a column for every level, since the baseline may come last."""

    def __init__(self, recipe: Recipe, threads: int | None) -> None:
        self.recipe, self.threads = recipe, threads
        self.losses = Losses()
        self.levels: dict[int, _Levels] = {}
        self.layout = Layout(recipe, {}, {})
        self.factor: _core.Factor | None = None

    def add(self, table: Table) -> None:
        sample = take_sample(self.recipe, table, self.losses, trusting=False)
        if not sample.n:
            return
        n = sample.n + (self.factor.n if self.factor else 0)
        layout = self._grown(sample, table, n)
        check_shape(n, layout.p)
        epsilons = column_epsilons(layout, sample, table, may_cancel=False)
        factor = reduce_sample(layout, sample, table, epsilons, self.threads)
        assert factor is not None
        self.factor = self._in(layout, self.factor).merge(factor) if self.factor else factor
        self.layout = layout

    def design(self, *, is_weighted: bool) -> Design:
        self.losses.report(self.factor.n if self.factor else 0)
        assert self.factor is not None
        assert self.recipe.response is not None
        levels = {
            v: baseline_first(self.recipe.variables[v], levels, is_whole=True)
            for v, levels in self._checked_levels(self.factor.n).items()
        }
        layout = Layout(self.recipe, levels, self.layout.widths)
        factor, response = self._in(layout, self.factor), self.recipe.response[0]
        return Design(response, factor, layout, None, self.losses.rows, is_weighted, True)

    def _grown(self, sample: Sample, table: Table, n: int) -> Layout:
        """The layout with the levels of this piece too."""
        own = layout_of(self.recipe, sample, is_whole=False)
        if self.factor and (changed := own.levels.keys() ^ self.levels.keys()):
            raise self._mixed(min(changed), table)
        for v, used in own.levels.items():
            value, levels = sample.values[v], self.levels.setdefault(v, _Levels())
            assert isinstance(value, Categorical)
            if levels.used and isinstance(used[0], str) != isinstance(next(iter(levels.used)), str):
                raise self._mixed(v, table)
            levels.add(value, used)
        grown = self._checked_levels(max(n, _ROWS_TO_COME))
        if self.factor and grown == self.layout.levels:
            return self.layout
        return Layout(self.recipe, grown, own.widths, any_baseline=True)

    def _mixed(self, v: int, table: Table) -> ValueError:
        return ValueError(
            f"{self.recipe.labels[v]!r} holds numbers in one piece and text in another (the type "
            f"changes from row {table.first_row} on): give it one type, or correct any stray word"
        )

    def _checked_levels(self, n: int) -> dict[int, tuple[Level, ...]]:
        ordered = {v: levels.in_order() for v, levels in self.levels.items()}
        for v, levels in ordered.items():
            check_levels(self.recipe.labels[v], levels, n if self.levels[v].is_text else 0)
        return ordered

    def _in(self, layout: Layout, factor: _core.Factor) -> _core.Factor:
        """The factor so far in the columns of `layout`. A new level was zero in every row."""
        if layout is self.layout or not layout.levels:
            return factor
        return factor.take([self.layout.index.get(key) for key in layout.index])

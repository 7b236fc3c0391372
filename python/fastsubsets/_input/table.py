"""The columns, response and weights of one frame, matched row for row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .columns import Column
from .frames import Frame, as_vector, index_of
from .messages import warn
from .recipe import Recipe


@dataclass(frozen=True)
class Table:
    """The columns that a recipe reads, and the response and weights if they came apart."""

    columns: Mapping[str, Column]
    n: int
    response: str
    y: Column | None = None
    weights: Column | None = None
    labels: Any = None
    first_row: int = 0
    """The number of rows in earlier pieces."""

    def row_name(self, row: int) -> str:
        position = self.first_row + row
        label = position if self.labels is None else self.labels[row : row + 1].tolist()[0]
        return f"row {position}" + (f" (index {label!r})" if label != position else "")

    def check_finite(self, name: str, numbers: Any, among: Any = True, start: int = 0) -> None:
        """Refuse an infinity in the rows `among` of these numbers, which begin at row `start`."""
        infinite = np.nonzero(np.isinf(numbers).T & among)[-1]
        if len(infinite):
            raise self.infinite_value(name, start + int(infinite.min()))

    def infinite_value(self, name: str, row: int) -> ValueError:
        return ValueError(f"column {name!r} has an infinite value in {self.row_name(row)}")


def read_table(
    recipe: Recipe, frame: Frame, weights: Any, y: Any = None, first_row: int = 0
) -> Table:
    """`y` is the response if the recipe has none, and `weights` may name a column."""
    labels = next(
        (i for i in (frame.labels, index_of(y), index_of(weights)) if i is not None), None
    )
    columns = frame.read(recipe.sources)
    if recipe.response:
        response = recipe.response[0]
    else:
        name = getattr(y, "name", None)
        response = name if name and isinstance(name, str) else "y"
        y = as_vector(y, response, frame.n, labels)
        twin = columns.get(response)
        is_numeric = isinstance(twin, np.ndarray) and isinstance(y, np.ndarray)
        if is_numeric and np.array_equal(np.asarray(twin), y, equal_nan=True):
            warn(f"the response {response!r} is also a column of X, so it predicts itself")
    if isinstance(weights, str):
        try:
            weights = frame.read([weights])[weights]
        except ValueError as error:
            raise ValueError(f"weights: {error}") from None
    elif weights is not None:
        weights = as_vector(weights, "weights", frame.n, labels)
    return Table(columns, frame.n, response, y, weights, labels, first_row)

"""Which rows and columns of a grid are data, and what the columns are called."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from .._input.columns import Ints
from .._input.messages import warn
from .grid import Grid, Kind, count_words
from .request import Request

# What pandas and readr call a column that had no name.
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")
_SUMMARY = re.compile(
    r"((grand|sub)\W?)?(totals?|totaa?le?|sum|summe|somme|suma|gesamt|mean|average|avg|median)\W*",
    re.IGNORECASE,
)
_FOOTER_ROWS = 5


class Shape(NamedTuple):
    rows: Ints
    columns: dict[str, int]
    """Where each column that the formula sees is."""
    used: dict[str, bool]
    """As `Request.used`."""


def shape_of(grid: Grid, request: Request) -> Shape:
    rows = np.flatnonzero((grid.kinds > Kind.BLANK).any(axis=1))
    if request.skip_footer is None:
        rows = without_notes(grid, rows)
    rows = rows[: max(len(rows) - (request.skip_footer or 0), 0)]
    if not len(rows):
        raise ValueError("there are no rows of data beneath the header")
    header = aligned_header(grid, rows, request)
    check_above(grid)
    if request.skip_footer is None:
        check_totals(grid, rows)

    is_unnamed = [bool(_UNNAMED.fullmatch(name)) for name in header]
    is_filled = (grid.kinds[rows] > Kind.BLANK).any(axis=0)
    places = [j for j in range(len(header)) if is_filled[j] or not is_unnamed[j]]
    names = [header[j] or f"V{j + 1}" for j in places]
    row_names = names[: request.row_names]
    for name, j in zip(names, places, strict=True):
        if not (request.header and is_unnamed[j] and could_name_rows(grid, rows, j)):
            break
        row_names.append(name)
    offered = request.offered(names, row_names)
    used, counts = request.used(offered), Counter(names)
    for name, j in zip(names, places, strict=True):
        if name in used and counts[name] > 1:
            both = " and ".join(str(k + 1) for n, k in zip(names, places, strict=True) if n == name)
            raise ValueError(f"columns {both} are each named {name!r}: rename one")
        if name in used and request.header and is_unnamed[j] and name not in request.mentioned:
            raise ValueError(
                f"column {j + 1} has no name in {grid.unit} {grid.header_line}. In the formula, "
                f"write + `{name}` to use it or - `{name}` to leave it out"
                + "; or pass --row-names"
                * (j == places[0])
            )
    column_of = dict(zip(names, places, strict=True))
    return Shape(rows, {name: column_of[name] for name in offered}, used)


def without_notes(grid: Grid, rows: Ints) -> Ints:
    """A note beneath the table has some words, no number and mostly empty cells."""
    end = len(rows)
    while end and grid.kinds[rows[end - 1]].max() == Kind.WORD:
        if 2 * (grid.kinds[rows[end - 1]] > Kind.BLANK).sum() > grid.width:
            break
        end -= 1
    if 0 < end < len(rows):
        place, cells = grid.row(rows[end])
        warn(f"left out the note from {place} on: {''.join(cells).strip()[:40]!r}")
    return rows[:end]


def aligned_header(grid: Grid, rows: Ints, request: Request) -> list[str]:
    """A name for each cell of a row. R's `write.table` gives the row names none."""
    kinds = grid.kinds[rows]
    cells = (kinds != Kind.ABSENT).sum(axis=1)
    filled = grid.width - np.argmax(kinds[:, ::-1] > Kind.BLANK, axis=1)
    header = grid.header or [""] * int(np.median(cells))
    if request.header and cells.min() == filled.max() == len(header) + 1:
        if not (request.row_names or are_row_names(grid, rows)):
            raise ValueError(
                f"{grid.unit} {grid.header_line} has {len(header)} names, but the rows have "
                f"{len(header) + 1} cells. Pass --row-names if the first cell names the row; "
                f"else add the missing name, or put quotes around cells with {grid.delimiter!r}"
            )
        return ["", *header]
    named = max((j + 1 for j, name in enumerate(header) if name), default=len(header))
    if (is_odd := (cells < named) | (filled > len(header))).any():
        i = int(is_odd.argmax())
        raise ValueError(
            f"{grid.place(rows[i])} has {cells[i]} cells, not {len(header)}: correct it"
            + (f", or pass --skip-footer {len(rows) - i}" if len(rows) - i <= _FOOTER_ROWS else "")
        )
    return header


def could_name_rows(grid: Grid, rows: Ints, j: int) -> bool:
    """Whether the column holds words alone or whole numbers alone, as an index does."""
    kinds = grid.kinds[rows, j]
    if not ((kinds == Kind.WORD).any() or (kinds == Kind.WHOLE).all()):
        return False
    cells = grid.texts([j])[0][rows] if (kinds == Kind.WORD).any() else grid.numbers[rows, j]
    return len(set(cells.tolist())) == len(rows)


def are_row_names(grid: Grid, rows: Ints) -> bool:
    """Whole numbers must also rise, or they may be the left half of an unquoted decimal comma."""
    return could_name_rows(grid, rows, 0) and not (np.diff(grid.numbers[rows, 0]) < 0).any()


def check_above(grid: Grid) -> None:
    """A title is left out. Rows like those of the table are not, unless the user says so."""
    for row in grid.above:
        filled = sum(bool(cell.strip()) for cell in row)
        if filled >= len(grid.header) and 2 * count_words(row) < filled:
            raise ValueError(
                f"the header is in {grid.unit} {grid.header_line}, but there are numbers above it: "
                f"move it to the top, or pass --skip {grid.header_line - 1} to leave them out"
            )
    if grid.above:
        title = " ".join(grid.above[0]).strip()[:40]
        warn(f"left out what is above the header in {grid.unit} {grid.header_line}: {title!r}")


def check_totals(grid: Grid, rows: Ints) -> None:
    """Refuse a last row that sums up the others, by its label or by its numbers."""
    for count in range(min(_FOOTER_ROWS, len(rows) - 3), 0, -1):
        i, above = rows[-count], rows[:-count]
        if sums_up(grid, i, above) or is_labelled_summary(grid, i, above):
            raise ValueError(
                f"{grid.place(i)} looks like a row of totals: pass --skip-footer {count} to leave "
                "it out, or --skip-footer 0 if it is data"
            )


def sums_up(grid: Grid, i: int, above: Ints) -> bool:
    """Whether most of its numbers are, to rounding, sums of at least three others of one sign."""
    columns = np.flatnonzero(np.abs(grid.numbers[i]) > 0)
    matches = 0
    for j in columns:
        last, others = grid.numbers[i, j], grid.numbers[:, j]
        # The first rows nearly always rule the column out, which spares the whole sum.
        if np.nanmax(np.abs(others[above[:100]]), initial=0) < abs(last):
            matches += bool(np.isclose(np.nansum(others[above]), last, rtol=1e-3, atol=0))
    return matches >= 2 and 2 * matches >= len(columns)


def is_labelled_summary(grid: Grid, i: int, above: Ints) -> bool:
    """Whether it has a word such as Total that is no category of its column."""
    columns = np.flatnonzero(grid.kinds[i] == Kind.WORD)[:2].tolist()
    return any(
        _SUMMARY.fullmatch(cells[i].strip()) and cells[i] not in cells[above]
        for cells in grid.texts(columns)
    )

"""Which rows and columns of a grid are data, and what the columns are called."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._input.columns import Ints
from .._input.messages import warn
from .grid import Grid, Kind, count_words
from .request import Request

# What pandas and readr call a column that had no name.
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")
_TOTAL = re.compile(r"(?i)(.*\W)?(sub)?total(s|e|t)?\W*")
_SUMMARY = re.compile(r"(?i)\W*(sum|summe|somme|suma|gesamt|totaal|mean|average|avg|median)\W*")
_FOOTER_ROWS = 5
# Relative to a total: a sheet sums exact values, but may save them rounded.
_SUM_ROUNDING = 1e-3


class Shape(NamedTuple):
    rows: Ints
    columns: dict[str, int]
    """Where each column that the formula sees is."""
    used: dict[str, bool]
    """As `Request.used`."""


def shape_of(grid: Grid, request: Request) -> Shape:
    rows = without_footer(grid, filled_rows(grid)[request.units_row :], request.skip_footer)
    if not len(rows):
        raise ValueError("there are no rows of data beneath the header")
    header = aligned_header(grid, rows, request)
    check_above(grid)
    check_units(grid, rows)
    if request.totals:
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
            or_flag = "; or pass --row-names" if j == places[0] else ""
            raise ValueError(
                f"column {j + 1} has no name in {grid.unit} {grid.header_line}. In the formula, "
                f"write + `{name}` to use it or - `{name}` to leave it out{or_flag}"
            )
    column_of = dict(zip(names, places, strict=True))
    return Shape(rows, {name: column_of[name] for name in offered}, used)


def filled_rows(grid: Grid) -> Ints:
    return np.flatnonzero((grid.kinds > Kind.BLANK).any(axis=1))


def or_skip_footer(grid: Grid, i: int) -> str:
    """The advice that leaves row i out, if it is near the end."""
    count = int((filled_rows(grid) >= i).sum())
    return f", or pass --skip-footer {count}" * (count <= 2 * _FOOTER_ROWS)


def without_footer(grid: Grid, rows: Ints, skipped: int) -> Ints:
    """Without the last rows, and then without notes: words, no number and mostly empty cells."""
    end = max(len(rows) - skipped, 0)
    while end and grid.kinds[rows[end - 1]].max() == Kind.WORD:
        if 2 * (grid.kinds[rows[end - 1]] > Kind.BLANK).sum() > grid.width:
            break
        end -= 1
    if 0 < end < len(rows):
        place, cells = grid.row(rows[end])
        warn(f"left out the rows from {place} on: {' '.join(cells).strip()[:40]!r}")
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
            + or_skip_footer(grid, rows[i])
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
    """Numbers must rise, and not be what could be the left half of an unquoted decimal comma."""
    numbers = grid.numbers[rows, 0]
    may_be_split = grid.delimiter == "," and not grid.has_quotes and np.isfinite(numbers).all()
    return could_name_rows(grid, rows, 0) and not (may_be_split or (np.diff(numbers) < 0).any())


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


def check_units(grid: Grid, rows: Ints) -> None:
    first, others = grid.kinds[rows[0]], grid.kinds[rows[1:3]]
    if first.max() == Kind.WORD and ((first == Kind.WORD) & (others > Kind.WORD)).any():
        raise ValueError(
            f"{grid.place(rows[0])} has words where the next rows have numbers: pass --units-row "
            "to leave it out, or --na with any word that marks a missing value"
        )


def check_totals(grid: Grid, rows: Ints) -> None:
    footer = rows[3:][-_FOOTER_ROWS:]
    if len(footer) and (found := [*sum_rows(grid, footer), *labelled_rows(grid, rows, footer)]):
        raise ValueError(
            f"{grid.place(min(found))} looks like a row of totals: pass --no-totals if it is data; "
            f"else delete it{or_skip_footer(grid, min(found))}"
        )


def sum_rows(grid: Grid, footer: Ints) -> Iterator[int]:
    """Rows of which most numbers are the sums of those above."""
    above = grid.numbers[: footer[0]]
    sums = above.sum(axis=0, where=np.isfinite(above))
    for i in footer:
        numbers = np.nan_to_num(grid.numbers[i], posinf=0, neginf=0)
        matches = np.isclose(sums, numbers, rtol=_SUM_ROUNDING, atol=0)[numbers != 0]
        if matches.sum() >= 2 and matches.mean() > 0.5:
            yield i
        sums += numbers


def labelled_rows(grid: Grid, rows: Ints, footer: Ints) -> Iterator[int]:
    """Rows called a total, and last rows called a mean or the like where that is no category."""
    columns = np.flatnonzero((grid.kinds[footer] == Kind.WORD).any(axis=0))[:2]
    for cells in grid.texts(columns.tolist()):
        for word in set(cells[rows]):
            if (is_total := _TOTAL.fullmatch(word)) or _SUMMARY.fullmatch(word):
                first = rows[np.argmax(cells[rows] == word)]
                if is_total or first in footer:
                    yield first

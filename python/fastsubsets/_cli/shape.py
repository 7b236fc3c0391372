"""Which rows and columns beneath the header are data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._input.messages import warn
from .cells import is_word, mapped, numbers
from .header import UNNAMED, Header
from .request import Request

_TOTAL = re.compile(r"(?i)(.*\W)?(sub)?total(s|e|t)?\W*")
_SUMMARY = re.compile(r"(?i)\W*(sum|summe|somme|suma|gesamt|totaal|mean|average|avg|median)\W*")
_FOOTER_ROWS = 5
# Relative to a total: a sheet sums exact values, but may save them rounded.
_SUM_ROUNDING = 1e-3


class Body(NamedTuple):
    frame: pd.DataFrame
    """The rows that are not blank, by line."""
    mark: str | None
    """The decimal mark, if it is known."""
    misfits: dict[int, int]
    """The number of cells in each line that has too few or too many."""


def data_rows(body: Body, header: Header, unit: str, request: Request) -> pd.DataFrame:
    """Each column is numeric, or holds objects: tidy text, numbers and missing values."""
    frame = body.frame.iloc[int(request.units_row) :].copy(deep=False)
    for j in frame.select_dtypes(exclude="number"):
        frame[j] = pd.Series(mapped(frame[j], request.cleaned, None), frame.index, object)

    def or_skip_footer(line: int) -> str:
        count = (body.frame.index >= line).sum()
        return f", or pass --skip-footer {count}" if count <= 2 * _FOOTER_ROWS else ""

    end = len(frame) - request.skip_footer
    while end > 0 and is_wordy(row := frame.iloc[end - 1]) and 2 * row.count() <= len(row):
        end -= 1
    if end <= 0:
        raise ValueError("there are no rows of data beneath the header")
    if end < len(frame):
        note = " ".join(map(str, frame.iloc[end].dropna()))
        warn(f"left out the rows from {unit} {frame.index[end]} on: {note[:40]!r}")
    frame = frame.iloc[:end]

    for line, count in body.misfits.items():
        if line in frame.index:
            raise ValueError(header.misfit(line, count) + or_skip_footer(line))
    first, following = frame.iloc[0], frame.iloc[1:3]
    if is_wordy(first) and any(has_number(following[j]) for j in first.dropna().index):
        raise ValueError(
            f"{unit} {frame.index[0]} has words where the next rows have numbers: pass --units-row "
            "to leave it out, or --na with any word that marks a missing value"
        )
    if request.totals and (line := min(total_rows(frame, body.mark), default=0)):
        raise ValueError(
            f"{unit} {line} looks like a row of totals: pass --no-totals if it is data; "
            f"else delete it{or_skip_footer(line)}"
        )
    return frame


def has_number(cells: pd.Series[Any]) -> bool:
    return not all(map(is_word, cells.dropna()))


def is_wordy(row: pd.Series[Any]) -> bool:
    return row.count() > 0 and not has_number(row)


def total_rows(frame: pd.DataFrame, mark: str | None) -> Iterator[Any]:
    """Rows called a total, and last rows that are called a mean or hold the sums of those above."""
    footer = frame.iloc[3:].tail(_FOOTER_ROWS)
    text = footer.select_dtypes(exclude="number")
    labels = [j for j in text if any(map(is_word, text[j]))]
    for j in labels[:2]:
        for line, word in frame[j].drop_duplicates().astype(str).dropna().items():
            if _TOTAL.fullmatch(word) or (_SUMMARY.fullmatch(word) and line in footer.index):
                yield line
    summed = [frame[j] for j in frame if j not in labels or has_number(text[j])]
    for each in (mark or ".,") if summed and len(footer) else "":
        columns = (np.split(numbers(column, each), [-len(footer)]) for column in summed)
        sums = np.array([[above.sum(where=np.isfinite(above)), *last] for above, last in columns])
        sums[~np.isfinite(sums)] = 0
        for i, line in enumerate(footer.index, 1):
            is_sum = np.isclose(sums[:, :i].sum(axis=1), sums[:, i], _SUM_ROUNDING, 0)
            if (matches := is_sum[sums[:, i] != 0]).sum() >= 2 and matches.mean() > 0.5:
                yield line


def could_name_rows(column: pd.Series[Any]) -> bool:
    """Whether the cells differ, and are words or whole numbers as those of an index are."""
    is_whole = (numbers(column, ".") % 1 == 0).all()
    return column.is_unique and bool(is_whole or any(map(is_word, column)))


def extra_columns(frame: pd.DataFrame, header: Header, request: Request) -> set[int]:
    """Those that are no predictors: empty ones without a name, and row names at the left."""
    unnamed = {j for j, name in enumerate(header.names) if UNNAMED.fullmatch(name)}
    extras = {j for j in unnamed if frame[j].isna().all()}
    for place, j in enumerate([j for j in range(len(header.names)) if j not in extras]):
        is_told = request.row_names and place == 0
        if not (is_told or (request.header and j in unnamed and could_name_rows(frame[j]))):
            break
        extras.add(j)
    return extras


def check_row_names(column: pd.Series[Any], header: Header, may_be_split: bool) -> None:
    """Numbers must rise, and not be what could be the left half of an unquoted decimal comma."""
    values = numbers(column, ".")
    is_doubtful = (may_be_split and np.isfinite(values).all()) or (np.diff(values) < 0).any()
    if is_doubtful or not could_name_rows(column):
        raise ValueError(
            f"line {header.line} has {len(header.names) - 1} names, but the rows have one more "
            "cell. Pass --row-names if the first cell names the row; else add the missing name, "
            "or put quotes around cells that hold the delimiter"
        )

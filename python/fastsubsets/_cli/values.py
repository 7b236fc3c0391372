"""Each column as numbers or as categories. One that could be read two ways is refused."""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._input.columns import Floats, Ints
from .grid import Grid, Kind
from .request import Request, tidy
from .shape import Shape

_PROVES = {".": Kind.POINT, ",": Kind.COMMA}
_GROUPS = {".": Kind.COMMA_OR_GROUP, ",": Kind.POINT_OR_GROUP}
_TRUTH = {"true": True, "false": False}
_QUANTITY = re.compile(r"[-+(]*(\W*|[A-Z]{3} |[A-Z]+\$)\d[\d.,' ]*(\D*?)[-)]*")


def read_columns(grid: Grid, shape: Shape, request: Request) -> dict[str, Any]:
    rows = shape.rows
    used = {name: shape.columns[name] for name in shape.used}
    kinds = {name: grid.kinds[rows, j] for name, j in used.items()}
    text = [name for name in used if name in request.factor or Kind.WORD in kinds[name]]
    data: dict[str, Any] = dict.fromkeys(shape.columns)
    for name, j in used.items():
        if kinds[name].max() <= Kind.MISSING:
            raise ValueError(f"column {name!r} has no values: leave it out, as in '. - {name}'")
        if name in text and not (name in request.factor or shape.used[name]):
            check_no_numbers(grid, rows, name, j)

    numeric = {name: j for name, j in used.items() if name not in text}
    mark = decimal_mark(grid, rows, numeric, request)
    for name, j in numeric.items():
        data[name] = numbers = grid.numbers[rows, j]
        is_grouped = kinds[name] == _GROUPS[mark]
        numbers[is_grouped] = np.round(1000 * numbers[is_grouped])
    for name, cells in zip(text, grid.texts([used[name] for name in text]), strict=True):
        cells = np.where(kinds[name] > Kind.MISSING, cells[rows], None)
        if name in request.factor:
            data[name] = declared_factor(cells, grid.numbers[rows, used[name]])
        else:
            data[name] = words = tidied(cells)
            if not shape.used[name]:
                check_categories(grid, rows, name, words)
    return data


def as_factor(name: str) -> str:
    return f"pass --factor {shlex.quote(name)} if these are categories"


def check_no_numbers(grid: Grid, rows: Ints, name: str, j: int) -> None:
    is_number = grid.kinds[rows, j] > Kind.WORD
    if is_number.any():
        word = rows[np.argmax(grid.kinds[rows, j] == Kind.WORD)]
        mark = grid.row(word)[1][j].strip()[:40]
        raise ValueError(
            f"column {name!r} has numbers, such as {grid.cell(rows[is_number.argmax()], j)}, but "
            f"also {grid.cell(word, j)}. Correct that, pass --na={shlex.quote(mark)} if it marks a "
            f"missing value, or {as_factor(name)}"
        )


def decimal_mark(grid: Grid, rows: Ints, numeric: dict[str, int], request: Request) -> str:
    """The one mark under which the numbers of the file can be read."""
    kinds = np.asfortranarray(grid.kinds[rows])

    def first(kind: Kind, columns: Sequence[int]) -> tuple[int, int] | None:
        j = next((j for j in columns if kind in kinds[:, j]), None)
        return None if j is None else (rows[np.argmax(kinds[:, j] == kind)], j)

    def described(cell: tuple[int, int]) -> str:
        name = next(name for name, j in numeric.items() if j == cell[1])
        return f"column {name!r} has {grid.cell(*cell)}"

    used = list(numeric.values())
    proofs = {mark: cell for mark, kind in _PROVES.items() if (cell := first(kind, used))}
    if request.decimal:
        for mark, cell in proofs.items():
            if mark != request.decimal:
                raise ValueError(
                    f"{described(cell)}, which is no number under --decimal {request.decimal!r}: "
                    "correct it, or pass --factor with its column if these are categories"
                )
        return request.decimal
    if len(proofs) == 2:
        raise ValueError(
            f"the decimal marks differ: {described(proofs['.'])}, and {described(proofs[','])}. "
            "Correct one, or pass --factor with its column if these are categories"
            + ", or --decimal ',' if the text of this sheet has decimal commas"
            * grid.is_sheet
        )

    unsure = first(Kind.COMMA_OR_GROUP, used) or first(Kind.POINT_OR_GROUP, used)
    if unsure is None:
        return next(iter(proofs), ".")
    # The numbers of a sheet say nothing of how its text was typed.
    if not grid.is_sheet:
        columns = np.flatnonzero(~(kinds == Kind.WORD).any(axis=0)).tolist()
        marks = [*proofs] or [mark for mark, kind in _PROVES.items() if first(kind, columns)]
        if len(marks) == 1:
            return marks[0]
        if not marks and grid.delimiter == "," and grid.kinds[unsure] == Kind.POINT_OR_GROUP:
            return "."
    mark, other = ".," if grid.kinds[unsure] == Kind.POINT_OR_GROUP else ",."
    raise ValueError(
        f"{described(unsure)}, which could be read two ways: pass --decimal '{mark}' if that is a "
        f"decimal mark, or --decimal '{other}' if it groups thousands"
    )


def tidied(cells: Any) -> Any:
    """An array of text, or of True and False, with None for a missing value."""
    codes, distinct = pd.factorize(cells)
    levels: list[Any] = list(map(tidy, distinct))
    if all(level.lower() in _TRUTH for level in levels):
        levels = [_TRUTH[level.lower()] for level in levels]
    return np.array([*levels, None], dtype=object)[codes]


def declared_factor(cells: Any, numbers: Floats) -> Any:
    """The levels keep their spelling. If all are numbers, they are in the order of those."""
    words = tidied(cells)
    is_present = pd.notna(words)
    if np.isnan(numbers[is_present]).any():
        return pd.Categorical(words)
    return pd.Categorical(words, pd.unique(words[is_present][np.argsort(numbers[is_present])]))


def check_categories(grid: Grid, rows: Ints, name: str, words: Any) -> None:
    """Refuse numbers with a unit, and one category in two spellings."""
    levels = [level for level in pd.unique(words) if isinstance(level, str)]

    def placed(level: str) -> str:
        return f"{level[:40]!r} in {grid.place(rows[np.argmax(words == level)])}"

    units = {match and match.groups() for match in map(_QUANTITY.fullmatch, levels)}
    if None not in units and 0 < len(units) < max(len(levels), 2):
        raise ValueError(
            f"column {name!r} has dates, or numbers with a unit or a sign, such as "
            f"{placed(levels[0])}: write plain numbers, or {as_factor(name)}"
        )
    spelling: dict[str, str] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if spelling.setdefault(key, level) != level:
            raise ValueError(
                f"column {name!r} has {placed(spelling[key])} and {placed(level)}: spell them "
                f"alike, or {as_factor(name)} that differ"
            )

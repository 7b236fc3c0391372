"""Each column as numbers or as categories. One that could be read two ways is refused."""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from .cells import is_ambiguous, is_word, mapped, marks_of, number, numbers, proven_marks

_QUANTITY = re.compile(r"[-+(]*(\W*|[A-Z]{3} |[A-Z]+\$)\d[\d.,' ]*(\D*?)[-)]*")


class Column(NamedTuple):
    name: str
    cells: pd.Series[Any]
    unit: str
    is_factor: bool
    """Whether the formula calls it one."""

    def distinct(self) -> dict[Any, int]:
        """The cells that pandas did not read as numbers, each with its first line."""
        if self.cells.dtype != object:
            return {}
        cells = self.cells.dropna().drop_duplicates()
        return dict(zip(cells.tolist(), cells.index.tolist(), strict=True))

    def is_logical(self) -> bool:
        return all(str(cell).lower() in ("true", "false") for cell in self.distinct())

    def find(self, test: Callable[[Any], object]) -> str:
        """The first such cell and its place, or nothing."""
        found = ((line, cell) for cell, line in self.distinct().items() if test(cell))
        return next((f"{str(cell)[:40]!r} in {self.unit} {line}" for line, cell in found), "")


def read_values(
    columns: Iterable[Column], declared: Sequence[str], mark: str | None, delimiter: str | None
) -> dict[str, Any]:
    values, numeric = {}, []
    for column in columns:
        name = column.name
        if column.cells.isna().all():
            raise ValueError(f"column {name!r} has no values: leave it out, as in '. - {name}'")
        if name in declared:
            values[name] = declared_factor(column)
        elif column.find(is_word):
            if not (column.is_factor or column.is_logical()):
                check_categories(column)
            values[name] = categories(column)
        else:
            numeric.append(column)
    mark = decimal_mark(numeric, mark, delimiter)
    return values | {column.name: numbers(column.cells, mark) for column in numeric}


def as_factor(name: str) -> str:
    return f"pass --factor {shlex.quote(name)} if these are categories"


def decimal_mark(columns: list[Column], known: str | None, delimiter: str | None) -> str:
    """The one mark under which all these columns of numbers can be read."""
    cells = (cell for column in columns for cell in column.distinct())
    mark = known or max(proven_marks(cells, delimiter), default=None)
    for column in columns:
        if mark and (cell := column.find(lambda text: str(mark) not in marks_of(text))):
            raise ValueError(
                f"column {column.name!r} has {cell}, which is no number if the decimal mark is "
                f"{mark!r}: correct it, pass the right --decimal, or {as_factor(column.name)}"
            )
        if not mark and (cell := column.find(is_ambiguous)):
            raise ValueError(
                f"column {column.name!r} has {cell}, which could be read two ways: pass "
                "--decimal '.' or --decimal ','; the other mark then groups thousands"
            )
    return mark or "."


def categories(column: Column) -> Any:
    """Text, or True and False, with None for a missing value."""
    if column.is_logical():
        return mapped(column.cells, lambda cell: cell.lower() == "true", None)
    return mapped(column.cells, str, None)


def declared_factor(column: Column) -> Any:
    """The levels keep their spelling. If all are numbers, they are in the order of those."""
    levels = column.distinct()
    if any(map(is_word, levels)):
        return pd.Categorical(categories(column))
    ordered = sorted(levels, key=lambda level: number(level, marks_of(level)[0]))
    return pd.Categorical(mapped(column.cells, str, None), [*dict.fromkeys(map(str, ordered))])


def check_categories(column: Column) -> None:
    """Refuse words among numbers, numbers with a unit, and one category in two spellings."""
    name, levels = column.name, [*map(str, column.distinct())]
    if numeral := column.find(marks_of):
        mark = shlex.quote(next(filter(is_word, levels))[:40])
        raise ValueError(
            f"column {name!r} has numbers, such as {numeral}, but also {column.find(is_word)}. "
            f"Correct that, pass --na={mark} if it marks a missing value, or {as_factor(name)}"
        )
    units = {match and match.groups() for match in map(_QUANTITY.fullmatch, levels)}
    if None not in units and len(units) < max(len(levels), 2):
        raise ValueError(
            f"column {name!r} has dates, or numbers with a unit or a sign, such as "
            f"{column.find(is_word)}: write plain numbers, or {as_factor(name)}"
        )
    spelling: dict[str, str] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if spelling.setdefault(key, level) != level:
            raise ValueError(
                f"column {name!r} has {column.find(spelling[key].__eq__)} and "
                f"{column.find(level.__eq__)}: spell them alike, or {as_factor(name)} that differ"
            )

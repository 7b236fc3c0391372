"""What a cell says: a number, under one decimal mark or both, or a word."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SPACES = " '\u2019\xa0\u202f\u2009"
_NUMERALS = {
    mark: re.compile(
        rf"(?ai)[-+\u2212]?(?:(?:\d+\{mark}?\d*|\{mark}\d+)(?:e[-+\u2212]?\d+)?|inf|infinity"
        rf"|[1-9]\d{{0,2}}([{group}{_SPACES}])(?:\d\d\d?\1)*\d\d\d(?:\{mark}\d*)?)"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans(mark + "\u2212", ".-", group + _SPACES) for mark, group in (".,", ",.")
}


def marks_of(cell: object) -> str:
    """The decimal marks under which a cell is a number: both for 12 and 1.234, none for a word."""
    if not isinstance(cell, str):
        return ".,"
    return "".join([mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(cell)])


def is_word(cell: object) -> bool:
    return not marks_of(cell)


def is_ambiguous(cell: object) -> bool:
    return isinstance(cell, str) and ("." in cell or "," in cell) and marks_of(cell) == ".,"


def number(cell: Any, mark: str) -> float:
    if not isinstance(cell, str):
        return float(cell)
    return float(cell.translate(_PLAIN[mark])) if _NUMERALS[mark].fullmatch(cell) else np.nan


def proven_marks(cells: Iterable[object], delimiter: str | None) -> set[str]:
    """The decimal marks that some cell needs. Between commas, 1.234 is taken as a decimal."""
    distinct = set(cells)
    marks = set(map(marks_of, distinct)) & {".", ","}
    if not marks and delimiter == ",":
        return {"."} if {str(c)[-4] for c in distinct if is_ambiguous(c)} == {"."} else set()
    return marks


def mapped(column: pd.Series[Any], function: Callable[[Any], Any], missing: Any) -> NDArray[Any]:
    """With one call for each distinct cell. The type is that of `missing`."""
    codes, distinct = pd.factorize(column)
    return np.array([*map(function, distinct.tolist()), missing], np.array(missing).dtype)[codes]


def numbers(column: pd.Series[Any], mark: str) -> NDArray[np.float64]:
    if column.dtype != object:
        return column.to_numpy(float)
    return mapped(column, lambda cell: number(cell, mark), np.nan)

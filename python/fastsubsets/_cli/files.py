"""From a file to the columns of a formula.

Text and workbooks go one way: `header` finds the names, `shape` says which rows and columns are
data, and `values` makes numbers or categories of each column.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import pandas as pd

from .._input.messages import listed, unknown
from .cells import marks_of
from .header import HEAD_ROWS, Header, Rows, check_names, find_header, header_line
from .request import Request
from .shape import Body, check_row_names, data_rows, extra_columns
from .text import Text
from .values import Column, as_factor, read_values

Data: TypeAlias = tuple[dict[str, Any], Callable[[int], str]]
"""Columns by name, and the file's name for a row. A column that is not read holds None."""

PARQUET = (".parquet", ".parq", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_file(name: str, request: Request) -> Data:
    suffix = Path(name).suffix.lower()
    with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
        try:
            if suffix in PARQUET:
                return read_parquet(file, request)
            return read_table((Sheet if suffix in WORKBOOKS else Text)(file, request), request)
        except UnicodeError:
            raise ValueError(
                f"{name}: this is not {request.encoding} text. Pass --encoding cp1252 for a CSV "
                "from Excel on Windows, or --encoding utf-16 for its 'Unicode text'. Unpack a "
                "compressed file, and give a workbook or a Parquet file its usual extension"
            ) from None
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def read_table(source: Text | Sheet, request: Request) -> Data:
    unit = source.unit
    header = find_header(source.head, unit, request)
    names = [name or f"V{j + 1}" for j, name in enumerate(header.names)]
    used = request.used(names)
    factors = [j for j, name in enumerate(names) if name in request.factor or used.get(name)]
    body = source.body(header, factors)
    frame = data_rows(body, header, unit, request)
    if isinstance(source, Text) and header.lacks_first and not request.row_names:
        check_row_names(frame[0], header, source.may_split_decimals(header.line))
    extras = extra_columns(frame, header, request)
    extras -= {j for j in extras if names[j] in request.mentioned and names.count(names[j]) == 1}
    offered = {j: name for j, name in enumerate(names) if j not in extras}
    columns = {j: Column(n, frame[j], unit, used[n]) for j, n in offered.items() if n in used}
    check_names({j: column.name for j, column in columns.items()}, header, unit, request)
    values = read_values(columns.values(), request.factor, body.mark, source.delimiter)
    lines = frame.index
    return {name: values.get(name) for name in offered.values()}, lambda i: f"{unit} {lines[i]}"


class Sheet:
    """The sheet of a workbook that has the formula's columns."""

    unit, delimiter = "row", None

    def __init__(self, file: BinaryIO, request: Request) -> None:
        from python_calamine import CalamineError

        try:
            with pd.ExcelFile(file, engine="calamine") as book:
                names = [*map(str, book.sheet_names)]
                if request.sheet is not None and request.sheet not in names:
                    raise unknown("sheet", request.sheet, names)
                wanted: list[Any] = names if request.sheet is None else [request.sheet]
                sheets = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False)
        except CalamineError as error:
            raise ValueError(f"this is not a readable workbook ({error})") from None
        filled = [name for name, sheet in sheets.items() if sheet.size]
        fitting = [name for name in filled if header_line(first_rows(sheets[name], 0), request)]
        if len(found := fitting or filled) > 1:
            raise ValueError(f"the data may be in any of the sheets {listed(found)}: pass --sheet")
        self.cells, self.mark = sheets[found[0]] if found else pd.DataFrame(), request.decimal

    def head(self, start: int) -> Rows:
        return first_rows(self.cells, start)

    def body(self, header: Header, factors: list[int]) -> Body:
        frame = self.cells.set_axis(self.cells.index + 1).iloc[header.line :]
        is_blank = frame.map(lambda cell: isinstance(cell, str) and not cell.strip()).all(axis=1)
        return Body(frame[~is_blank], self.mark, {})


def first_rows(sheet: pd.DataFrame, start: int) -> Rows:
    rows = sheet.iloc[start : start + HEAD_ROWS].to_numpy()
    return {line: [*map(str, row)] for line, row in enumerate(rows, start + 1)}


def read_parquet(file: BinaryIO, request: Request) -> Data:
    """Its types are declared, so there is nothing to work out."""
    if find_spec("pyarrow") is None:
        raise ValueError("Parquet needs pyarrow: run pip install '.[parquet]' in the clone")
    from pyarrow import ArrowException, parquet

    try:
        schema = parquet.read_schema(file)
        notes = schema.pandas_metadata or {}
        index = notes.get("index_columns", [])
        hidden = [
            n for n in index + schema.names[: request.row_names] if n not in request.mentioned
        ]
        offered = [name for name in schema.names if name not in hidden]
        used = request.used(offered)
        frame = pd.read_parquet(file, columns=[*used]).rename(columns=str)
    except (ArrowException, OSError) as error:
        raise ValueError(f"this is not a readable Parquet file ({error})") from None
    # Arrow restores only categories that are text.
    declared = [c["name"] for c in notes.get("columns", []) if c["pandas_type"] == "categorical"]
    data: dict[str, Any] = dict.fromkeys(offered)
    for name, is_factor in used.items():
        cells = frame[name] if name in frame else frame.index.get_level_values(index.index(name))
        data[name] = column = pd.Series(cells.array)
        if name in declared or name in request.factor:
            data[name] = column.astype("category")
        elif not is_factor and pd.api.types.infer_dtype(column) == "string":
            levels = column.dropna().unique()
            if len(levels) and all(marks_of(level.strip()) for level in levels):
                raise ValueError(f"{name!r} has numbers as text: convert it, or {as_factor(name)}")
    return data, lambda i: f"row {i + 1}"

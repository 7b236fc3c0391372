"""From a file to the columns of a formula.

Text and workbooks go one way: `grid` finds the header and parses the cells, `shape` says which rows
and columns are data, and `values` makes numbers or categories of each column.
"""

from __future__ import annotations

import csv
import glob
import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TypeAlias

import duckdb
import numpy as np
import pandas as pd

from .._input.columns import is_numeral
from .._input.messages import listed, unknown
from .grid import HEAD_LINES, Grid, header_place
from .request import Request
from .shape import shape_of
from .values import as_factor, read_columns

Data: TypeAlias = tuple[dict[str, Any], Callable[[int], str]]
"""Columns by name, and the file's name for a row. A column that is not read holds None."""

PARQUET = (".parquet", ".parq", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@contextmanager
def read_file(name: str, request: Request) -> Iterator[Data]:
    suffix = Path(name).suffix.lower()
    with (
        open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file,
        TemporaryDirectory(prefix="fastsubsets-") as folder,
        duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": folder}
        ) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        try:
            if suffix in PARQUET:
                data = read_parquet(database, Path(name), request)
            else:
                read = read_workbook if suffix in WORKBOOKS else read_text
                grid = read(database, file, Path(folder, "body"), request)
                shape = shape_of(grid, request)
                data = read_columns(grid, shape, request), lambda i: grid.place(shape.rows[i])
        except (duckdb.InterruptException, RuntimeError) as error:
            if "interrupt" not in str(error).lower():
                raise
            raise KeyboardInterrupt from None
        except (ValueError, csv.Error, duckdb.Error) as error:
            raise ValueError(f"{name}: {str(error).partition('LINE 1')[0]}") from None
        yield data


def read_text(database: Any, file: BinaryIO, body: Path, request: Request) -> Grid:
    try:
        return Grid(database, io.TextIOWrapper(file, request.encoding), body, request)
    except UnicodeError:
        raise ValueError(
            f"this is not {request.encoding} text. Pass --encoding cp1252 for a CSV from Excel on "
            "Windows, or --encoding utf-16 for its 'Unicode text'. Unpack a compressed file, and "
            "give a workbook or a Parquet file its usual extension"
        ) from None
    except LookupError:
        raise ValueError(f"--encoding: there is no text encoding {request.encoding!r}") from None


def read_workbook(database: Any, file: BinaryIO, body: Path, request: Request) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if request.sheet is not None and request.sheet not in names:
            raise unknown("sheet", request.sheet, names)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in (names if request.sheet is None else [request.sheet])
        }
    except CalamineError as error:
        raise ValueError(f"this is not a readable workbook ({error})") from None

    def rows(name: str, count: int | None = None) -> Iterator[list[str]]:
        for row in sheets[name].to_python(skip_empty_area=False, nrows=count):
            yield [cell_text(cell, request.decimal or ".") for cell in row]

    filled = [name for name, sheet in sheets.items() if sheet.height]
    fitting = [n for n in filled if header_place([*rows(n, HEAD_LINES)], request) is not None]
    if len(candidates := fitting or filled) > 1:
        raise ValueError(f"the data may be in any of the sheets {listed(candidates)}: pass --sheet")
    text = io.StringIO()
    for name in candidates:
        csv.writer(text, lineterminator="\n").writerows(rows(name))
    text.seek(0)
    return Grid(database, text, body, request, is_sheet=True)


def cell_text(cell: object, decimal: str) -> str:
    if not isinstance(cell, float):
        return re.sub(r"[\r\n]+", " ", str(cell))
    text = repr(cell).removesuffix(".0")
    # A fourth decimal keeps 1.234 from looking like a group of thousands.
    return (text + "0" * (text[-4:-3] == "." and abs(cell) >= 1)).replace(".", decimal)


def read_parquet(database: Any, path: Path, request: Request) -> Data:
    """Its types are declared, so there is nothing to work out."""
    file = [glob.escape(str(path.resolve()))]
    notes = database.execute(
        "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'pandas'", file
    ).fetchone()
    pandas = json.loads(notes[0]) if notes else {}
    source = "FROM read_parquet(?, hive_partitioning = false)"
    names = [column[0] for column in database.execute(f"{source} LIMIT 0", file).description]
    row_names = [*pandas.get("index_columns", []), *names[: request.row_names]]
    offered = request.offered(names, row_names)
    used = request.used(offered)
    wanted = ", ".join(f"#{j + 1}" for j, name in enumerate(names) if name in used)
    columns = database.execute(f"SELECT {wanted} {source}", file).fetchnumpy()
    declared = [c["name"] for c in pandas.get("columns", []) if c["pandas_type"] == "categorical"]
    for name, is_factor in used.items():
        if name in declared or name in request.factor:
            columns[name] = pd.Series(columns[name]).astype("category")
        elif columns[name].dtype == object and not is_factor:
            cells = np.ma.compressed(columns[name])
            if len(cells) and all(map(is_numeral, cells)):
                raise ValueError(
                    f"column {name!r} has numbers stored as text: convert it, or {as_factor(name)}"
                )
    return {name: columns.get(name) for name in offered}, lambda i: f"row {i + 1}"

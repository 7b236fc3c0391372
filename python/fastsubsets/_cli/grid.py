"""Delimited text as a header, and a grid that gives each cell's kind and number.

CleverCSV works out the dialect, and DuckDB parses the cells on all cores. DuckDB's own sniffer is
not used: it splits a file of semicolons and decimal commas at the commas, and skips the header.
"""

from __future__ import annotations

import csv
import glob
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import duckdb

from .._input.columns import is_numeral
from .._input.messages import unknown
from .request import Request, tidy

HEAD_LINES, HEAD_CHARACTERS = 200, 100_000
"""The dialect and the header are looked for in this many lines, or fewer if they are long."""
MAX_LINE_BYTES = 16_000_000


class Kind(IntEnum):
    """What a cell holds. The kinds from WHOLE on are numbers."""

    ABSENT = 0  # The row ended before this cell.
    BLANK = 1
    MISSING = 2
    WORD = 3
    WHOLE = 4  # 12 or 1 234, which is the same under either decimal mark.
    POINT = 5  # 12.5 or 1,234,567
    COMMA = 6  # 12,5 or 1.234.567
    POINT_OR_GROUP = 7  # 1.234, whose number is that of a decimal point.
    COMMA_OR_GROUP = 8  # 1,234, whose number is that of a decimal comma.


# Thousands, Indian lakhs included. Only the few cells that are no plain number meet a pattern.
_SPACES = r" '’\x{a0}\x{202f}\x{2009}"  # noqa: RUF001
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d\d\d?)*[{0}]\d\d\d(\{1}\d*)?"
_PARAMETERS = {
    "by_commas": _GROUPED.format(_SPACES + ",", "."),
    "by_points": _GROUPED.format(_SPACES + ".", ","),
    "either": r"[-+]?[1-9]\d{0,2}[.,]\d\d\d",
    "padded": r"^[\s\p{Z}]+|[\s\p{Z}]+$",
}
# All cells go in one column, so the query is the same at any width. Listing and unnesting them in
# one step would take time quadratic in the width.
_CELLS = f"""
WITH listed AS (SELECT [*COLUMNS(*)] AS cells FROM {{source}}),
written AS (SELECT unnest(cells) AS cell FROM listed),
trimmed AS (
    SELECT CASE WHEN ascii(cell) BETWEEN 33 AND 126 AND NOT ends_with(cell, ' ')
            AND strlen(cell) = length(cell) THEN cell
        ELSE replace(regexp_replace(cell, $padded, '', 'g'), chr(8722), '-') END AS cell
    FROM written),
parsed AS (
    SELECT cell, CASE WHEN NOT contains(cell, '_') THEN try_cast(
        CASE WHEN contains(cell, ',') THEN replace(cell, ',', '.') ELSE cell END AS DOUBLE
    ) END AS plain FROM trimmed),
sorted AS (
    SELECT cell, plain, CASE
        WHEN cell IS NULL THEN {Kind.ABSENT}
        WHEN cell = '' THEN {Kind.BLANK}
        WHEN {{is_missing}} THEN {Kind.MISSING}
        WHEN plain IS NULL OR isnan(plain) THEN CASE
            WHEN regexp_full_match(cell, $by_commas) OR regexp_full_match(cell, $by_points)
            THEN CASE
                WHEN NOT regexp_matches(cell, '[.,]') THEN {Kind.WHOLE}
                WHEN regexp_full_match(cell, $by_commas) THEN {Kind.POINT}
                ELSE {Kind.COMMA} END
            ELSE {Kind.WORD} END
        WHEN strlen(cell) BETWEEN 5 AND 8 AND regexp_full_match(cell, $either)
            THEN if(contains(cell, '.'), {Kind.POINT_OR_GROUP}, {Kind.COMMA_OR_GROUP})
        WHEN contains(cell, '.') THEN {Kind.POINT}
        WHEN contains(cell, ',') THEN {Kind.COMMA}
        ELSE {Kind.WHOLE} END::UTINYINT AS kind
    FROM parsed)
SELECT kind, CASE
    WHEN kind < {Kind.WHOLE} THEN 'nan'::DOUBLE
    WHEN plain IS NOT NULL THEN plain
    WHEN kind = {Kind.COMMA}
        THEN replace(regexp_replace(cell, '[^-0-9,]', '', 'g'), ',', '.')::DOUBLE
    ELSE regexp_replace(cell, '[^-0-9.]', '', 'g')::DOUBLE END AS number
FROM sorted
"""
_SOURCE = """read_csv(
    $file, columns = $columns, delim = $delimiter, quote = '"', escape = $escape, header = false,
    auto_detect = false, null_padding = true, nullstr = chr(1), parallel = $parallel,
    hive_partitioning = false, max_line_size = $longest, buffer_size = $longest)"""


class Grid:
    """The rows beneath the header. They are copied to `body` as UTF-8 with plain line ends."""

    def __init__(
        self, database: Any, text: TextIO, body: Path, request: Request, is_sheet: bool = False
    ) -> None:
        self.database, self.body, self.is_sheet = database, body, is_sheet
        self.unit = "row" if is_sheet else "line"
        csv.field_size_limit(MAX_LINE_BYTES)
        lines = chain([text.readline().removeprefix("\ufeff")], text)
        head = first_lines(islice(lines, request.skip, None))
        if not any(map(str.strip, head)):
            raise ValueError(
                "there are no data" + " beneath the lines of --skip" * bool(request.skip)
            )
        if "\0" in head[0]:  # UTF-16 without a byte-order mark, or no text at all.
            raise UnicodeError
        self.delimiter, self.escape = (",", "") if is_sheet else dialect_of(head, request)

        reader = self._reader(head)
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        place = header_place(rows, request) if request.header else -1
        if place is None:
            raise self._no_header(rows, request)
        self.width = max(map(len, rows[max(place, 0) :]))
        self.header = [tidy(name.replace("\n", " ")) for name in rows[place]] * request.header
        self.above = [row for row in rows[: max(place, 0)] if "".join(row).strip()]
        taken = ends[place] if request.header else 0
        self.header_line = request.skip + taken

        self.has_quotes = False
        with body.open("w", encoding="utf-8", newline="") as copy:
            for part in chain(["".join(head[taken:])], iter(lambda: text.read(1 << 20), "")):
                copy.write(part)
                self.has_quotes |= '"' in part
        marks = {f"mark{i}": mark for i, mark in enumerate(request.missing_marks)}
        is_missing = f"cell IN ({', '.join('$' + name for name in marks)})" + "".join(
            # A code such as -999 is also missing where it is written -999.0.
            f" OR plain = try_cast(${name} AS DOUBLE)"
            for name, mark in marks.items()
            if is_numeral(mark)
        )
        cells = self._query(_CELLS.replace("{is_missing}", is_missing), **_PARAMETERS, **marks)
        self.kinds = cells["kind"].reshape(-1, self.width)
        self.numbers = cells["number"].reshape(-1, self.width)

    def texts(self, columns: Sequence[int]) -> list[Any]:
        """Whole columns as they are written."""
        cells = ", ".join(f"coalesce(c{j}, '') AS c{j}" for j in columns)
        return list(self._query(f"SELECT {cells} FROM {{source}}").values()) if columns else []

    def row(self, i: int) -> tuple[str, list[str]]:
        """The place and the cells of a row. It reads the file again, which a message can afford."""
        line, cells = next(islice(self._rows(), int(i), None))
        return f"{self.unit} {line}", cells

    def place(self, i: int) -> str:
        return self.row(i)[0]

    def cell(self, i: int, j: int) -> str:
        place, cells = self.row(i)
        return f"{cells[j].strip()[:40]!r} in {place}"

    def _query(self, query: str, **parameters: str) -> dict[str, Any]:
        source = {
            "file": glob.escape(str(self.body)),
            "columns": {f"c{j}": "VARCHAR" for j in range(self.width)},
            "longest": MAX_LINE_BYTES,
            "delimiter": self.delimiter,
            "escape": self.escape or '"',
            # DuckDB cannot pad short rows in parallel if a cell may hold a line break.
            "parallel": not self.has_quotes,
        }
        try:
            result = self.database.execute(query.replace("{source}", _SOURCE), source | parameters)
            return dict(result.fetchnumpy())
        except duckdb.InvalidInputException:
            for line, cells in self._rows(strict=True):
                if len(cells) > self.width:
                    raise ValueError(
                        f"{self.unit} {line} has {len(cells)} cells, not {self.width}: put quotes "
                        f"around a cell that holds {self.delimiter!r}"
                    ) from None
            raise

    def _reader(self, lines: Any, strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            escapechar=self.escape or None,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )

    def _rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line. DuckDB passes over empty lines, unless there is one column."""
        line = self.header_line + 1
        with self.body.open(encoding="utf-8") as file:
            reader = self._reader(file, strict)
            try:
                for cells in reader:
                    if cells or self.width == 1:
                        yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error:
                raise ValueError(f"a quote in {self.unit} {line} is not closed properly") from None

    def _no_header(self, rows: Sequence[list[str]], request: Request) -> ValueError:
        names = list(filter(None, map(tidy, max(rows, key=count_words))))
        if not request.mentioned:
            return ValueError("a formula has the form 'response ~ terms'")
        split = "" if self.is_sheet else f", and --delimiter if {self.delimiter!r} is the wrong one"
        return ValueError(
            f"{unknown('column', request.mentioned[0], names)} (pass --no-header if no "
            f"{self.unit} names the columns{split})"
        )


def first_lines(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > HEAD_CHARACTERS and len(head) > 4:
            break
    return head


def dialect_of(head: Sequence[str], request: Request) -> tuple[str, str]:
    """The delimiter, and what escapes a quote if it is not doubled."""
    from clevercsv import Detector, Error

    # CleverCSV refuses NUL, and takes time quadratic in the length of a word.
    sample = re.sub(r"([\w.-]{100})[\w.-]+", r"\1", "".join(head).replace("\0", ""))
    try:
        dialect = Detector().detect(sample, delimiters=[*(request.delimiter or ",;\t| ")])
    except Error as error:
        raise ValueError(f"cannot split the first lines into cells: {error}") from None
    delimiter = request.delimiter or (dialect and dialect.delimiter) or ","
    return delimiter, "\\" if dialect and dialect.escapechar == "\\" else ""


def header_place(rows: Sequence[list[str]], request: Request) -> int | None:
    """The first of the rows with the most of the formula's names, and then the most words."""
    wanted = {tidy(name).casefold() for name in request.mentioned}
    hits = [len(wanted.intersection(tidy(cell).casefold() for cell in row)) for row in rows]
    most = max(hits, default=0)
    places = [i for i, count in enumerate(hits) if count == most > 0]
    return max(places, key=lambda i: count_words(rows[i]), default=None)


def count_words(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) and not is_numeral(cell) for cell in row)

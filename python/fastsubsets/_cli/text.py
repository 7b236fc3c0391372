"""Delimited text: CleverCSV works out the dialect, and pandas parses the cells."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import compress, islice, zip_longest
from typing import Any, BinaryIO, TextIO

import pandas as pd

from .cells import is_word, proven_marks
from .header import HEAD_ROWS, Header, Rows, is_filled
from .request import Request
from .shape import Body

_HEAD_CHARACTERS = 100_000
_INNER_QUOTE = re.compile(rb'"(?<=[\w.]")[\w.]')
# No cell holds this, so under it pandas leaves all but whole numbers as they are written.
_NO_MARK = "\r"
# From 3.1 on, pandas rounds correctly by default and deprecates the option.
_ROUNDING: dict[str, Any] = (
    {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
)


def first(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS and len(head) > 4:
            break
    return head


class Text:
    unit = "line"

    def __init__(self, file: BinaryIO, request: Request) -> None:
        from clevercsv import Detector

        self.request, self.content = request, file.read()
        csv.field_size_limit(2**31 - 1)
        sample = "".join(first(self.lines(request.skip)))
        if re.match(".*\0", sample):  # UTF-16 without a byte-order mark, or no text at all.
            raise UnicodeError
        # CleverCSV refuses NUL, and takes time quadratic in the length of a word.
        sample = re.sub(r"([\w.-]{100})[\w.-]+", r"\1", sample.replace("\0", ""))
        dialect = Detector().detect(sample, delimiters=[*(request.delimiter or ",;\t| ")])
        self.delimiter = request.delimiter or (dialect and dialect.delimiter) or ","
        self.dialect: dict[str, Any] = {
            "delimiter": self.delimiter,
            "skipinitialspace": self.delimiter != " ",
        }
        if dialect and dialect.escapechar == "\\":  # As `escapechar`, it would turn \N into N.
            self.content = re.sub(rb'\\(?:(")|(\\))', rb"\1\1\2", self.content)

    def lines(self, start: int) -> TextIO:
        try:
            text = io.TextIOWrapper(io.BytesIO(self.content), self.request.encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding {self.request.encoding!r}") from None
        if text.read(1) != "\ufeff":
            text.seek(0)
        list(islice(text, start))
        return text

    def rows(self, lines: Iterable[str], start: int, strict: bool = False) -> Iterator[Any]:
        """The line in which each row ends, and its cells."""
        reader, line = csv.reader(lines, strict=strict, **self.dialect), start
        try:
            for cells in reader:
                yield (line := start + reader.line_num), cells
        except csv.Error:
            raise ValueError(f"a quote in line {line + 1} is not closed properly") from None

    def head(self, start: int) -> Rows:
        return dict(self.rows(first(self.lines(start)), start))

    def may_split_decimals(self, start: int) -> bool:
        return self.delimiter == "," and '"' not in "".join(first(self.lines(start)))

    def decimal_mark(self, start: int, factors: list[int]) -> str | None:
        """The one that columns of numbers need, in the first lines that could show it."""
        comma = '"' if self.delimiter == "," else ","
        lines = first(line for line in self.lines(start) if "." in line or comma in line)
        columns = enumerate(zip_longest(*csv.reader(lines, **self.dialect), fillvalue=""))
        cleaned = ([*map(self.request.cleaned, cells)] for j, cells in columns if j not in factors)
        numerals = (cell for cells in cleaned if not any(map(is_word, cells)) for cell in cells)
        marks = proven_marks(numerals, self.delimiter)
        return marks.pop() if len(marks) == 1 else None

    def body(self, header: Header, factors: list[int]) -> Body:
        head, request = self.head(header.line).values(), self.request
        mark = request.decimal or self.decimal_mark(header.line + request.units_row, factors)
        width = len(header.names)
        # One column to spare, because pandas cuts some long rows short without a word.
        count = max([width, *map(len, head)]) + 1
        codes = [*request.missing, *(f"{code:.17g}" for code in request.missing_codes)]
        missing: Any = {j: codes if j < width else [""] for j in range(count)}
        try:
            with warnings.catch_warnings(action="ignore"):  # Of mixed types, which `values` judges.
                frame = pd.read_csv(
                    self.lines(header.line),
                    names=range(count),
                    dtype=dict.fromkeys(factors, object),
                    decimal=mark or _NO_MARK,
                    na_values=missing,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    **self.dialect,
                    **_ROUNDING,
                )
        except pd.errors.ParserError:
            for line, cells in self.rows(self.lines(header.line), header.line, strict=True):
                if len(cells) > count:
                    raise ValueError(header.misfit(line, len(cells))) from None
            raise
        return self.checked(frame, header, mark)

    def checked(self, frame: pd.DataFrame, header: Header, mark: str | None) -> Body:
        """pandas pads short rows and forgives stray quotes, so doubtful rows are read again."""
        start, width = header.line, len(header.names)
        is_odd = frame[header.named - 1].isna() | frame.iloc[:, width:].notna().any(axis=1)
        odd: Iterator[list[str]]
        if b'"' in self.content and (
            _INNER_QUOTE.search(self.content) or sum(1 for _ in self.lines(start)) > len(frame)
        ):
            frame.index = pd.Index([end for end, _ in self.rows(self.lines(start), start, True)])
            odd = compress(csv.reader(self.lines(start), **self.dialect), is_odd.tolist())
        else:
            frame.index += start + 1
            odd = csv.reader(compress(self.lines(start), is_odd.tolist()), **self.dialect)
        blank, misfits = [], {}
        for line, cells in zip(frame.index[is_odd.to_numpy()], odd, strict=False):
            if not is_filled(cells):
                blank.append(line)
            elif len(cells) < header.named or is_filled(cells[width:]):
                misfits[line] = len(cells)
        frame = frame.iloc[:, :width]
        return Body(frame.drop(blank) if blank else frame, mark, misfits)

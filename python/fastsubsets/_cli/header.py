"""Which row names the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from statistics import median_low
from typing import NamedTuple, TypeAlias

from .._input.messages import unknown, warn
from .cells import is_word
from .request import Request, tidy

Rows: TypeAlias = dict[int, list[str]]
"""The cells of each line."""
HEAD_ROWS = 200
# What pandas and readr call a column that had no name.
UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")


class Header(NamedTuple):
    line: int
    names: list[str]
    lacks_first: bool = False
    """R's `write.table` has no cell above the row names. `names` has an empty one."""

    @property
    def named(self) -> int:
        """How many cells a row needs."""
        return max((j + 1 for j, name in enumerate(self.names) if name), default=len(self.names))

    def misfit(self, line: int, count: int) -> str:
        return f"line {line} has {count} cells, not {len(self.names)}: correct it or its quotes"


def is_filled(cells: Iterable[str]) -> bool:
    return bool("".join(cells).strip())


def count_words(cells: Iterable[str]) -> int:
    return sum(map(is_word, filter(None, map(tidy, cells))))


def header_line(rows: Rows, request: Request) -> int | None:
    """The first of the rows with the most of the formula's names, and then the most words."""
    wanted = {tidy(name).casefold() for name in request.mentioned}
    hits = {line: len(wanted & {tidy(c).casefold() for c in row}) for line, row in rows.items()}
    most = max(hits.values(), default=0)
    lines = [line for line in rows if hits[line] == most > 0]
    return max(lines, key=lambda line: count_words(rows[line]), default=None)


def find_header(head: Callable[[int], Rows], unit: str, request: Request) -> Header:
    rows = {line: row for line, row in head(request.skip).items() if is_filled(row)}
    if not rows:
        raise ValueError("there are no data" + " beneath the lines of --skip" * bool(request.skip))
    if not request.mentioned:
        raise ValueError("a formula has the form 'response ~ terms'")
    if not request.header:
        return Header(request.skip, [""] * median_low(map(len, rows.values())))
    if (line := header_line(rows, request)) is None:
        likeliest = filter(None, map(tidy, max(rows.values(), key=count_words)))
        raise ValueError(
            f"{unknown('column', request.mentioned[0], likeliest)} (pass --no-header if no {unit} "
            f"names the columns{', or --delimiter if they are split wrongly' * (unit == 'line')})"
        )
    names = [tidy(re.sub(r"[\r\n]+", " ", name)) for name in rows[line]]

    above = [[*filter(str.strip, row)] for other, row in rows.items() if other < line]
    if any(len(names) <= len(row) > 2 * count_words(row) for row in above):
        raise ValueError(
            f"the header is in {unit} {line}, but there are numbers above it: "
            f"move it to the top, or pass --skip {line - 1} to leave them out"
        )
    if above:
        warn(f"left out what is above the header in {unit} {line}: {' '.join(above[0])[:40]!r}")

    beneath = [*filter(is_filled, head(line).values())]
    longer = [row[-1] for row in beneath if len(row) == len(names) + 1]
    if 2 * len(longer) > len(beneath) and is_filled(longer):
        return Header(line, ["", *names], lacks_first=True)
    return Header(line, names)


def check_names(used: dict[int, str], header: Header, unit: str, request: Request) -> None:
    counts = Counter(used.values())
    for j, name in used.items():
        if counts[name] > 1:
            both = " and ".join(str(k + 1) for k in used if used[k] == name)
            raise ValueError(f"columns {both} are each named {name!r}: rename one")
        if request.header and UNNAMED.fullmatch(header.names[j]) and name not in request.mentioned:
            raise ValueError(
                f"column {j + 1} has no name in {unit} {header.line}. In the formula, write "
                f"+ `{name}` to use it or - `{name}` to leave it out"
                + "; or pass --row-names"
                * (not any(header.names[:j]))
            )

"""The results of subset searches: leaps's star table, and tables of criteria."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._criteria import STATISTICS, Fits
from .._table import membership, places_within
from . import numbers
from .layout import WIDTH, align, dropped_rows, folded, table, wrapped
from .model import model_lines

if TYPE_CHECKING:
    from .._problem import Problem
    from .._search.selection import Selection
    from .._search.subsets import Subsets

HEADINGS = {"rss": "RSS", "r2": "R2", "adj_r2": "Adj. R2", "cp": "Cp", "aic": "AIC", "bic": "BIC"}


def subsets_lines(subsets: Subsets) -> list[str]:
    fits = subsets._problem.fits(subsets._scored)
    places = zip(fits.size.tolist(), places_within(fits.size).tolist(), strict=True)
    labels = [f"{size}  ( {place} )" for size, place in places]
    title = f"Subsets for {subsets._problem.design.response}"
    return [
        *heading(subsets._problem, title, subsets._verdict),
        f"Selection Algorithm: {subsets.method}",
        *star_lines(subsets, labels),
        "",
        *table(labels, criteria_columns(fits)),
    ]


def selection_lines(selection: Selection) -> list[str]:
    problem, name = selection._problem, selection._criterion.name
    labels = [str(place + 1) for place in range(len(selection._scored))]
    columns = {
        "Size": [str(len(terms)) for terms, _, _ in selection._scored],
        HEADINGS.get(name, name.upper()): numbers.column(selection._values, 6),
    }
    terms = [" + ".join(problem.names[t] for t in terms) for terms, _, _ in selection._scored]
    rows = zip(table(labels, columns), ["Terms", *terms], strict=True)
    title = f"Selection for {problem.design.response} by {name}"
    lines = [f"{line}  {text or '(none)'}" for line, text in rows]
    return [*heading(problem, title, selection._verdict), *lines, "", *model_lines(selection.model)]


def heading(problem: Problem, title: str, verdict: str) -> list[str]:
    intercept = "and an intercept" if problem.intercept else "and no intercept"
    lines = [
        f"{title}: {verdict}",
        f"{problem.n} rows, {len(problem.names)} terms {intercept}",
    ]
    lines += dropped_rows(problem.design.n_dropped)
    excluded = sorted(set(range(len(problem.names))).difference(problem.allowed))
    for label, terms in (("Forced in:", problem.terms.forced), ("Forced out:", excluded)):
        if terms:
            lines += wrapped([label, *(problem.names[term] for term in terms)])
    return lines


def star_lines(subsets: Subsets, labels: Sequence[str]) -> list[str]:
    """Which terms are in which model. As in leaps, forced terms go first and excluded ones last."""
    problem = subsets._problem
    names, members = membership(problem, subsets._scored, show_unused=100)
    place = {problem.names[term]: place for place, term in enumerate(problem.allowed)}
    columns = []
    for j in sorted(range(len(names)), key=lambda j: place.get(names[j], len(place))):
        header, blank, star = (f" {cell}" for cell in align([names[j], '" "', '"*"'], "<"))
        cells = np.array([blank, star], dtype=object)[members[:, j].astype(np.intp)]
        columns.append([header, *cells.tolist()])
    return folded(align(["", *labels], "<"), columns, WIDTH - 1)


def criteria_columns(fits: Fits) -> dict[str, list[str]]:
    columns = {"RSS": numbers.column(numbers.zapped(fits.rss, 7), 5)}
    for name, decimals in {"r2": 4, "adj_r2": 4, "cp": 2, "aic": 2, "bic": 2}.items():
        values, spec = STATISTICS[name](fits).tolist(), f"z.{decimals}f"
        columns[HEADINGS[name]] = [numbers.written(value, spec) for value in values]
    return columns

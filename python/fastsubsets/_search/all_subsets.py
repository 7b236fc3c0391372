"""`all_subsets`: the table of every model."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._criteria import Fits
from .._input import Hierarchy
from .._limits import MAX_TABLE_CELLS, MAX_TABLE_MODELS
from .._problem import Problem, TermList, pose, read_design
from .._table import fits_table, places_within

if TYPE_CHECKING:
    import pandas as pd


def all_subsets(
    formula_or_X: Any,
    data: Any = None,
    *,
    y: Any = None,
    min_size: int | None = None,
    max_size: int | None = None,
    include: TermList = None,
    exclude: TermList = None,
    hierarchy: Hierarchy = True,
    weights: Any = None,
    intercept: bool = True,
    groups: Mapping[str, TermList] | None = None,
    keep_rows: bool = True,
) -> pd.DataFrame:
    """Tabulate every admissible model with every criterion: olsrr's ``ols_step_all_possible``.

    More than 2^21 models, which is all those of 21 terms, are refused at once. For the best
    few of a larger problem, pass `n_best` to `best_subsets` or `select`.

    Parameters
    ----------
    formula_or_X, data, y, weights, intercept, groups, keep_rows
        As in `lm`. With ``keep_rows=False`` there is no ``press`` column.
    min_size, max_size, include, exclude, hierarchy
        As in `best_subsets`.

    Returns
    -------
    pandas.DataFrame
        A row for each model, by size and then by RSS, with the columns of `Subsets.to_frame`.

    Examples
    --------
    >>> table = fs.all_subsets("Life.Exp ~ .", fs.datasets.state())
    >>> len(table), table.nsmallest(1, "press")["terms"].item()
    (128, ('Population', 'Murder', 'HS.Grad', 'Frost'))
    """
    design = read_design(formula_or_X, data, y, weights, intercept, groups, keep_rows)
    problem = pose(design, include, exclude, hierarchy, min_size, max_size)
    problem.warn_of_dependence()
    return tabulate_all(problem)


def tabulate_all(problem: Problem) -> pd.DataFrame:
    """`all_subsets` on a ready problem."""
    problem.check_forced()
    limit = min(MAX_TABLE_MODELS, MAX_TABLE_CELLS // max(len(problem.names), 1))
    every = _core.all_subsets(
        problem.factor,
        problem.terms,
        min_size=problem.min_size,
        max_size=problem.max_size,
        limit=limit,
        rows=None if problem.design.rows is None else problem.press_rows,
    )
    if every is None:
        raise ValueError(
            f"too many models for all_subsets: the limit is {limit:,}. Lower max_size, or pass "
            "n_best to best_subsets or select for the best few"
        )
    members, rank, rss, press = every
    problem.require_models(len(rss))
    size = members.sum(axis=1)
    order = np.lexsort((rss, size))
    size = size[order]
    names = iter(np.array(problem.names, dtype=object)[members[order].nonzero()[1]].tolist())
    terms = (tuple(islice(names, count)) for count in size.tolist())
    fits = Fits(problem, rss[order], rank[order] + problem.intercept, size)
    press = None if press is None else press[order]
    return fits_table(fits, terms, press, size=size, rank=places_within(size))

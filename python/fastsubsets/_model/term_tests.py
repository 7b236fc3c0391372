"""F tests of a model's terms: in sequence, and one at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._criteria import Fits
from .pvalues import f_tail, partial_f

if TYPE_CHECKING:
    import pandas as pd

    from .._core import Scored
    from .._problem import Problem
    from .model import Model


def _free_walk(problem: Problem, start: tuple[int, ...]) -> _core.Walk:
    """A walk with no rules, because `update` can make a model that breaks them."""
    return _core.Walk(problem.factor, problem.design.terms(hierarchy=False), start)


def sequential_tests(model: Model) -> pd.DataFrame:
    """Each term against the ones before it, and then the residuals."""
    import pandas as pd

    problem, order = model._problem, list(dict.fromkeys(model._coefficients.owners))
    walk = _free_walk(problem, ())
    scores: list[Scored] = [((), walk.rank, walk.rss)]
    for term in order:
        walk.toggle(term)
        scores.append(((), walk.rank, walk.rss))
    nested = problem.fits(scores)
    df = np.append(np.diff(nested.p), model.df_resid)
    sum_sq = np.append(np.maximum(-np.diff(nested.rss), 0.0), model.rss)
    f = partial_f(model.rss + sum_sq, model.rss, df, model.df_resid, problem.tss)
    f[-1] = np.nan
    columns = {
        "df": df,
        "sum_sq": sum_sq,
        "mean_sq": sum_sq / np.where(df > 0, df, np.nan),
        "rss": np.append(nested.rss[1:], np.nan),
        "extract_aic": np.append(nested.extract_aic(2)[1:], np.nan),
        "f": f,
        "p": f_tail(f, df, model.df_resid),
    }
    index = pd.Index([*(problem.names[term] for term in order), "Residuals"], name="term")
    return pd.DataFrame(columns, index)[np.append(df[:-1] > 0, True)]


def single_term_tests(model: Model, add: bool, penalty: float) -> pd.DataFrame:
    """The model against each one with a term more, or a term less, that R's marginality allows."""
    import pandas as pd

    problem, held = model._problem, set(model._terms)
    needs = problem.design.needs("interactions")
    if add:
        offered = [t for t, needed in enumerate(needs) if t not in held and held.issuperset(needed)]
    else:
        margins = {other for term in held for other in needs[term]}
        offered = [term for term in model._terms if term not in margins]

    terms, rank, rss = _free_walk(problem, model._terms).moves(add=add, drop=not add)
    places = np.searchsorted(terms, offered)
    moved = Fits(problem, rss[places], rank[places] + problem.intercept, places * 0)
    df = abs(moved.p - model.n_coef)
    smaller, larger = (model.rss, moved.rss) if add else (moved.rss, model.rss)
    df_resid = problem.n - np.maximum(moved.p, model.n_coef)
    f = partial_f(smaller, larger, df, df_resid, problem.tss)
    columns = {
        "df": df,
        "sum_sq": np.where(df > 0, np.maximum(smaller - larger, 0.0), 0.0),
        "rss": moved.rss,
        "extract_aic": moved.extract_aic(penalty),
        "f": f,
        "p": f_tail(f, df, df_resid),
    }
    return pd.DataFrame(columns, pd.Index([problem.names[term] for term in offered], name="term"))

"""Tables with a row for each model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ._criteria import STATISTICS, Fits

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from ._core import Floats, Ints, Scored
    from ._problem import Problem


def places_within(size: Ints) -> Ints:
    """1, 2, ... within each run of one size, where the sizes are in order."""
    return np.arange(1, len(size) + 1) - np.searchsorted(size, size)


def measured(problem: Problem, models: Sequence[Scored], measure: str) -> Floats:
    """One column of the table of these models."""
    if measure == "press":
        return np.array([problem.press(terms) for terms, _, _ in models])
    return STATISTICS[measure](problem.fits(models))


def models_table(
    problem: Problem, models: Sequence[Scored], press: bool, **leading: Any
) -> pd.DataFrame:
    names = problem.names
    terms = (tuple([names[term] for term in terms]) for terms, _, _ in models)
    last = measured(problem, models, "press") if press else None
    return fits_table(problem.fits(models), terms, last, **leading)


def fits_table(
    fits: Fits, terms: Iterable[tuple[str, ...]], press: Floats | None, **leading: Any
) -> pd.DataFrame:
    """The leading columns, the size, the terms and every criterion."""
    import pandas as pd

    columns = {
        **leading,
        "size": fits.size,
        "terms": np.fromiter(terms, dtype=object, count=len(fits.rss)),
        "n_coef": fits.p,
        **{name: statistic(fits) for name, statistic in STATISTICS.items()},
    }
    return pd.DataFrame(columns if press is None else {**columns, "press": press})


def membership(
    problem: Problem, models: Sequence[Scored], show_unused: int
) -> tuple[list[str], NDArray[np.bool_]]:
    """Terms, and which model holds which. Of more than `show_unused` terms, only the used ones."""
    held = np.fromiter(chain.from_iterable(terms for terms, _, _ in models), np.int64)
    count = len(problem.names)
    shown = np.arange(count) if count <= show_unused else np.unique(held)
    members = np.zeros((len(models), len(shown)), dtype=bool)
    rows = np.repeat(np.arange(len(models)), [len(terms) for terms, _, _ in models])
    members[rows, np.searchsorted(shown, held)] = True
    return [problem.names[term] for term in shown], members

"""`select`: straight to the best model by a criterion."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._criteria import PRESS, Criterion, CriterionName, Likelihood, criterion_named
from .._input import Hierarchy
from .._model.model import Model
from .._options import checked_n_best
from .._problem import Problem, TermList, pose, read_design
from .._result import Summary
from .._table import measured, models_table
from .choice import require_choice, warn_of_overfitting, weighting
from .found import Found
from .run import (
    NO_OUTLETS,
    FilePath,
    Outlets,
    RunOptions,
    checked_outlets,
    run_options,
    run_search,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .._core import Floats
    from .average import Average


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Found):
    """The best model by a criterion, and its runners-up: what `select` returns.

    Attributes
    ----------
    model : Model
        The winner.
    models : tuple of Model
        The `n_best` models, best first.
    optimal, gap, nodes
        As in `Subsets`.
    """

    criterion: str | float
    """The criterion, as it was passed."""
    _options: RunOptions

    def __repr__(self) -> str:
        return f"<Selection by {self._criterion.name}, {self._verdict}: {self.model.formula}>"

    @cached_property
    def _criterion(self) -> Criterion:
        return criterion_named(self.criterion)

    @property
    def _values(self) -> Floats:
        if isinstance(self._criterion, Likelihood):
            return self._criterion.value(self._problem.fits(self._scored))
        return measured(self._problem, self._scored, self._criterion.name)

    @property
    def model(self) -> Model:
        """The winner."""
        return self._model_at(0)

    def average(self, within: float = 6) -> Average:
        """Average every model within a distance of the best: R's ``MuMIn::model.avg``.

        The models are searched for under the same rules and limits, whatever `n_best` was.

        Parameters
        ----------
        within : float
            The distance, in units of the criterion. At 6 a model has a twentieth of the winner's
            weight.

        Examples
        --------
        >>> fs.select("Life.Exp ~ .", fs.datasets.state()).average(within=2)
        <Average of the 2 models within 2 of the best by bic, proven>
        """
        from .average import find_average

        return find_average(self, within)

    def summary(self) -> Summary:
        """The models in order with their criterion, then R's summary of the winner."""
        from .._text.searches import selection_lines

        return Summary.of(selection_lines(self))

    def to_frame(self, *, press: bool = False) -> pd.DataFrame:
        """A row for each model, best first. PRESS reads the rows, so it is added on request."""
        rank = np.arange(1, len(self._scored) + 1)
        table = models_table(self._problem, self._scored, press, rank=rank)
        return table.assign(**{self._criterion.name: self._values})

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Chart which terms are in which model, best on top, and return the axes."""
        from .._plots.searches import terms_chart

        return terms_chart(self._problem, self._scored, self._criterion.name, self._values, ax)


def select(
    formula_or_X: Any,
    data: Any = None,
    *,
    y: Any = None,
    criterion: CriterionName | float = "bic",
    n_best: int = 1,
    min_size: int | None = None,
    max_size: int | None = None,
    include: TermList = None,
    exclude: TermList = None,
    hierarchy: Hierarchy = True,
    weights: Any = None,
    intercept: bool = True,
    groups: Mapping[str, TermList] | None = None,
    keep_rows: bool = True,
    tolerance: float = 0.0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    executor: Any = None,
) -> Selection:
    """Find and prove the best model by a criterion: R's ``lmSelect`` or ``bestglm``.

    It gives the model of ``best_subsets(...).best(criterion)``, but far sooner, because it need
    not prove the best model of every other size.

    Parameters
    ----------
    criterion : {"aic", "aicc", "bic", "ebic", "cp", "adj_r2", "press"} or float
        What to optimise. A number is the penalty per coefficient, R's ``k``.
    n_best : int
        How many models to return, over all sizes.
    formula_or_X, data, y, weights, intercept, groups, keep_rows
        As in `lm`.
    min_size, max_size, include, exclude, hierarchy, tolerance, time_limit, threads, progress
        As in `best_subsets`.
    checkpoint, executor
        As in `best_subsets`. By PRESS, the executor's workers are sent the rows.

    Returns
    -------
    Selection

    Examples
    --------
    >>> fs.select("Life.Exp ~ .", fs.datasets.state(), criterion="aic")
    <Selection by aic, proven: Life.Exp ~ Population + Murder + HS.Grad + Frost>
    """
    rule, n_best = criterion_named(criterion), checked_n_best(n_best)
    options = run_options(tolerance, time_limit, threads, progress)
    outlets = checked_outlets(checkpoint, executor, criterion, n_best, options.tolerance)
    rows_for = "PRESS" if rule is PRESS else None
    design = read_design(
        formula_or_X, data, y, weights, intercept, groups, keep_rows, options.threads, rows_for
    )
    problem = pose(design, include, exclude, hierarchy, min_size, max_size)
    problem.warn_of_dependence()
    selection = find_selection(problem, criterion, n_best, options, outlets)
    warn_of_overfitting(selection.model, rule)
    return selection


def find_selection(
    problem: Problem,
    criterion: str | float,
    n_best: int,
    options: RunOptions,
    outlets: Outlets = NO_OUTLETS,
) -> Selection:
    """`select` on a ready problem, without its warnings about the data."""
    rule = criterion_named(criterion)
    problem.check_forced()
    rows = problem.press_rows if rule is PRESS else None
    models, gap, nodes = run_search(
        problem, n_best, options, outlets, weighting(problem, rule), rows
    )
    require_choice(problem, len(models))
    return Selection(problem, tuple(models), gap, nodes, criterion, options)

"""`cross_validate`: choosing the size by the error on rows that the search has not seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._input import Hierarchy
from .._model.model import Model
from .._options import checked_n_best, one_of
from .._problem import Problem, TermList, pose, read_design
from .._result import Summary, read_only
from .._search.run import RunOptions, run_options
from .._search.subsets import METHODS, Method, Subsets, find_subsets
from .._ties import tied_for_least
from .folds import Fold, make_folds
from .held_out import FoldErrors, fold_errors, with_factors
from .repeat import Resampled, run_each, shared_out, without_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .._core import Floats

Rule = Literal["min", "1se"]
RULES = ("min", "1se")


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Resampled):
    """The held-out error of each size: what `cross_validate` returns.

    Attributes
    ----------
    sizes : tuple of int
        The sizes that all the rows, and the training rows of some fold, have a model of.
    mse, se : numpy.ndarray
        For each size, the mean of the folds' errors and its standard error.
    fold_mse : numpy.ndarray
        The mean squared error of each fold (row) at each size (column).
    subsets : Subsets
        The search of all the rows, from which `best` takes its model.
    optimal, gap
        As in `Subsets`, at worst over all the searches.
    """

    subsets: Subsets
    _folds: tuple[FoldErrors, ...]

    def __repr__(self) -> str:
        folds = f"{len(self._folds):,} fold{'s' * (len(self._folds) > 1)}"
        return (
            f"<CrossValidation: {folds}, least error at size {self.best().size}, {self._verdict}>"
        )

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The sizes that were validated."""
        found = sorted({len(terms) for terms, _, _ in self.subsets._scored})
        reached = max(found[0], *(fold.sizes[-1] for fold in self._folds))
        return tuple(size for size in found if size <= reached)

    @cached_property
    def fold_mse(self) -> Floats:
        """The error of each fold at each size."""
        sizes = np.array(self.sizes)
        return read_only(np.array([fold.at(sizes) for fold in self._folds]))

    @cached_property
    def mse(self) -> Floats:
        """The mean of the folds' errors. With weights, a fold counts by its rows' mean weight."""
        return read_only(self._over_folds(self.fold_mse))

    @cached_property
    def se(self) -> Floats:
        """The standard error of `mse`, from the spread of the folds; NaN with a single fold."""
        variance = self._over_folds((self.fold_mse - self.mse) ** 2)
        return read_only(np.sqrt(variance / (len(self._folds) - 1 or np.nan)))

    def _over_folds(self, values: Floats) -> Floats:
        return np.asarray(np.average(values, 0, [fold.weight for fold in self._folds]))

    def _place(self, rule: str) -> int:
        factor = self.subsets._problem.factor
        least = int(tied_for_least(self.mse, factor.tss / factor.weight)[0])
        if one_of("rule", rule, RULES) == "min":
            return least
        if len(self._folds) == 1:
            raise ValueError('rule="1se" needs a standard error, and so two folds or more')
        return int(np.argmax(self.mse <= self.mse[least] + self.se[least]))

    def best(self, rule: Rule = "min") -> Model:
        """The best model of the chosen size, searched for and fitted on all the rows.

        Parameters
        ----------
        rule : {"min", "1se"}
            The size of least error, or the smallest within one standard error of that.
        """
        return self.subsets.model(self.sizes[self._place(rule)])

    def summary(self) -> Summary:
        """The error of each size, and the model that each rule chooses."""
        from .._text.resampling import cross_validation_lines

        return Summary.of(cross_validation_lines(self))

    def to_frame(self) -> pd.DataFrame:
        """The columns ``size mse se``, and the ``terms`` that win each size on all the rows."""
        import pandas as pd

        terms = [self.subsets.model(size).terms for size in self.sizes]
        return pd.DataFrame({"size": self.sizes, "mse": self.mse, "se": self.se, "terms": terms})

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Plot the error against size, with the choice of each rule, and return the axes."""
        from .._plots.resampling import error_plot

        return error_plot(self, ax)


def cross_validate(
    formula_or_X: Any,
    data: Any = None,
    *,
    y: Any = None,
    cv: Any = 10,
    cv_groups: Any = None,
    random_state: int | np.random.Generator | None = None,
    n_best: int = 1,
    method: Method = "exhaustive",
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
    executor: Any = None,
) -> CrossValidation:
    """Estimate the prediction error of each size: in R, a loop over ``regsubsets``.

    The search, and any spline or scaling in the formula, is redone on each fold's training rows.

    Parameters
    ----------
    cv : int, splitter, list of (train, test) or array of labels
        A number of random folds, a scikit-learn splitter, pairs of row numbers, or the fold of
        each row. All refer to the rows as passed, before any is dropped for a missing value.
    cv_groups : array, optional
        A label for each row. With a number of folds, the rows of one label stay together. A
        splitter gets it as ``groups``.
    random_state : int or numpy.random.Generator, optional
        Seeds the folds when `cv` is a number.
    time_limit : float, optional
        Seconds for the whole call. Each search has an equal share.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to run the folds, each on one thread unless `threads` is given.
    n_best, keep_rows
        For `CrossValidation.subsets`. The folds score one model of each size.
    formula_or_X, data, y, weights, intercept, groups
        As in `lm`. Weights apply to the held-out errors too.
    method, min_size, max_size, include, exclude, hierarchy, tolerance, threads, progress
        As in `best_subsets`.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> errors = fs.cross_validate("Life.Exp ~ .", fs.datasets.state(), cv=50)
    >>> errors.best().terms
    ('Population', 'Murder', 'HS.Grad', 'Frost')
    """
    one_of("method", method, METHODS)
    n_best, options = checked_n_best(n_best), run_options(tolerance, time_limit, threads, progress)
    design = read_design(
        formula_or_X, data, y, weights, intercept, groups, True, options.threads, "cross-validation"
    )
    table = data if isinstance(formula_or_X, str) else formula_or_X
    folds = make_folds(cv, cv_groups, random_state, table, design.require_rows("cross-validation"))
    problem = pose(design, include, exclude, hierarchy, min_size, max_size)
    problem.warn_of_dependence()
    return find_cross_validation(problem, folds, method, n_best, options, keep_rows, executor)


def find_cross_validation(
    problem: Problem,
    folds: Sequence[Fold],
    method: Method,
    n_best: int,
    options: RunOptions,
    keep_rows: bool,
    executor: Any = None,
) -> CrossValidation:
    """`cross_validate` on a ready problem, without its warnings about the data."""
    each = shared_out(options, len(folds) + 1, executor)
    subsets = find_subsets(problem if keep_rows else without_rows(problem), method, n_best, each)
    folds = with_factors(problem.design, folds, options.threads)
    errors = run_each(partial(fold_errors, problem, method), folds, "fold", each, executor)
    gap = max(subsets.gap, *(fold.gap for fold in errors))
    return CrossValidation(method, gap, replace(subsets, _options=options), tuple(errors))

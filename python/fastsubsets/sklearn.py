"""scikit-learn estimators. Each is both a regressor and a selector of features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.model_selection import check_cv
    from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data
except ImportError as error:
    raise ImportError("estimators need scikit-learn: pip install scikit-learn") from error

from ._counts import checked_counts, counted_design, size_cap
from ._criteria import PRESS, CriterionName, criterion_named
from ._input.frames import index_of
from ._model.model import Model
from ._options import one_of
from ._problem import Problem, TermList, pose
from ._resampling.cross_validation import RULES, Rule, find_cross_validation
from ._resampling.folds import make_folds
from ._resampling.repeat import without_rows
from ._resampling.stability import choose
from ._search.choice import warn_of_overfitting
from ._search.run import RunOptions, run_options
from ._search.subsets import METHODS, Method
from ._stepwise.path import Direction
from ._stepwise.procedures import find_step_p_path, find_step_path

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._core import Floats

__all__ = ["BestSubsetRegressor", "BestSubsetRegressorCV", "StepwiseRegressor"]

FLOATS = [np.float64, np.float32]


def _bare(data: Any) -> Any:
    """The numbers of a pandas object, which scikit-learn checks several times as fast."""
    types = () if index_of(data) is None else set(np.ravel(data.dtypes))
    if types and all(isinstance(each, np.dtype) and each.kind in "fiub" for each in types):
        return data.to_numpy(np.result_type(*types))
    return data


class _SubsetRegressor(SelectorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A least-squares fit on some of the columns."""

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Floats, Floats | None]:
        validate_data(self, X, y, skip_check_array=True)
        X, y = check_X_y(
            _bare(X), _bare(y), dtype=FLOATS, y_numeric=True, ensure_min_samples=2, estimator=self
        )
        self.n_features_in_ = X.shape[1]
        return X, y, checked_counts(sample_weight, len(y))

    def _pose(self, X: Any, y: Floats, counts: Floats | None, keep_rows: bool = False) -> Problem:
        names = getattr(self, "feature_names_in_", None)
        threads = getattr(self, "threads", None)
        design = counted_design(
            X, y, counts, names, self.fit_intercept, self.column_groups, keep_rows, threads
        )
        sizes = getattr(self, "min_size", None), getattr(self, "max_size", None)
        problem = pose(design, self.include, self.exclude, True, *sizes)
        if (cap := size_cap(X, y, counts, problem.intercept)) is None:
            problem.warn_of_dependence()
        elif sizes[1] is None:
            return replace(problem, max_size=max(problem.min_size, min(problem.max_size, cap)))
        return problem

    def _run_options(self) -> RunOptions:
        one_of("method", self.method, METHODS)
        return run_options(self.tolerance, self.time_limit, self.threads, False)

    def _adopt(self, model: Model) -> Self:
        layout, fit = model._problem.design.layout, model._coefficients
        features = [key[0][0] for key in layout.keys(fit.columns)]
        self.model_ = model
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[features] = True
        self.coef_ = np.zeros(self.n_features_in_)
        self.coef_[features] = fit.slopes
        self.intercept_ = float(fit.values[0]) if self.fit_intercept else 0.0
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the response of rows that have the columns of the training data."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class BestSubsetRegressor(_SubsetRegressor):
    """Least squares on the columns that are proven best by a criterion: `fastsubsets.select`.

    Parameters
    ----------
    criterion, method, min_size, include, exclude, tolerance, time_limit, threads
        As in `fastsubsets.select` and `fastsubsets.best_subsets`. For exactly k columns, set both
        `min_size` and `max_size` to k.
    max_size : int, optional
        By default there is no limit, unless the columns could fit every distinct row exactly.
        Then a model may have half as many terms as there are such rows, less the intercept.
    column_groups : dict, optional
        ``{"name": [columns]}``: columns that move together as one term.
    fit_intercept : bool
        Whether every model has an intercept.

    Attributes
    ----------
    coef_, intercept_, support_
        The coefficient of each column (0 if it is left out), the intercept and the chosen columns.
    model_ : fastsubsets.Model
        The fit, without the training rows.
    gap_ : float
        0 if the choice is proven.

    Examples
    --------
    >>> X = fs.datasets.state()
    >>> y = X.pop("Life.Exp")
    >>> BestSubsetRegressor().fit(X, y).get_feature_names_out().tolist()
    ['Population', 'Murder', 'HS.Grad', 'Frost']
    """

    def __init__(
        self,
        criterion: CriterionName | float = "bic",
        *,
        method: Method = "exhaustive",
        min_size: int | None = None,
        max_size: int | None = None,
        include: TermList = None,
        exclude: TermList = None,
        column_groups: Mapping[str, TermList] | None = None,
        fit_intercept: bool = True,
        tolerance: float = 0.0,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.criterion, self.method = criterion, method
        self.min_size, self.max_size = min_size, max_size
        self.include, self.exclude = include, exclude
        self.column_groups, self.fit_intercept = column_groups, fit_intercept
        self.tolerance, self.time_limit, self.threads = tolerance, time_limit, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search and fit. A row of weight k counts as k rows, in the criterion too."""
        rule, options = criterion_named(self.criterion), self._run_options()
        X, y, counts = self._read(X, y, sample_weight)
        if rule is PRESS and counts is not None:
            if (counts % 1).any():
                raise ValueError("PRESS leaves out one row at a time: sample_weight must be whole")
            rows = np.repeat(np.arange(len(y)), counts.astype(np.int64))
            X, y, counts = X[rows], y[rows], None
        problem = self._pose(X, y, counts, keep_rows=rule is PRESS)
        terms, self.gap_ = choose(problem, self.criterion, self.method, options)
        model = Model(without_rows(problem), *problem.score(terms))
        warn_of_overfitting(model, rule)
        return self._adopt(model)


class BestSubsetRegressorCV(_SubsetRegressor):
    """The best subset of the size that cross-validation chooses: `fastsubsets.cross_validate`.

    Parameters
    ----------
    cv : int, splitter or list of (train, test)
        As everywhere in scikit-learn, a number means that many folds without shuffling.
    rule : {"min", "1se"}
        The size of least error, or the smallest within one standard error of that.
    method, min_size, max_size, include, exclude, column_groups, fit_intercept
    tolerance, time_limit, threads
        As in `BestSubsetRegressor`.

    Attributes
    ----------
    coef_, intercept_, support_, model_, gap_
        As in `BestSubsetRegressor`.
    cross_validation_ : fastsubsets.CrossValidation
        The error of each size, with its table and plot.

    Examples
    --------
    >>> X = fs.datasets.state()
    >>> y = X.pop("Life.Exp")
    >>> BestSubsetRegressorCV(cv=50).fit(X, y).model_.size
    4
    """

    def __init__(
        self,
        *,
        cv: Any = 5,
        rule: Rule = "min",
        method: Method = "exhaustive",
        min_size: int | None = None,
        max_size: int | None = None,
        include: TermList = None,
        exclude: TermList = None,
        column_groups: Mapping[str, TermList] | None = None,
        fit_intercept: bool = True,
        tolerance: float = 0.0,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.cv, self.rule, self.method = cv, rule, method
        self.min_size, self.max_size = min_size, max_size
        self.include, self.exclude = include, exclude
        self.column_groups, self.fit_intercept = column_groups, fit_intercept
        self.tolerance, self.time_limit, self.threads = tolerance, time_limit, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Cross-validate, search and fit. `groups` labels the rows for a group splitter."""
        one_of("rule", self.rule, RULES)
        options = self._run_options()
        X, y, counts = self._read(X, y, sample_weight)
        problem = self._pose(X, y, counts, keep_rows=True)
        folds = make_folds(check_cv(self.cv), groups, None, X, problem.design.require_rows("cv"))
        errors = find_cross_validation(problem, folds, self.method, 1, options, keep_rows=False)
        # The folds of repeated rows would count equally.
        alike = tuple(fold._replace(weight=1.0) for fold in errors._folds)
        self.cross_validation_, self.gap_ = replace(errors, _folds=alike), errors.gap
        return self._adopt(self.cross_validation_.best(self.rule))


class StepwiseRegressor(_SubsetRegressor):
    """Least squares on the columns of a stepwise path: `fastsubsets.step` or `step_p`.

    Parameters
    ----------
    criterion : {"aic", "bic", "p"} or float
        ``"p"`` moves by p-values, with `p_enter` and `p_remove`. A number is a penalty.
    direction, p_enter, p_remove, start, max_steps, include, exclude
        As in those functions. If the columns could fit every distinct row exactly, by default the
        path starts from `include`, and ends before it passes `BestSubsetRegressor`'s size.
    column_groups, fit_intercept
        As in `BestSubsetRegressor`.

    Attributes
    ----------
    coef_, intercept_, support_, model_
        As in `BestSubsetRegressor`.
    path_ : fastsubsets.StepPath
        The moves.

    Examples
    --------
    >>> X = fs.datasets.state()
    >>> y = X.pop("Life.Exp")
    >>> StepwiseRegressor("p").fit(X, y).get_feature_names_out().tolist()
    ['Murder', 'HS.Grad', 'Frost']
    """

    def __init__(
        self,
        criterion: Literal["aic", "bic", "p"] | float = "aic",
        *,
        direction: Direction = "both",
        p_enter: float = 0.05,
        p_remove: float = 0.10,
        start: TermList = None,
        max_steps: int | None = None,
        include: TermList = None,
        exclude: TermList = None,
        column_groups: Mapping[str, TermList] | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.criterion, self.direction = criterion, direction
        self.p_enter, self.p_remove = p_enter, p_remove
        self.start, self.max_steps = start, max_steps
        self.include, self.exclude = include, exclude
        self.column_groups, self.fit_intercept = column_groups, fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Walk the path and fit. A row of weight k counts as k rows, in the tests too."""
        if isinstance(self.criterion, str):
            one_of("criterion", self.criterion, ("aic", "bic", "p"))
        problem = self._pose(*self._read(X, y, sample_weight))
        start, steps = self.start, self.max_steps
        is_capped = problem.max_size < len(problem.allowed)
        if is_capped and start is None and self.direction != "backward":
            start, steps = [], problem.max_size - problem.min_size if steps is None else steps
        if self.criterion == "p":
            thresholds = self.p_enter, self.p_remove
            self.path_ = find_step_p_path(problem, self.direction, *thresholds, start, steps)
        else:
            self.path_ = find_step_path(problem, self.direction, self.criterion, start, steps)
            warn_of_overfitting(self.path_.model, criterion_named(self.criterion))
        return self._adopt(self.path_.model)

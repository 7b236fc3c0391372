"""Choosing among the models of a problem by a criterion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._criteria import AICC, PRESS, Criterion, Weighting, quietly
from .._input.messages import warn
from .._table import measured
from .._ties import tied_for_least

if TYPE_CHECKING:
    from .._core import Scored
    from .._model.model import Model
    from .._problem import Problem


def weighting(problem: Problem, criterion: Criterion) -> Weighting:
    """The criterion as `_core.Search` takes it. A saturated model is never chosen."""
    room, forced = problem.n - problem.intercept, problem.terms.forced
    is_uncapped = problem.max_size >= min(room, len(problem.allowed))
    if criterion.favours_saturation and is_uncapped and problem.can_saturate:
        raise ValueError(
            f"with {problem.n} rows, a saturated model (no residual degree of freedom) would win "
            'by this criterion; pass a smaller max_size, or use "aicc" or "press"'
        )
    least = problem.min_size + (problem.score(forced)[1] - len(forced) if forced else 0)
    rank = np.maximum(np.arange(problem.factor.p + 1), least)
    size = np.arange(len(problem.names) + 1)
    scale, offset, size_scale = criterion.weighting(problem, rank + problem.intercept, size)
    return np.where(rank < room, scale, np.inf), offset, size_scale


@quietly
def best_among(problem: Problem, models: Sequence[Scored], criterion: Criterion) -> int:
    """The place of the model that a search would choose, among models in order of size."""
    scale, offset, size_scale = weighting(problem, criterion)
    fits = problem.fits(models)
    loss = measured(problem, models, "press") if criterion is PRESS else fits.rss
    rank = fits.p - problem.intercept
    values = loss * scale[rank] * size_scale[fits.size] + offset[rank]
    finite = np.flatnonzero(np.isfinite(values))
    require_choice(problem, len(finite))
    return int(finite[tied_for_least(values[finite], problem.tss)[0]])


def require_choice(problem: Problem, count: int) -> None:
    if not count:
        raise ValueError(
            f"no model of {problem.min_size} or more independent terms has a residual degree of "
            f"freedom and a finite value of the criterion on these {problem.n} rows"
        )


def warn_of_overfitting(model: Model, criterion: Criterion) -> None:
    if model.n_coef > model.n_obs / 2 and criterion is not AICC:
        warn(
            f"the chosen model has {model.n_coef} coefficients for {model.n_obs} rows. AIC and BIC "
            'overfit beyond half the rows; prefer AICc (criterion="aicc") or cross-validation'
        )

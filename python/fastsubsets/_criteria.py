"""Every statistic that compares models, and the same criteria in the form that a search takes.

Throughout, p counts the estimable coefficients, the intercept too, and size counts terms.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from ._options import one_of

if TYPE_CHECKING:
    from ._core import Floats, Ints
    from ._problem import Problem

CriterionName: TypeAlias = Literal["aic", "aicc", "bic", "ebic", "cp", "adj_r2", "press"]
Weighting: TypeAlias = "tuple[Floats, Floats, Floats]"

# A penalty that multiplies RSS by exp(70) a coefficient already outweighs any gain in fit, so a
# steeper one orders the models alike. Beyond exp(650) the search's products would overflow.
STEEPEST_STEP = 70.0
LARGEST_EXPONENT = 650.0

quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


class Fits(NamedTuple):
    """Models of one problem, an array entry each."""

    problem: Problem
    rss: Floats
    p: Ints
    size: Ints

    @quietly
    def mse(self) -> Floats:
        """The residual mean square s² = RSS / (n - p)."""
        df_resid = self.problem.n - self.p
        return np.where(df_resid > 0, self.rss / df_resid, np.nan)

    @quietly
    def r2(self) -> Floats:
        return np.where(self.p > self.problem.intercept, 1 - self.rss / self.problem.tss, 0.0)

    @quietly
    def adj_r2(self) -> Floats:
        n, intercept = self.problem.n, self.problem.intercept
        return np.where(self.p > intercept, 1 - self.mse() * (n - intercept) / self.problem.tss, 0)

    @quietly
    def extract_aic(self, penalty: float) -> Floats:
        n = self.problem.n
        return np.asarray(n * np.log(self.rss / n) + penalty * self.p)

    def deviance(self) -> Floats:
        """Minus twice the log-likelihood."""
        constant = self.problem.n * math.log(math.tau * math.e) - self.problem.factor.log_weight
        return self.extract_aic(0) + constant

    @quietly
    def leaps_bic(self) -> Floats:
        n = self.problem.n
        return self.extract_aic(math.log(n)) - n * float(np.log(self.problem.tss / n))

    @quietly
    def cp(self) -> Floats:
        return self.rss / self.problem.full_variance - self.problem.n + 2 * self.p

    @quietly
    def sbic(self) -> Floats:
        q = self.problem.n * self.problem.full_variance / self.rss
        return self.extract_aic(0) + 2 * (self.p + 2) * q - 2 * q**2


class Criterion(ABC):
    """A criterion as an increasing function of `loss * scale[p] * size_scale[size] + offset[p]`."""

    name: str
    favours_saturation = False
    """Whether a model with no residual degree of freedom would always win."""

    @abstractmethod
    def weighting(self, problem: Problem, p: Ints, size: Ints) -> Weighting:
        """The scale and the offset for each p, and the scale for each size.

        Both arrays rise from the least that a model may have.
        """


class Likelihood(Criterion):
    """The deviance plus a penalty. A search minimises RSS * exp(penalty / n)."""

    def __init__(
        self,
        name: str,
        penalty: Callable[[int, Ints], Floats],
        size_penalty: Callable[[int, Ints], Floats] = lambda terms, size: np.zeros(len(size)),
        favours_saturation: bool = True,
    ) -> None:
        self.name, self.penalty, self.size_penalty = name, penalty, size_penalty
        self.favours_saturation = favours_saturation

    @quietly
    def value(self, fits: Fits) -> Floats:
        penalty = self.penalty(fits.problem.n, fits.p)
        penalty = penalty + self.size_penalty(len(fits.problem.names), fits.size)
        return np.where(np.isinf(penalty), np.inf, fits.deviance() + penalty)

    @quietly
    def weighting(self, problem: Problem, p: Ints, size: Ints) -> Weighting:
        penalty = self.penalty(problem.n, p) / problem.n
        steps = np.fmin(np.diff(penalty, prepend=penalty[0]), STEEPEST_STEP)
        exponent = np.cumsum(steps)
        exponent[np.isinf(penalty) | (exponent > LARGEST_EXPONENT)] = np.inf
        size_exponent = self.size_penalty(len(problem.names), size) / problem.n
        return np.exp(exponent), np.zeros(len(p)), np.exp(size_exponent)


class MallowsCp(Criterion):
    name = "cp"

    def weighting(self, problem: Problem, p: Ints, size: Ints) -> Weighting:
        if math.isnan(problem.full_variance):
            raise ValueError(
                "Cp needs the error variance of the model with every term, and that model has no"
                ' residual degree of freedom; use criterion="aicc" or "ebic"'
            )
        return np.ones(len(p)), np.multiply(2 * problem.full_variance, p), np.ones(len(size))


class AdjustedR2(Criterion):
    name = "adj_r2"

    @quietly
    def weighting(self, problem: Problem, p: Ints, size: Ints) -> Weighting:
        scale = np.divide(problem.n - problem.intercept, problem.n - p)
        return scale, np.zeros(len(p)), np.ones(len(size))


class Press(Criterion):
    name = "press"

    def weighting(self, problem: Problem, p: Ints, size: Ints) -> Weighting:
        return np.ones(len(p)), np.zeros(len(p)), np.ones(len(size))


def penalised(name: str, penalty: float) -> Likelihood:
    """R's `AIC(k=penalty)`, which counts the error variance as a parameter."""
    return Likelihood(name, lambda n, p: penalty * (p + 1.0))


def bic_penalty(n: int, p: Ints) -> Floats:
    return np.asarray(math.log(n) * (p + 1))


def aicc_penalty(n: int, p: Ints) -> Floats:
    k = p + 1
    return np.where(n > k + 1, 2 * k + 2 * k * (k + 1) / (n - k - 1), np.inf)


def choice_penalty(terms: int, size: Ints) -> Floats:
    """Twice the logarithm of the number of models of each size."""
    chosen = np.arange(np.max(size, initial=0))
    log_counts = np.cumsum(np.log(np.append(1.0, (terms - chosen) / (chosen + 1))))
    return np.asarray(2 * log_counts[size])


AIC = penalised("aic", 2.0)
AICC = Likelihood("aicc", aicc_penalty, favours_saturation=False)
BIC = Likelihood("bic", bic_penalty)
EBIC = Likelihood("ebic", bic_penalty, choice_penalty)
PRESS = Press()
CRITERIA = {each.name: each for each in (AIC, AICC, BIC, EBIC, MallowsCp(), AdjustedR2(), PRESS)}

STATISTICS: dict[str, Callable[[Fits], Floats]] = {
    "rss": lambda fits: fits.rss,
    "mse": Fits.mse,
    "r2": Fits.r2,
    "adj_r2": Fits.adj_r2,
    "cp": Fits.cp,
    **{each.name: each.value for each in (AIC, AICC, BIC, EBIC)},
    "sbic": Fits.sbic,
    "leaps_bic": Fits.leaps_bic,
}
"""The columns of a table of models that cost nothing per row."""


def criterion_named(criterion: str | float) -> Criterion:
    """The criterion that a user names, or gives as a penalty per coefficient."""
    if isinstance(criterion, bool) or not isinstance(criterion, Real):
        return CRITERIA[one_of("criterion", criterion, CRITERIA)]
    if not 0 <= criterion < math.inf:
        raise ValueError(f"criterion must be a finite penalty of 0 or more, not {criterion!r}")
    return penalised("penalised", float(criterion))

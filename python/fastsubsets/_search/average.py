"""`Average`: the models near the best by a criterion, weighted by their evidence."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .._criteria import Likelihood, MallowsCp
from .._input.encode import encode, read_new_rows
from .._input.messages import warn
from .._limits import MAX_N_BEST, check_limit
from .._model.coefficients import Coefficients
from .._options import between, one_of
from .._result import Summary, read_only
from .._table import membership, models_table
from .found import Found
from .selection import Selection, find_selection

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .._core import Floats

FIRST_N_BEST = 32
GROWTH = 4


class Estimates(NamedTuple):
    columns: list[int]
    """Of the design, without the intercept."""
    coef: Floats
    std_err: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Average(Found):
    """Every model within a distance of the best, weighted: what `Selection.average` returns.

    Attributes
    ----------
    models : tuple of Model
        Those that the average covers, best first.
    within : float
        The distance from the best, in units of the criterion.
    delta, weights : numpy.ndarray
        Each model's distance, and exp(-delta / 2) scaled to sum to 1.
    names, coef, std_err
        The averaged coefficients. A model that lacks one counts it as 0.
    optimal, gap, nodes
        As in `Subsets`. If `optimal`, no model within the distance is missing.
    """

    criterion: str | float
    within: float
    _delta: tuple[float, ...]

    def __repr__(self) -> str:
        return f"<Average of {self._coverage}, {self._verdict}>"

    @property
    def _coverage(self) -> str:
        if self._problem.is_perfect(self._scored[0][2]):
            return "the best model alone, since its fit is perfect"
        count, name = len(self._scored), self.criterion
        models = f"{'the ' * self.optimal}{count:,} model{'s' * (count > 1)}"
        name = name if isinstance(name, str) else f"a penalty of {name:g}"
        return f"{models} within {self.within:g} of the best by {name}"

    @cached_property
    def delta(self) -> Floats:
        """How far each model's criterion is above the best."""
        return read_only(np.array(self._delta))

    @cached_property
    def weights(self) -> Floats:
        """The weight of each model: Akaike's, or by BIC an approximate posterior probability."""
        evidence = np.exp(-self.delta / 2)
        return read_only(evidence / evidence.sum())

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the coefficients that some model has."""
        names = self._problem.design.column_names
        intercept = ("(Intercept)",) * self._problem.intercept
        return intercept + tuple(names[j] for j in self._estimates.columns)

    @property
    def coef(self) -> Floats:
        """The weighted mean of each coefficient over all the models."""
        return self._estimates.coef

    @property
    def std_err(self) -> Floats:
        """The root of the mean variance within the models plus the variance between them."""
        return self._estimates.std_err

    @cached_property
    def _estimates(self) -> Estimates:
        problem, intercept = self._problem, [-1] * self._problem.intercept
        columns, values, unit_errors, counts = [], [], [], []
        for terms, _, _ in self._scored:
            fit = Coefficients(problem.design, terms)
            columns += intercept + fit.columns
            values.append(fit.values)
            unit_errors.append(fit.unit_errors)
            counts.append(len(fit.values))
        used, place = np.unique(np.array(columns, dtype=np.int64), return_inverse=True)
        weight, value = np.repeat(self.weights, counts), np.nan_to_num(np.concatenate(values))
        mse = np.repeat(problem.fits(self._scored).mse(), counts)
        variance = mse * np.nan_to_num(np.concatenate(unit_errors)) ** 2
        mean = np.bincount(place, weight * value).astype(np.float64)
        spread = np.bincount(place, weight * (variance + (value - mean[place]) ** 2))
        absent = np.where(np.bincount(place) < len(counts), 1 - np.bincount(place, weight), 0)
        std_err = np.sqrt(spread + absent.clip(0) * mean**2)
        return Estimates(used[used >= 0].tolist(), read_only(mean), read_only(std_err))

    def predict(self, new: Any) -> Floats:
        """The weighted mean of the models' predictions; `new` is as in `Model.predict`."""
        design, columns = self._problem.design, self._estimates.columns
        table, means = read_new_rows(new, design.layout, columns), design.factor.means
        X, offset = encode(design.layout, design.state, table, columns)
        X -= means[columns]
        predicted = X @ self.coef[self._problem.intercept :] + means[-1]
        return np.asarray(predicted if offset is None else predicted + offset)

    def summary(self) -> Summary:
        """What the average covers, its leading models, the terms and the coefficients."""
        from .._text.resampling import average_lines

        return Summary.of(average_lines(self))

    def to_frame(self, kind: Literal["models", "terms", "coef"] = "models") -> pd.DataFrame:
        """One of three tables.

        ``"models"`` has the ``delta``, ``weight`` and criteria of each model. ``"terms"`` has each
        term's inclusion ``weight``, the sum over the models that hold it, greatest first, and
        whether the winner has it (``selected``). ``"coef"`` has ``coef`` and ``std_err``.
        """
        import pandas as pd

        problem, models = self._problem, self._scored
        if one_of("kind", kind, ("models", "terms", "coef")) == "models":
            return models_table(problem, models, False, delta=self.delta, weight=self.weights)
        if kind == "coef":
            return pd.DataFrame({"coef": self.coef, "std_err": self.std_err}, list(self.names))
        names, members = membership(problem, models, show_unused=0)
        weight = pd.Series((self.weights @ members).clip(max=1), names)
        table = weight.reindex(pd.Index(problem.names, name="term"), fill_value=0).to_frame(
            "weight"
        )
        table["selected"] = table.index.isin(self._model_at(0).terms)
        return table.sort_values("weight", ascending=False, kind="stable")

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Plot the inclusion weight of each term, and return the axes."""
        from .._plots.resampling import inclusion_plot

        return inclusion_plot(self, ax)


def find_average(selection: Selection, within: float) -> Average:
    """Search for ever more runners-up, until the last of them lies beyond the distance."""
    within, problem, options = between("within", within, 0), selection._problem, selection._options
    if not isinstance(selection._criterion, Likelihood | MallowsCp):
        raise ValueError(
            f"{selection.criterion} is not on the scale of a log-likelihood, so it gives no "
            'weights; select by "aic", "aicc", "bic", "ebic", "cp" or a penalty to average'
        )
    deadline, n_best = monotonic() + options.time_limit, len(selection._scored)
    while not problem.is_perfect(selection._scored[0][2]):
        values = selection._values
        delta = values - values.min()
        is_late = n_best >= FIRST_N_BEST and monotonic() > deadline and not selection.optimal
        if delta[-1] > within or len(delta) < n_best or is_late:
            break
        what = f"models within {within:g} of the best"
        check_limit(n_best + 1, MAX_N_BEST, what, "Pass a smaller distance, `within`")
        n_best = min(max(GROWTH * n_best, FIRST_N_BEST), MAX_N_BEST)
        limits = options._replace(time_limit=max(deadline - monotonic(), 0) / 2)
        selection = find_selection(problem, selection.criterion, n_best, limits)
    else:
        delta = np.zeros(1)
    near = np.flatnonzero(delta <= within)
    if not selection.optimal:
        warn(f"the search is {selection._verdict} under its limits; the average may lack models")
    models, distances = tuple(selection._scored[i] for i in near), tuple(delta[near].tolist())
    gap, nodes = selection.gap, selection.nodes
    return Average(problem, models, gap, nodes, selection.criterion, within, distances)

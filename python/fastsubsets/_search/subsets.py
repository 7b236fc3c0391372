"""`best_subsets`: the best models of every size."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from .. import _core
from .._criteria import PRESS, STATISTICS, CriterionName, criterion_named
from .._input import Hierarchy
from .._input.messages import warn
from .._model.model import Model
from .._options import checked_n_best, one_of, whole
from .._problem import Problem, TermList, pose, read_design
from .._result import Summary
from .._table import measured, models_table, places_within
from .choice import best_among, warn_of_overfitting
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
from .selection import find_selection

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Method = Literal["exhaustive", "forward", "backward", "seqrep"]
METHODS = ("exhaustive", "forward", "backward", "seqrep")


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Found):
    """The best models of every size: what `best_subsets` returns.

    Attributes
    ----------
    models : tuple of Model
        By size and then by RSS, from the model with only the forced terms.
    optimal : bool
        Whether the models are proven best. It is never so after a greedy method.
    gap : float
        1 - (proven lower bound) / (RSS found), at worst over the models; 1 after a greedy method.
    nodes : int
        How many nodes of the search tree were visited.
    """

    method: Method
    """The method, as it was passed."""
    _options: RunOptions

    def __repr__(self) -> str:
        sizes = f"sizes {len(self._scored[0][0])} to {len(self._scored[-1][0])}"
        count = len(self._scored)
        return f"<Subsets: {count:,} model{'s' * (count > 1)} of {sizes}, {self._verdict}>"

    @property
    def _verdict(self) -> str:
        return super()._verdict if self.method == "exhaustive" else f"{self.method}, unproven"

    def model(self, size: int, rank: int = 1) -> Model:
        """The model with `size` terms that has the least RSS, or the one in place `rank`."""
        size, rank = whole("size", size), whole("rank", rank, 1)
        first, end = (
            bisect_left(self._scored, s, key=lambda m: len(m[0])) for s in (size, size + 1)
        )
        if first == end:
            raise ValueError(f"there is no model of size {size} in {self!r}")
        if rank > end - first:
            raise ValueError(f"rank={rank}, but size {size} has only {end - first} (see n_best)")
        return self._model_at(first + rank - 1)

    def best(self, criterion: CriterionName | float = "bic") -> Model:
        """The best model by a criterion, as `select` takes it.

        After an exhaustive search this is the model that `select` gives. With factors, or by
        PRESS, it need not be among `models`, so it is searched for under the same limits. After a
        greedy method it is the best of `models`.

        Examples
        --------
        >>> fs.best_subsets("Life.Exp ~ .", fs.datasets.state()).best("cp").terms
        ('Population', 'Murder', 'HS.Grad', 'Frost')
        """
        rule, problem = criterion_named(criterion), self._problem
        # Where each term is one column, all the models of a size bear the same penalty.
        is_among_models = self.optimal and rule is not PRESS and problem.has_single_columns
        if is_among_models or self.method != "exhaustive":
            model = self._model_at(best_among(problem, self._scored, rule))
        else:
            selection = find_selection(problem, criterion, 1, self._options)
            if not selection.optimal:
                warn(f"the best model by {rule.name} is {selection._verdict} under these limits")
            model = selection.model
        warn_of_overfitting(model, rule)
        return model

    def summary(self) -> Summary:
        """The star table of R's ``summary(regsubsets(...))``, with the criteria beneath it."""
        from .._text.searches import subsets_lines

        return Summary.of(subsets_lines(self))

    def to_frame(self, *, press: bool = False) -> pd.DataFrame:
        """A row for each of `models`. PRESS reads the rows, so it is added on request."""
        size = self._problem.fits(self._scored).size
        return models_table(self._problem, self._scored, press, size=size, rank=places_within(size))

    def plot(
        self,
        measure: str = "bic",
        *,
        kind: Literal["size", "terms"] = "size",
        ax: Axes | None = None,
    ) -> Axes:
        """Plot the models, and return the axes.

        Parameters
        ----------
        measure : str
            A numeric column of `to_frame`, such as ``"rss"``, ``"mse"``, ``"r2"`` or a criterion.
        kind : {"size", "terms"}
            ``"size"`` plots the measure against size and marks the best; Cp is plotted against the
            number of coefficients p, with the line Cp = p. ``"terms"`` is leaps's chart of which
            terms are in which model, with the best on top.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        """
        from .._plots.searches import KINDS

        draw = KINDS[one_of("kind", kind, KINDS)]
        one_of("measure", measure, [*STATISTICS, "press"])
        values = measured(self._problem, self._scored, measure)
        return draw(self._problem, self._scored, measure, values, ax)


def best_subsets(
    formula_or_X: Any,
    data: Any = None,
    *,
    y: Any = None,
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
    checkpoint: FilePath | None = None,
    executor: Any = None,
) -> Subsets:
    """Find and prove the model of least RSS at every size: R's ``regsubsets`` or ``lmSubsets``.

    A term is what enters or leaves: a numeric column, a whole factor, an interaction, a spline
    basis or a group. Size counts terms, the forced ones too, and never the intercept. No model
    holds a term that adds nothing to the rank of the others.

    Parameters
    ----------
    formula_or_X, data, y, weights, intercept, groups, keep_rows
        As in `lm`.
    n_best : int
        How many models to keep of each size.
    method : {"exhaustive", "forward", "backward", "seqrep"}
        The exact search, or a greedy one: add the best term at each size, drop the worst, or add
        and then exchange terms for as long as that helps.
    min_size, max_size : int, optional
        The sizes to search; by default, all.
    include, exclude : term or list of terms, optional
        Terms to force in or out, by name or by the column's number in an array.
    hierarchy : bool or "interactions"
        With ``True``, ``a:b`` needs ``a`` and ``b``, and ``I(x^2)`` needs ``x``, where those are
        in the formula. ``"interactions"`` is R's rule, which ignores powers.
    tolerance : float
        Stop once `Subsets.gap` is at most this.
    time_limit : float, optional
        Stop after this many seconds, with the best found at every size and its proven gap.
    threads : int, optional
        By default, as many as this process may use. The answer does not depend on it.
    progress : bool, optional
        Whether to show a bar after two seconds; by default, in a terminal or a notebook.
    checkpoint : str or path, optional
        A file to which the search saves itself as it goes, and from which the same call resumes.
    executor : dask.distributed.Client or concurrent.futures.Executor, optional
        Where to run the search. Each task then has `threads` threads, by default one.

    Returns
    -------
    Subsets

    Examples
    --------
    >>> fit = fs.best_subsets("Life.Exp ~ .", fs.datasets.state())
    >>> fit
    <Subsets: 8 models of sizes 0 to 7, proven>
    >>> fit.model(2).terms
    ('Murder', 'HS.Grad')
    """
    one_of("method", method, METHODS)
    n_best, options = checked_n_best(n_best), run_options(tolerance, time_limit, threads, progress)
    if method != "exhaustive" and not (checkpoint is None and executor is None):
        raise ValueError(f"checkpoint and executor serve the exact search, not method={method!r}")
    outlets = checked_outlets(checkpoint, executor, None, n_best, options.tolerance)
    design = read_design(
        formula_or_X, data, y, weights, intercept, groups, keep_rows, options.threads
    )
    problem = pose(design, include, exclude, hierarchy, min_size, max_size)
    problem.warn_of_dependence()
    return find_subsets(problem, method, n_best, options, outlets)


def find_subsets(
    problem: Problem,
    method: Method,
    n_best: int,
    options: RunOptions,
    outlets: Outlets = NO_OUTLETS,
) -> Subsets:
    """`best_subsets` on a ready problem, without its warnings about the data."""
    problem.check_forced()
    if method == "exhaustive":
        models, gap, nodes = run_search(problem, n_best, options, outlets)
    else:
        if method == "backward" and problem.can_saturate:
            raise problem.saturated_start('method="forward"')
        path = _core.greedy(
            problem.factor, problem.terms, method, max_size=problem.max_size, n_best=n_best
        )
        models, gap, nodes = [model for model in path if len(model[0]) >= problem.min_size], 1.0, 0
    problem.require_models(len(models))
    return Subsets(problem, tuple(models), gap, nodes, method, options)

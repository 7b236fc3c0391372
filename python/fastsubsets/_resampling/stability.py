"""`stability`: how often the same terms are chosen from other samples of the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._criteria import CriterionName, criterion_named
from .._input import Hierarchy, subset
from .._model.model import Model
from .._options import between, one_of, whole
from .._problem import Problem, TermList, pose, read_design
from .._result import Summary
from .._search.choice import best_among, warn_of_overfitting
from .._search.run import RunOptions, run_options
from .._search.selection import find_selection
from .._search.subsets import METHODS, Method, find_subsets
from .repeat import Resampled, generator, on_part, run_each, shared_out, without_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .._core import Floats

Resampling = Literal["subsample", "bootstrap"]
Kind = Literal["terms", "models"]
KINDS = ("terms", "models")


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Resampled):
    """How often each term and each model was chosen: what `stability` returns.

    Attributes
    ----------
    model : Model
        The choice on all the rows.
    model_frequency : float
        The share of the resamples that chose exactly that model.
    n_resamples, resample_size : int
        How many resamples there were, and how many rows each had.
    optimal, gap
        As in `Subsets`, at worst over all the searches.
    """

    model: Model
    criterion: str | float
    resampling: Resampling
    resample_size: int
    _chosen: tuple[tuple[int, ...], ...]

    def __repr__(self) -> str:
        share = f"{self.model_frequency:.0%} of {self._draws}"
        return f"<Stability, {self._verdict}: {share} chose {self.model.formula}>"

    @property
    def n_resamples(self) -> int:
        """How many resamples there were."""
        return len(self._chosen)

    @property
    def model_frequency(self) -> float:
        """The share of the resamples that chose `model`."""
        return self._chosen.count(self._winner) / self.n_resamples

    @property
    def _draws(self) -> str:
        kind = "subsample" if self.resampling == "subsample" else "bootstrap sample"
        return f"{self.n_resamples:,} {kind}{'s' * (self.n_resamples > 1)}"

    @property
    def _winner(self) -> tuple[int, ...]:
        return tuple(sorted(self.model._terms))

    @cached_property
    def _term_shares(self) -> Floats:
        held = np.fromiter(chain.from_iterable(self._chosen), np.int64)
        return np.bincount(held, minlength=len(self.model._problem.names)) / self.n_resamples

    def summary(self) -> Summary:
        """The frequency of each term, and the commonest models."""
        from .._text.resampling import stability_lines

        return Summary.of(stability_lines(self))

    def to_frame(self, kind: Kind = "terms") -> pd.DataFrame:
        """A row for each term, or for each model that was ever chosen, the commonest first.

        ``frequency`` is the share of the resamples, and ``selected`` marks the choice on all the
        rows. Terms are the index; models have the columns ``size`` and ``terms``.
        """
        import pandas as pd

        names = self.model._problem.names
        if one_of("kind", kind, KINDS) == "terms":
            selected = np.isin(np.arange(len(names)), self._winner)
            columns = {"frequency": self._term_shares, "selected": selected}
            table = pd.DataFrame(columns, pd.Index(names, name="term"))
            return table.sort_values("frequency", ascending=False, kind="stable")
        rows = [
            (len(t), tuple(names[i] for i in t), count / self.n_resamples, t == self._winner)
            for t, count in Counter(self._chosen).most_common()
        ]
        return pd.DataFrame(rows, columns=["size", "terms", "frequency", "selected"])

    def plot(self, kind: Kind = "terms", *, ax: Axes | None = None) -> Axes:
        """Plot the frequency of each term, or chart the commonest models, and return the axes."""
        from .._plots.resampling import frequency_plot, models_chart

        return (frequency_plot if one_of("kind", kind, KINDS) == "terms" else models_chart)(
            self, ax
        )


def stability(
    formula_or_X: Any,
    data: Any = None,
    *,
    y: Any = None,
    criterion: CriterionName | float = "bic",
    n_resamples: int = 200,
    resampling: Resampling = "subsample",
    fraction: float | None = None,
    random_state: int | np.random.Generator | None = None,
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
) -> Stability:
    """Repeat `select` on resamples of the rows, and count what it chooses, as R's mplot does.

    Parameters
    ----------
    n_resamples : int
        With the default, a frequency has a standard error of 0.035 at most.
    resampling : {"subsample", "bootstrap"}
        Draw rows without or with replacement. The bootstrap chooses noise terms too often, because
        a repeated row passes for fresh evidence.
    fraction : float, optional
        The rows of a resample, as a share of all: 0.632 for subsamples and 1 for the bootstrap.
    random_state : int or numpy.random.Generator, optional
        Seeds the resamples.
    criterion
        As in `select`.
    keep_rows, time_limit, executor
        As in `cross_validate`.
    formula_or_X, data, y, weights, intercept, groups
        As in `lm`.
    method, min_size, max_size, include, exclude, hierarchy, tolerance, threads, progress
        As in `best_subsets`.

    Returns
    -------
    Stability

    Examples
    --------
    >>> stable = fs.stability("Life.Exp ~ .", fs.datasets.state(), random_state=0)
    >>> stable.to_frame().index[:3].tolist()
    ['Murder', 'HS.Grad', 'Frost']
    """
    one_of("method", method, METHODS)
    repeats = one_of("resampling", resampling, ("subsample", "bootstrap")) == "bootstrap"
    share = (1 if repeats else 0.632) if fraction is None else between("fraction", fraction, 0, 1)
    rule, count = criterion_named(criterion), whole("n_resamples", n_resamples, 1)
    seeds = generator(random_state).integers(2**63, size=count).tolist()
    each = shared_out(run_options(tolerance, time_limit, threads, progress), count + 1, executor)
    design = read_design(
        formula_or_X, data, y, weights, intercept, groups, True, each.threads, "resampling"
    )
    n = len(design.require_rows("resampling").y)
    if not 2 <= (size := round(share * n)) < n + repeats:
        raise ValueError(
            f"fraction={share} gives {size} of the {n} rows; a resample needs two or more, and a "
            "subsample must leave some out"
        )
    problem = pose(design, include, exclude, hierarchy, min_size, max_size)
    problem.warn_of_dependence()
    terms, gap = choose(problem, criterion, method, each)
    model = Model(problem if keep_rows else without_rows(problem), *problem.score(terms))
    warn_of_overfitting(model, rule)
    job = partial(choose_in_resample, problem, criterion, method, size, repeats)
    chosen, gaps = zip(*run_each(job, seeds, "resample", each, executor), strict=True)
    return Stability(method, max(gap, *gaps), model, criterion, resampling, size, chosen)


def choose(
    problem: Problem, criterion: str | float, method: Method, options: RunOptions
) -> tuple[tuple[int, ...], float]:
    """The terms of the best model by a criterion, and the gap of its proof."""
    if method == "exhaustive":
        selection = find_selection(problem, criterion, 1, options)
        return selection._scored[0][0], selection.gap
    path = find_subsets(problem, method, 1, options)
    return path._scored[best_among(problem, path._scored, criterion_named(criterion))][0], path.gap


def choose_in_resample(
    whole: Problem,
    criterion: str | float,
    method: Method,
    size: int,
    repeats: bool,
    options: RunOptions,
    seed: int,
) -> tuple[tuple[int, ...], float]:
    rows = np.sort(np.random.default_rng(seed).choice(whole.n, size, repeats, shuffle=False))
    problem, idle = on_part(whole, subset(whole.design, rows, threads=options.threads))
    terms, gap = choose(problem, criterion, method, options)
    return tuple(sorted(terms + idle)), gap

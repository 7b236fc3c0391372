"""What folds and resamples share: the same rules on fewer rows, and running many searches."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .. import _core
from .._problem import Problem
from .._result import Result
from .._search.run import QUIET_SECONDS, RunOptions, progress_bar

if TYPE_CHECKING:
    from .._input import Design
    from .._search.subsets import Method

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# Enough batches to even out the load, and few enough that the rows are not sent over and over.
BATCHES_A_WORKER = 4


@dataclass(frozen=True, eq=False, repr=False)
class Resampled(Result):
    """The result of many searches."""

    method: Method
    """The method, as it was passed."""
    gap: float
    """The worst gap of the searches; 1 after a greedy method."""

    @property
    def optimal(self) -> bool:
        """Whether every search was proven."""
        return self.gap == 0

    @property
    def _verdict(self) -> str:
        if self.method != "exhaustive":
            return f"{self.method}, unproven"
        return "proven" if self.optimal else f"unproven (gap up to {self.gap:.3g})"


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            "random_state must be None, a whole number of 0 or more or a NumPy generator, "
            f"not {random_state!r}"
        ) from None


def shared_out(options: RunOptions, searches: int, executor: Any) -> RunOptions:
    """The limits for each of the searches of one call. A bad executor is refused before any."""
    if executor is not None:
        from .._executors import check_executor

        check_executor(executor)
    return options._replace(time_limit=options.time_limit / searches)


def without_rows(problem: Problem) -> Problem:
    return replace(problem, design=replace(problem.design, rows=None))


def on_part(whole: Problem, part: Design) -> tuple[Problem, tuple[int, ...]]:
    """The same rules on a design of fewer rows, and the forced terms that add no rank there.

    Such a term, like a rare indicator, is in every model in name alone, as `lm` would alias it.
    So it is left out of the search, and sizes count without it.
    """
    forced, count = whole.terms.forced, len(whole.names)
    idle = tuple(part.idle_terms(forced))
    terms = whole.terms
    if idle or not part.layout.is_plain or not whole.design.layout.is_plain:
        terms = _core.Terms(
            [part.span([term]) for term in range(count)],
            [[t for t in needs if t not in idle] for needs in part.needs(whole.hierarchy)],
            [term for term in forced if term not in idle],
            sorted(set(range(count)).difference(whole.allowed).union(idle)),
        )
    most = min(whole.max_size - len(idle), part.factor.n - part.intercept)
    least = min(whole.min_size - len(idle), most)
    if least > len(terms.forced):  # The rank of these rows may be below min_size.
        least = len(_core.greedy(part.factor, terms, "forward", max_size=least, n_best=1)[-1][0])
    return Problem(part, terms, whole.hierarchy, least, most), idle


def run_each(
    job: Callable[[RunOptions, Task], Outcome],
    tasks: Sequence[Task],
    what: str,
    options: RunOptions,
    executor: Any,
) -> list[Outcome]:
    """The outcomes of the tasks in order, with a progress bar if they take a while."""
    if executor is None:
        outcomes = _outcomes(job, what, options, tasks)
    else:
        # The executor fills the cores, and its workers have no terminal to draw on.
        remote = options._replace(threads=options.threads or 1, progress=False)
        outcomes = _from_workers(executor, partial(_batch, job, what, remote), tasks)
    done, started = [], monotonic()
    with closing(outcomes):
        for outcome in outcomes:
            done.append(outcome)
            if monotonic() - started > QUIET_SECONDS:
                _finish_watched(done, outcomes, len(tasks), what, options.progress)
    return done


def _finish_watched(
    done: list[Outcome], rest: Iterator[Outcome], total: int, what: str, progress: bool | None
) -> None:
    with progress_bar(
        progress, total=total, initial=len(done), desc="Resampling", unit=what
    ) as bar:
        for outcome in rest:
            done.append(outcome)
            bar.update()


def _outcomes(
    job: Callable[[RunOptions, Task], Outcome],
    what: str,
    options: RunOptions,
    tasks: Sequence[Task],
) -> Generator[Outcome, None, None]:
    try:
        yield from (job(options, task) for task in tasks)
    except ValueError as error:
        raise ValueError(f"in a {what}: {error}") from None


def _batch(*arguments: Any) -> list[Any]:
    return list(_outcomes(*arguments))


def _from_workers(
    executor: Any, batch: Callable[[Sequence[Task]], list[Outcome]], tasks: Sequence[Task]
) -> Generator[Outcome, None, None]:
    from .._executors import Workers

    workers = Workers(executor, batch)
    length = -(-len(tasks) // (BATCHES_A_WORKER * workers.count))
    futures = [workers.submit(tasks[i : i + length]) for i in range(0, len(tasks), length)]
    try:
        for future in futures:
            yield from future.result()
    finally:
        for future in futures:
            future.cancel()

"""Running an exact search: its limits, its progress bar and the warning that it may never end."""

from __future__ import annotations

import math
import sys
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._input.messages import warn
from ._options import between, whole

if TYPE_CHECKING:
    from tqdm import tqdm

    from ._criteria import Weighting
    from ._problem import Problem

QUIET_SECONDS = 2.0
SLICE_SECONDS = 1.0
DAY = 86_400.0
YEAR = 365 * DAY


class RunOptions(NamedTuple):
    """How far and on what an exact search runs. `run_options` checks a user's."""

    tolerance: float = 0.0
    time_limit: float = math.inf
    threads: int | None = None
    progress: bool | None = None


def run_options(
    tolerance: float, time_limit: float | None, threads: int | None, progress: bool | None
) -> RunOptions:
    return RunOptions(
        between("tolerance", tolerance, 0, 1),
        math.inf if time_limit is None else between("time_limit", time_limit, 0),
        None if threads is None else whole("threads", threads, 1),
        progress,
    )


def run_search(
    problem: Problem,
    n_best: int,
    options: RunOptions,
    weighting: Weighting | None = None,
    rows: _core.Rows | None = None,
) -> _core.Search:
    """Search until the proof, the tolerance or the time limit. Ctrl-C raises from `Search.run`."""
    started = monotonic()
    search = _core.Search(
        problem.factor,
        problem.terms,
        min_size=problem.min_size,
        max_size=problem.max_size,
        n_best=n_best,
        tolerance=options.tolerance,
        criterion=weighting,
        rows=rows,
    )
    search.run(min(QUIET_SECONDS, options.time_limit), options.threads)
    if not search.done and options.time_limit > QUIET_SECONDS:
        run_watched(search, options, started)
    return search


def run_watched(search: _core.Search, options: RunOptions, started: float) -> None:
    """Go on in slices, with a fresh estimate of the work left each time that the time doubles."""
    next_estimate, has_warned, expected = 0.0, False, 0.0
    layout = "Searching {percentage:3.0f}%|{bar}| {desc}"
    with progress_bar(options.progress, total=1, bar_format=layout) as bar:
        while not search.done and (elapsed := monotonic() - started) < options.time_limit:
            if elapsed >= next_estimate or not bar.disable:
                next_estimate, expected = 2 * elapsed, search.nodes + search.nodes_left()
            nodes = max(search.nodes, 1)
            seconds_left = elapsed * max(expected / nodes - 1, 0)
            if seconds_left > 30 * DAY and not has_warned:
                has_warned = True
                bar.clear()
                warn(
                    f"this search may need {duration(seconds_left)} to finish its proof. A smaller "
                    "max_size, or select in place of best_subsets, is far quicker; time_limit "
                    "returns the best models found, with their proven gap"
                )
            if not bar.disable:
                bar.n = max(nodes / max(expected, nodes + 1), elapsed / options.time_limit)
                left = duration(min(seconds_left, options.time_limit - elapsed))
                bar.set_description_str(f"{nodes:,} nodes, gap {search.gap:.2g}, about {left} left")
            search.run(min(SLICE_SECONDS, options.time_limit - elapsed), options.threads)


def progress_bar(progress: bool | None, **settings: Any) -> tqdm[Any]:
    """A bar on standard error; by default, only in a terminal or a notebook."""
    from tqdm import tqdm

    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(**settings, leave=False, disable=not progress)


def duration(seconds: float) -> str:
    if seconds > 1000 * YEAR:
        return "1,000 years or more"
    units = {"years": YEAR, "days": DAY, "hours": 3600.0, "min": 60.0}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "s")
    return f"{seconds / units.get(unit, 1.0):.0f} {unit}"

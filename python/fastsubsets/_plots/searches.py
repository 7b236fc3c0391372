"""Plots of the models of a subset search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from .._table import membership, places_within
from .._text.numbers import column
from .style import ACCENT, FAINT, LABELS, MAIN, axes, best_first, name_ticks

if TYPE_CHECKING:
    from .._core import Floats, Scored
    from .._problem import Problem

SHADES = LinearSegmentedColormap.from_list("shades", ["#0b2e4f", MAIN, "#b9d3ea"])


def size_plot(
    problem: Problem, models: Sequence[Scored], measure: str, values: Floats, ax: Axes | None
) -> Axes:
    """A line through the best model of each size, with the runners-up behind it."""
    ax, fits = axes(ax), problem.fits(models)
    x, is_first = fits.p if measure == "cp" else fits.size, places_within(fits.size) == 1
    dot = 5 if is_first.sum() <= 30 else 3.5
    if not is_first.all():
        ax.plot(x[~is_first], values[~is_first], "o", color=FAINT, ms=3, label="Runners-up")
    ax.plot(x[is_first], values[is_first], "o-", color=MAIN, ms=dot, label="Least RSS of its size")
    if np.isfinite(values[best := best_first(measure, values)[0]]):
        size = fits.size[best]
        label = f"Best: {size} term{'s' * int(size != 1)}"
        ax.plot(x[best], values[best], "o", ms=12, mfc="none", mec=ACCENT, mew=2, label=label)
    ax.set(xlabel="Number of terms", ylabel=LABELS[measure])
    if measure == "cp":
        frame_cp(ax, x, values)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.legend(frameon=False)
    return ax


def frame_cp(ax: Axes, p: np.typing.NDArray[np.int64], cp: Floats) -> None:
    """Draw Cp = p, and keep it readable when the poorest models lie far above it."""
    ax.plot([p.min(), p.max()], [p.min(), p.max()], "--", color="0.3", zorder=1, label="Cp = p")
    ax.set_xlabel("Number of coefficients, p")
    finite = cp[np.isfinite(cp)]
    if len(finite) and finite.max() > (top := 3 * max(p.max(), finite.min())):
        bottom = min(finite.min(), 0) - 0.04 * top
        ax.set_ylim(bottom, top)
        above = np.unique(p[cp > top])
        ax.plot(above, np.full(len(above), top), "^", color=FAINT, clip_on=False, label="Off scale")


def terms_chart(
    problem: Problem, models: Sequence[Scored], measure: str, values: Floats, ax: Axes | None
) -> Axes:
    """A row for each model, best on top, with a filled cell for each of its terms."""
    order = best_first(measure, values)
    ax = members_chart(problem, [models[place] for place in order], column(values[order], 4), ax)
    ax.set_ylabel(LABELS[measure])
    return ax


def members_chart(
    problem: Problem, models: Sequence[Scored], labels: Sequence[str], ax: Axes | None
) -> Axes:
    names, members = membership(problem, models, show_unused=100)
    ax = axes(ax, len(names), len(models))
    shade = np.where(members, np.linspace(0, 1, len(models))[:, None], np.nan)
    if names:
        ax.imshow(shade, SHADES, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if max(members.shape) <= 100:
        ax.set_xticks(np.arange(len(names)) + 0.5, minor=True)
        ax.set_yticks(np.arange(len(models)) + 0.5, minor=True)
        ax.grid(which="minor", color="white")
        ax.tick_params(which="minor", length=0)
    name_ticks(ax.xaxis, names, rotation=90)
    name_ticks(ax.yaxis, labels, most=62)
    return ax


KINDS = {"size": size_plot, "terms": terms_chart}

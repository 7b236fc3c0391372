"""Plots of cross-validation, resampling and averaging."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .searches import members_chart
from .style import ACCENT, FAINT, MAIN, axes, name_ticks

if TYPE_CHECKING:
    import pandas as pd

    from .._resampling.cross_validation import CrossValidation
    from .._resampling.stability import Stability
    from .._search.average import Average

TERMS_SHOWN = 60
MODELS_SHOWN = 20
# Errors near saturation dwarf the rest, so a range this wide goes on a logarithmic scale.
WIDE_RANGE = 20


def error_plot(errors: CrossValidation, ax: Axes | None) -> Axes:
    ax, sizes, mse, se = axes(ax), errors.sizes, errors.mse, errors.se
    ax.plot(sizes, mse, "o-", color=MAIN, ms=5 if len(sizes) <= 30 else 3.5)

    def mark(rule: str, label: str, shape: str, width: float) -> None:
        size = sizes[place := errors._place(rule)]
        label = f"{label}: {size} term{'s' * (size != 1)}"
        ax.plot(size, mse[place], shape, ms=width, mfc="none", mec=ACCENT, mew=2, label=label)

    mark("min", "Least error", "o", 12)
    if len(errors._folds) > 1:
        mark("1se", "Within one standard error", "s", 15)
        ax.vlines(sizes, mse - se, mse + se, FAINT, zorder=1, label="± one standard error")
        ax.axhline((mse + se)[errors._place("min")], color="0.3", ls=":", lw=1, zorder=1)
    if mse.max() > WIDE_RANGE * mse.min() > 1e-12 * mse.max():
        ax.set_yscale("log")
        ax.set_ylim(bottom=mse.min() / 2)
    ax.set(xlabel="Number of terms", ylabel="Cross-validated mean squared error")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.legend(frameon=False, labelspacing=0.9)
    return ax


def frequency_plot(stable: Stability, ax: Axes | None) -> Axes:
    label = f"Share of {stable._draws} that chose the term"
    return share_bars(stable.to_frame(), label, "Chosen on all the rows", ax)


def inclusion_plot(average: Average, ax: Axes | None) -> Axes:
    label = f"Inclusion weight over\n{average._coverage}"
    return share_bars(average.to_frame("terms"), label, "In the best model", ax)


def share_bars(terms: pd.DataFrame, label: str, selected: str, ax: Axes | None) -> Axes:
    """A bar for each term, from a table of its share and whether it was selected."""
    shown = terms[:TERMS_SHOWN]
    ax, (shares, is_selected) = axes(ax, names_down=len(shown)), shown.to_numpy(float).T
    for flag, colour, name in ((1, MAIN, selected), (0, FAINT, "Other terms")):
        if len(places := np.flatnonzero(is_selected == flag)):
            ax.barh(places, shares[places], 0.75, color=colour, label=name)
    name_ticks(ax.yaxis, shown.index.tolist())
    if len(shown) < len(terms):
        ax.set_ylabel(f"The leading {len(shown)} of {len(terms):,} terms")
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.4, -0.6), xlabel=label, axisbelow=True)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", color="0.9")
    if len(shown):
        ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def models_chart(stable: Stability, ax: Axes | None) -> Axes:
    """The commonest models, with a star on the one that all the rows choose."""
    problem, common = stable.model._problem, Counter(stable._chosen).most_common(MODELS_SHOWN)
    labels = [f"{'* ' * (t == stable._winner)}{n / stable.n_resamples:.1%}" for t, n in common]
    ax = members_chart(problem, [problem.score(terms) for terms, _ in common], labels, ax)
    ax.set_ylabel(f"Share of {stable._draws}\n(* chosen on all the rows)")
    return ax

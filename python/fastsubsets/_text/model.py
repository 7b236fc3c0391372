"""A model as R's `summary.lm` and `anova` print it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import numbers
from .layout import SELECTION_NOTE, dropped_rows, folded, formula_lines, starred, table

if TYPE_CHECKING:
    from .._model.model import Model

FEW_RESIDUALS = 5


def model_lines(model: Model) -> list[str]:
    lines = ["Model:", *formula_lines(model), ""]
    if model._problem.design.rows is not None:
        lines += [*residual_lines(model), ""]
    lines += [*coefficient_lines(model), "", *fit_lines(model)]
    if model.df_resid and model._problem.is_perfect(model.rss):
        lines += ["", "The fit is perfect, so the standard errors and tests mean nothing."]
    return lines + ["", SELECTION_NOTE] * model._is_selected


def residual_lines(model: Model) -> list[str]:
    design = model._problem.design
    title = "Weighted Residuals:" if design.is_weighted else "Residuals:"
    if not model.df_resid:
        return [title, f"ALL {model.n_obs} residuals are 0: no residual degrees of freedom!"]
    residuals = model.residuals * np.sqrt(model._weights)
    if model.df_resid > FEW_RESIDUALS:
        names = ["Min", "1Q", "Median", "3Q", "Max"]
        cells = numbers.column(numbers.zapped(np.quantile(residuals, np.linspace(0, 1, 5))), 4)
    else:
        names = [str(row + 1) for row in design.require_rows("residuals").positions]
        cells = numbers.column(residuals, 4)
    width = max(map(len, names + cells))
    columns = ([f"{text:>{width}} " for text in pair] for pair in zip(names, cells, strict=True))
    return [title, *folded(["", ""], columns)]


def coefficient_lines(model: Model) -> list[str]:
    count, aliased = len(model.names), np.isnan(model.coef)
    if not count:
        return ["No Coefficients"]
    both = numbers.estimates([*model.coef, *model.std_err])
    columns = {
        "Estimate": both[:count],
        "Std. Error": both[count:],
        "t value": numbers.column(model.t_values.round(3), 4),
        "Pr(>|t|)": numbers.p_values(model.p_values, 3),
    }
    for cells in columns.values():
        for place in np.flatnonzero(aliased):
            cells[place] = "NA"
    note = f" ({aliased.sum()} not defined because of singularities)" * bool(aliased.any())
    return [f"Coefficients:{note}", *starred(table(model.names, columns), model.p_values)]


def fit_lines(model: Model) -> list[str]:
    sigma = numbers.column([float(f"{model.sigma:.4g}")], 7)[0]
    lines = [f"Residual standard error: {sigma} on {model.df_resid} degrees of freedom"]
    lines += [f"  {line}" for line in dropped_rows(model.n_dropped)]
    if model._rank:
        r2, adj_r2, f = (
            numbers.written(value, ".4g") for value in (model.r2, model.adj_r2, model.f_statistic)
        )
        p = numbers.p_values([model.f_p_value], 4, "NA")[0]
        lines += [
            f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adj_r2}",
            f"F-statistic: {f:>5} on {model._rank} and {model.df_resid} DF,  p-value: {p}",
        ]
    return lines


def anova_lines(model: Model) -> list[str]:
    tests = model.anova()
    columns = {
        "Df": [str(df) for df in tests["df"]],
        "Sum Sq": numbers.column(numbers.zapped(tests["sum_sq"]), 5),
        "Mean Sq": numbers.column(numbers.zapped(tests["mean_sq"]), 5),
        "F value": numbers.column(tests["f"].round(4), 5, ""),
        "Pr(>F)": numbers.p_values(tests["p"], 4, ""),
    }
    heading = ["Analysis of Variance Table", "", f"Response: {model._problem.design.response}"]
    return heading + starred(table(list(tests.index), columns), tests["p"])

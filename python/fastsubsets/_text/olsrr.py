"""The tables that olsrr prints after a search by p-values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._criteria import quietly
from .._model.pvalues import t_quantile
from .layout import SELECTION_NOTE, align, dropped_rows, table
from .numbers import written

if TYPE_CHECKING:
    from .._model.model import Model
    from .._stepwise.path import StepPath

GAP = 4


def olsrr_lines(path: StepPath) -> list[str]:
    model = path.model
    return [
        *ruled("Stepwise Summary", step_lines(path)),
        f"Stopped: {path.stop_reason}.",
        *dropped_rows(model.n_dropped),
        "",
        *ruled("Model Summary", fit_lines(model), has_header=False),
        "",
        *ruled("ANOVA", anova_lines(model)),
        "",
        *ruled("Parameter Estimates", parameter_lines(model)),
        SELECTION_NOTE,
    ]


def fixed(values: Iterable[float], decimals: int = 3) -> list[str]:
    return [written(value, f"z.{decimals}f", "NA") for value in values]


def ruled(title: str, lines: Sequence[str], has_header: bool = True) -> list[str]:
    rule = "-" * max(map(len, lines))
    header = [lines[0], rule] * has_header
    return [title.center(len(rule)), rule, *header, *lines[has_header:], rule]


def step_lines(path: StepPath) -> list[str]:
    models, is_signed = path._models, path._direction == "both"
    moves = [f"{step.term} ({step.action})" if is_signed else step.term for step in path.steps]
    names = ["Full Model" if path._direction == "backward" else "Base Model", *moves]
    columns = {
        "AIC": fixed(model.aic for model in models),
        "SBC": fixed(model.bic for model in models),
        "SBIC": fixed(model.sbic for model in models),
        "R2": fixed((model.r2 for model in models), 5),
        "Adj. R2": fixed((model.adj_r2 for model in models), 5),
    }
    labels = [f"{count:>4}    {name}" for count, name in enumerate(names)]
    return table(labels, columns, GAP, "Step    Variable")


def fit_lines(model: Model) -> list[str]:
    """olsrr's MSE is RSS / n, and its RMSE the root of that."""
    problem, mean_square = model._problem, model.rss / model.n_obs
    left = {"R": math.sqrt(max(model.r2, 0)), "R-Squared": model.r2, "Adj. R-Squared": model.adj_r2}
    if problem.design.rows is not None:
        left |= {"Pred R-Squared": model.pred_r2, "MAE": float(np.abs(model.residuals).mean())}
    right = {
        "RMSE": math.sqrt(mean_square),
        "MSE": mean_square,
        "Coef. Var": 100 * model.sigma / (model._coefficients.mean_response or math.nan),
        "AIC": model.aic,
        "SBC": model.bic,
    }
    halves = [table(list(half), {"": fixed(half.values())}, GAP)[1:] for half in (left, right)]
    first = align(halves[0] + [""] * (len(right) - len(left)), "<")
    return [(" " * 2 * GAP).join(pair) for pair in zip(first, halves[1], strict=True)]


def anova_lines(model: Model) -> list[str]:
    tss, df = model._problem.tss, model._rank
    explained = max(tss - model.rss, 0.0)
    columns = {
        "Sum of Squares": fixed([explained, model.rss, tss]),
        "DF": [str(df), str(model.df_resid), str(df + model.df_resid)],
        "Mean Square": [*fixed([explained / (df or math.nan), model.mse]), ""],
        "F": [*fixed([model.f_statistic]), "", ""],
        "Sig.": [*fixed([model.f_p_value], 4), "", ""],
    }
    return table(["Regression", "Residual", "Total"], columns, GAP)


@quietly
def parameter_lines(model: Model) -> list[str]:
    problem, margin = model._problem, t_quantile(0.95, model.df_resid) * model.std_err
    columns = {"Beta": fixed(model.coef), "Std. Error": fixed(model.std_err)}
    if problem.intercept:
        lengths = problem.factor.lengths
        standardised = model.coef[1:] * lengths[model._coefficients.columns] / lengths[-1]
        columns["Std. Beta"] = ["", *fixed(standardised)]
    columns |= {
        "t": fixed(model.t_values),
        "Sig": fixed(model.p_values),
        "lower": fixed(model.coef - margin),
        "upper": fixed(model.coef + margin),
    }
    return table(model.names, columns, GAP, "model")

"""The results of cross-validation, resampling and averaging."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._criteria import criterion_named
from . import numbers
from .layout import formula_lines, table
from .searches import heading

if TYPE_CHECKING:
    import pandas as pd

    from .._resampling.cross_validation import CrossValidation
    from .._resampling.stability import Stability
    from .._search.average import Average

MODELS_SHOWN = 10
TERMS_SHOWN = 100


def cross_validation_lines(errors: CrossValidation) -> list[str]:
    problem, folds = errors.subsets._problem, errors._folds
    rules = {"min": "Least error"} | ({"1se": "Within one standard error"} if folds[1:] else {})
    places = {rule: errors._place(rule) for rule in rules}
    marks = [", ".join(r for r in rules if places[r] == i) for i in range(len(errors.sizes))]
    columns = {"MSE": numbers.column(errors.mse, 4), "SE": numbers.column(errors.se, 3), "": marks}
    title = f"{len(folds)}-fold cross-validation for {problem.design.response}"
    lines = [*heading(problem, title, errors._verdict), ""]
    lines += table(list(map(str, errors.sizes)), columns, 2, "Size")
    if (reached := min(fold.sizes[-1] for fold in folds)) < errors.sizes[-1]:
        lines += [f"Above size {reached}, a fold of lower rank counts with its largest model."]
    for rule, label in rules.items():
        model = errors.subsets.model(errors.sizes[places[rule]])
        lines += ["", f"{label} ({rule}), on all the rows:", *formula_lines(model)]
    return lines


def stability_lines(stable: Stability) -> list[str]:
    problem, models = stable.model._problem, stable.to_frame("models")
    title = f"Stability for {problem.design.response} by {criterion_named(stable.criterion).name}"
    return [
        *heading(problem, title, stable._verdict),
        "",
        "Chosen on all the rows (*):",
        *formula_lines(stable.model),
        f"It recurs in {stable.model_frequency:.1%} of {stable._draws} of "
        f"{stable.resample_size} rows.",
        "",
        *term_lines(stable.to_frame(), "frequency"),
        "",
        *model_lines(models, ["frequency"], models["selected"]),
    ]


def average_lines(average: Average) -> list[str]:
    problem = average._problem
    estimates = {
        "Estimate": numbers.column(average.coef, 4),
        "Std. Error": numbers.column(average.std_err, 4),
    }
    return [
        *heading(problem, f"Model average for {problem.design.response}", average._verdict),
        f"It covers {average._coverage}. A * marks the best.",
        "",
        *model_lines(average.to_frame(), ["delta", "weight"], [True] + [False] * MODELS_SHOWN),
        "",
        *term_lines(average.to_frame("terms"), "weight"),
        "",
        "Averaged coefficients (0 in a model that lacks the term):",
        *table(average.names, estimates, 2),
    ]


def term_lines(terms: pd.DataFrame, share: str) -> list[str]:
    shown = terms[:TERMS_SHOWN]
    columns = {share.title(): decimals(shown[share]), "": stars(shown["selected"])}
    return table(shown.index.tolist(), columns, 2, "Term") + rest(terms, shown, share, "term")


def model_lines(models: pd.DataFrame, measures: list[str], selected: Iterable[bool]) -> list[str]:
    shown = models[:MODELS_SHOWN]
    columns = {measure.title(): decimals(shown[measure]) for measure in measures}
    columns |= {"": stars(selected)[: len(shown)]}
    terms = ["Terms", *(" + ".join(names) or "(none)" for names in shown["terms"])]
    rows = table([str(place + 1) for place in range(len(shown))], columns, 2)
    lines = [f"{row} {text}" for row, text in zip(rows, terms, strict=True)]
    return lines + rest(models, shown, measures[-1], "model")


def rest(whole: pd.DataFrame, shown: pd.DataFrame, share: str, what: str) -> list[str]:
    if not (count := len(whole) - len(shown)):
        return []
    most = whole[share].iloc[len(shown)]
    return [f"and {count:,} more {what}{'s' * (count > 1)}, with a {share} of {most:.3f} at most"]


def decimals(values: Iterable[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def stars(selected: Iterable[bool]) -> list[str]:
    return ["*" * bool(is_selected) for is_selected in selected]

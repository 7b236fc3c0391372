"""Exact variable selection for linear regression."""

from . import datasets
from ._all_subsets import all_subsets
from ._average import Average
from ._cross_validation import CrossValidation, cross_validate
from ._lm import lm
from ._model import Model
from ._path import Step, StepPath
from ._result import Summary
from ._selection import Selection, select
from ._stability import Stability, stability
from ._stepwise import step, step_p
from ._subsets import Subsets, best_subsets

__all__ = [
    "Average",
    "CrossValidation",
    "Model",
    "Selection",
    "Stability",
    "Step",
    "StepPath",
    "Subsets",
    "Summary",
    "all_subsets",
    "best_subsets",
    "cross_validate",
    "datasets",
    "lm",
    "select",
    "stability",
    "step",
    "step_p",
]

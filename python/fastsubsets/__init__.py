"""Exact variable selection for linear regression."""

from . import datasets
from ._core import __version__ as __version__
from ._model.lm import lm
from ._model.model import Model
from ._resampling.cross_validation import CrossValidation, cross_validate
from ._resampling.stability import Stability, stability
from ._result import Summary
from ._search.all_subsets import all_subsets
from ._search.average import Average
from ._search.selection import Selection, select
from ._search.subsets import Subsets, best_subsets
from ._stepwise.path import Step, StepPath
from ._stepwise.procedures import step, step_p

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

"""Exact variable selection for linear regression."""

from . import datasets
from ._all_subsets import all_subsets
from ._lm import lm
from ._model import Model
from ._path import Step, StepPath
from ._result import Summary
from ._selection import Selection, select
from ._stepwise import step, step_p
from ._subsets import Subsets, best_subsets

__all__ = [
    "Model",
    "Selection",
    "Step",
    "StepPath",
    "Subsets",
    "Summary",
    "all_subsets",
    "best_subsets",
    "datasets",
    "lm",
    "select",
    "step",
    "step_p",
]

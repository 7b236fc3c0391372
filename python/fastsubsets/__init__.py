"""Exact variable selection for linear regression."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import datasets
from ._core import __version__ as __version__
from ._model.lm import lm
from ._model.model import Model
from ._result import Summary
from ._search.all_subsets import all_subsets
from ._search.selection import Selection, select
from ._search.subsets import Subsets, best_subsets
from ._stepwise.path import Step, StepPath
from ._stepwise.procedures import step, step_p

if TYPE_CHECKING:
    from ._resampling.cross_validation import CrossValidation, cross_validate
    from ._resampling.stability import Stability, stability
    from ._search.average import Average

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

# A plain search has no use for these, so they are loaded when first asked for.
_DEFERRED = {
    "Average": "._search.average",
    "CrossValidation": "._resampling.cross_validation",
    "cross_validate": "._resampling.cross_validation",
    "Stability": "._resampling.stability",
    "stability": "._resampling.stability",
}

if not TYPE_CHECKING:  # Type checkers would take any misspelt name for a deferred one.

    def __getattr__(name: str) -> object:
        if name not in _DEFERRED:
            raise AttributeError(f"module 'fastsubsets' has no attribute {name!r}")
        return getattr(import_module(_DEFERRED[name], __name__), name)


def __dir__() -> list[str]:
    return __all__

"""What the results of `best_subsets` and `select` share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from .._model.model import Model
from .._result import Result

if TYPE_CHECKING:
    from .._core import Scored
    from .._problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Found(Result):
    """The models of a search. Each becomes a `Model` when it is first asked for."""

    _problem: Problem
    _scored: tuple[Scored, ...]
    gap: float
    """1 - (proven lower bound) / (value found), at worst over the models, on the scale of RSS."""
    nodes: int
    """How many nodes of the search tree were visited."""

    @property
    def optimal(self) -> bool:
        """Whether the models are proven best, which is when `gap` is 0."""
        return self.gap == 0

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Every model found."""
        return tuple(map(self._model_at, range(len(self._scored))))

    @cached_property
    def _made(self) -> dict[int, Model]:
        return {}

    def _model_at(self, place: int) -> Model:
        return self._made.setdefault(place, Model(self._problem, *self._scored[place]))

    @property
    def _verdict(self) -> str:
        return "proven" if self.optimal else f"unproven (gap {self.gap:.3g})"

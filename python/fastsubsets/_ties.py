"""The search's rule for ties, applied to choices that are made in Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from ._core import Floats, Ints


def tied_for_least(values: Floats, tss: float) -> Ints:
    """The places of the sums of squares that are within rounding of the least."""
    relative = values / (tss or 1.0)
    return (relative <= _core.tie_ceiling(relative.min())).nonzero()[0]

"""From what the user passes to a `Design`.

`formula` or `recipe` says what the terms are, `frames` reads the columns, `sample` evaluates the
variables and finds the usable rows, `layout` expands them to columns, and `assemble` or `stream`
reduces those to the factor.
"""

from .build import build_design
from .design import Design, Rows
from .recipe import Hierarchy
from .resample import split, subset

__all__ = ["Design", "Hierarchy", "Rows", "build_design", "split", "subset"]

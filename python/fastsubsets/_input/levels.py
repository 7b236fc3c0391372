"""Which levels a factor has, and whether plain text can pass for a factor at all."""

from __future__ import annotations

from collections.abc import Sequence

from .._limits import MAX_LEVELS, check_limit
from .columns import Categorical, Level, is_numeral, label
from .expression import Call, Text, Variable
from .layout import Layout
from .messages import unknown
from .recipe import Recipe
from .sample import Sample

# Text with no more levels than this is never taken for labels of the rows.
_FEW_LEVELS = 4
# Nor is text with no more numerals than this taken for measurements: they may be codes.
_FEW_CODES = 20


def layout_of(recipe: Recipe, sample: Sample, *, is_whole: bool) -> Layout:
    """With the levels that the usable rows have. Only the whole of the data is judged."""
    levels, widths = {}, {}
    for v, value in enumerate(sample.values):
        if isinstance(value, Categorical):
            # As in R, a logical column has both its levels even if it uses one.
            levels[v] = value.levels if value.is_logical else sample.usable(value).used_levels()
            check_levels(recipe.labels[v], levels[v], sample.n * (is_whole and value.is_text))
            levels[v] = baseline_first(recipe.variables[v], levels[v], is_whole=is_whole)
        elif value.ndim == 2:
            widths[v] = value.shape[1]
    return Layout(recipe, levels, widths)


def baseline_first(
    variable: Variable, levels: tuple[Level, ...], *, is_whole: bool
) -> tuple[Level, ...]:
    """The order that `relevel` asks for. A part of the data may lack the baseline."""
    match variable:
        case Call("relevel", (_, ref)) | Call("relevel", _, ((_, ref),)):
            name = label(ref.value if isinstance(ref, Text) else ref)
            if is_whole and name not in map(label, levels):
                raise unknown("level", name, map(label, levels))
            return tuple(sorted(levels, key=lambda level: label(level) != name))
    return levels


def check_levels(name: str, levels: Sequence[Level], rows_of_text: int) -> None:
    """`rows_of_text` is 0 for a declared factor, which only has to keep to the limit."""
    if rows_of_text:
        _check_text(name, levels, rows_of_text)
    check_limit(len(levels), MAX_LEVELS, f"levels in {name!r}")


def _check_text(name: str, levels: Sequence[Level], n: int) -> None:
    declare = f"if it is a factor, write factor({name}) or give it a categorical type"
    glance = levels[:: 1 + len(levels) // MAX_LEVELS]
    numerals = sum(map(is_numeral, glance))
    if numerals >= 2 and numerals >= len(glance) * 0.6:
        word = next((level for level in levels if not is_numeral(level)), None)
        if word is not None:
            raise ValueError(
                f"column {name!r} holds numbers but also the text {word!r}: correct that or make "
                f"it a missing value, and convert the column to numbers; {declare}"
            )
        if numerals > _FEW_CODES:
            raise ValueError(f"column {name!r} holds numbers stored as text: convert it; {declare}")
    if len(levels) > max(_FEW_LEVELS, min(0.8 * n, 50 + n / 10)):
        raise ValueError(
            f"text column {name!r} has {len(levels):,} different values in so few rows that they "
            f"look like labels: leave it out, as in 'y ~ . - {name}'; {declare}"
        )

"""Expressions in a formula, as trees that are interpreted. No text is ever run as code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .columns import Column, Mask
from .functions import ROW_WISE, SUMMARIES, numbers
from .transforms import TRANSFORMS, learns_nothing


class Text(NamedTuple):
    """A quoted string, as opposed to a column's name."""

    value: str


class Call(NamedTuple):
    """A function or an operator. An argument is a Variable, a Text, a float or a bool."""

    function: str
    args: tuple[Any, ...]
    options: tuple[tuple[str, Any], ...] = ()


Variable: TypeAlias = str | Call
"""The name of a column, or an expression."""
State: TypeAlias = dict[Call, Any]


def _nodes(node: Any) -> Iterator[Any]:
    yield node
    if isinstance(node, Call):
        for child in (*node.args, *(value for _, value in node.options)):
            yield from _nodes(child)


def columns_of(variables: Iterable[Variable]) -> tuple[str, ...]:
    """The columns that these variables read, without repeats."""
    nodes = (node for v in variables for node in ((v,) if isinstance(v, str) else _nodes(v)))
    return tuple(dict.fromkeys(node for node in nodes if isinstance(node, str)))


def is_stateful(variable: Variable) -> bool:
    """Whether a row's value depends on the other rows."""
    return isinstance(variable, Call) and any(
        node.function not in ROW_WISE and not learns_nothing(node.function, dict(node.options))
        for node in _nodes(variable)
        if isinstance(node, Call)
    )


def powers_of(node: Any) -> Counter[Any]:
    """As a product of whole powers: `I(x^2 * z)` is x twice and z once."""
    match node:
        case Call("I" | "negative", (inner,)):
            return powers_of(inner)
        case Call("square", (base,)):
            return powers_of(base) + powers_of(base)
        case Call("^" | "power", (base, float(k))) if k >= 1 and k.is_integer():
            return Counter({inner: power * int(k) for inner, power in powers_of(base).items()})
        case Call("*", (left, right)):
            return powers_of(left) + powers_of(right)
        case Call("/", (left, float())):
            return powers_of(left)
        case float():
            return Counter()
    return Counter([node])


def evaluate(
    label: str,
    variable: Variable,
    columns: Mapping[str, Column],
    state: State,
    learn_from: Mask | None = None,
) -> Column:
    """The value in every row. What `state` lacks is learnt from the rows `learn_from` (or all)."""
    if isinstance(variable, str):
        return columns[variable]
    try:
        value = interpret(variable, columns, state, learn_from)
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        cause = re.sub(r"^\S+\(\) ", "a function ", str(error))  # Its name here is private.
        raise ValueError(f"cannot evaluate {label}: {cause}") from error
    shape = () if isinstance(value, tuple) else np.shape(getattr(value, "codes", value))
    if shape[:1] != (len(columns[columns_of([variable])[0]]),):
        raise ValueError(f"{label} does not give a value for each row")
    column: Column = value[:, 0] if shape[1:] == (1,) else value
    return column


@np.errstate(all="ignore")
def interpret(
    node: Any, columns: Mapping[str, Column], state: State, learn_from: Mask | None = None
) -> Any:
    """The value of any part of an expression."""
    if isinstance(node, str):
        return columns[node]
    if not isinstance(node, Call):
        return node.value if isinstance(node, Text) else node
    args = [interpret(arg, columns, state, learn_from) for arg in node.args]
    options = {name: interpret(arg, columns, state, learn_from) for name, arg in node.options}
    if node.function in ROW_WISE:
        return ROW_WISE[node.function](*args, **options)

    x = numbers(args.pop(0))
    if x.ndim != 1:
        raise ValueError(f"{node.function} takes a single column")
    finite = np.isfinite(x)
    transform = TRANSFORMS.get(node.function)
    if node not in state and not learns_nothing(node.function, dict(node.options)):
        seen = x[finite if learn_from is None else finite & learn_from]
        if not len(seen):
            raise ValueError("no row is usable")
        if transform is None:
            state[node] = SUMMARIES[node.function](seen, *args, **options)
        else:
            value = transform(state.setdefault(node, {}), seen, *args, **options)
            if len(seen) == len(x):
                return value
    if transform is None:
        return state[node]
    value = transform(state.get(node, {}), np.where(finite, x, 0.0), *args, **options)
    return np.where(finite, value.T, x).T

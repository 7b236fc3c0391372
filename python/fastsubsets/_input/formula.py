"""A formula as a Recipe.

formulaic parses the operators, and sees only a number in place of each variable. The terms are
expanded here, in R's order and within the stated limits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from .._limits import MAX_COLUMNS, MAX_NESTING, MAX_PRODUCTS, MAX_TERMS, check_limit
from .expression import Call, Variable, columns_of
from .recipe import Recipe
from .syntax import CLOSING, OPENING, Word, read_variable, words_of

Sum: TypeAlias = dict[frozenset[int], None]
"""Terms in order, each a set of variable numbers. The empty term stands for 0 or 1."""

_MALFORMED = "the formula lacks an operator or an operand after ~"
_OPERATORS = {
    **{symbol: symbol for symbol in "+-*/:^()"},
    **{"**": "^", "%in%": "in"},
}


@lru_cache(maxsize=32)
def formula_recipe(
    formula: str, names: tuple[str, ...], weights: str | None, intercept: bool
) -> Recipe:
    """Read a formula over data with these column names. `.` leaves out the column `weights`."""
    parts = list(_parts(words_of(formula)))
    if [part[0].text for part in parts].count("~") != 1 or parts[0][0].text == "~":
        raise ValueError(f"a formula has the form 'response ~ terms', not {formula[:60]!r}")
    if parts[1][0].text != "~":
        raise ValueError(
            "the left side of a formula must be one response: put a calculation in I(), "
            "and a name with spaces or signs in backticks"
        )
    known = dict.fromkeys(names)
    response = read_variable(parts[0], known)
    taken = {*columns_of([response[1]]), weights}
    side = _RightSide(known, [name for name in names if name not in taken])
    terms = sorted((tuple(sorted(term)) for term in side.expand(parts[2:]) if term), key=len)

    labelled = [(label, variable) for variable, (_, label) in side.variables.items()]
    is_offset = {v for v, (_, x) in enumerate(labelled) if getattr(x, "function", "") == "offset"}
    offsets = tuple(labelled[v] for v in sorted(is_offset) if (v,) in terms)
    terms = [term for term in terms if term[0] not in is_offset or len(term) > 1]
    number = {v: new for new, v in enumerate(sorted({v for term in terms for v in term}))}
    if misplaced := is_offset.intersection(number):
        raise ValueError(f"{labelled[min(misplaced)][0]} cannot be part of an interaction")
    if response[1] in side.variables and (side.variables[response[1]][0],) in terms:
        raise ValueError(f"the response {response[0]} is also a term of the formula")

    labels = _unambiguous([labelled[v] for v in number])
    terms = [tuple(map(number.__getitem__, term)) for term in terms]
    return Recipe(
        variables=tuple(labelled[v][1] for v in number),
        labels=labels,
        terms=tuple(terms),
        term_names=tuple(":".join(map(labels.__getitem__, term)) for term in terms),
        intercept=intercept and side.intercept,
        has_formula=True,
        response=response,
        offsets=offsets,
    )


def _unambiguous(labelled: Sequence[tuple[str, Variable]]) -> tuple[str, ...]:
    """A column's name takes backticks only where it could be read as something else."""
    counts = Counter(["(Intercept)", *(label for label, _ in labelled)])
    return tuple(
        f"`{label}`" if not isinstance(x, Call) and (":" in label or counts[label] > 1) else label
        for label, x in labelled
    )


def _parts(words: Sequence[Word]) -> Iterator[list[Word]]:
    """Each word by itself, except that a call stays whole, with any methods called on it."""
    part: list[Word] = []
    depth = 0
    for word in words:
        if part and not depth:
            is_call = word.text == "(" and part[-1].kind == "name"
            is_method = word.text[0] == "." != word.text and part[-1].text[-1] in ")`"
            if not (is_call or (is_method and part != [Word("symbol", ")")])):
                yield part
                part = []
        if part or word.text == "{":
            depth += (word.text in OPENING) - (word.text in CLOSING)
        part.append(word)
    yield part or [Word("symbol", "")]


class _RightSide:
    """Expands the right side, and notes its variables and whether it keeps the intercept."""

    def __init__(self, names: dict[str, None], dot: list[str]) -> None:
        self.names, self.dot = names, dot
        self.variables: dict[Variable, tuple[int, str]] = {}
        self.operands: list[Sum | str] = []
        self.intercept = True

    def expand(self, parts: Sequence[list[Word]]) -> Sum:
        from formulaic.errors import FormulaicError
        from formulaic.parser import DefaultOperatorResolver
        from formulaic.parser.algos import tokens_to_ast
        from formulaic.parser.types import Token
        from formulaic.parser.utils import merge_operator_tokens

        if not parts:
            raise ValueError("the formula has nothing after ~")
        tokens = [Token(text, kind=kind) for text, kind in map(self._token, parts)]
        try:
            tree = tokens_to_ast(
                merge_operator_tokens(tokens, {"+", "-"}), DefaultOperatorResolver()
            )
        except FormulaicError:
            raise ValueError(_MALFORMED) from None
        return self._sum(tree, True, 0)

    def _token(self, part: list[Word]) -> tuple[str, str]:
        kind, text = part[0]
        if text in _OPERATORS:
            return _OPERATORS[text], "context" if text in "()" else "operator"
        if kind in ("symbol", "string") and text != "{":
            hint = "a column's name goes in backticks" if kind == "string" else "put it inside I()"
            raise ValueError(f"{text} is no term or operator of a formula; {hint}")
        if kind == "number":
            self.operands.append(text)
        elif len(part) == 1 and text == ".":
            self.operands.append({self._term(name, name): None for name in self.dot})
        else:
            self.operands.append({self._term(*read_variable(part, self.names)): None})
        return str(len(self.operands) - 1), "name"

    def _term(self, label: str, variable: Variable) -> frozenset[int]:
        number, _ = self.variables.setdefault(variable, (len(self.variables), label))
        return frozenset([number])

    def _sum(self, node: Any, is_added: bool, depth: int) -> Sum:
        check_limit(depth, MAX_NESTING, "nested operators in the formula")
        # A long sum leans to the left, so that side is a loop and not a recursion.
        spine = []
        while len(getattr(node, "args", ())) == 2:
            spine.append(node)
            node = node.args[0]
        terms = self._operand(node, is_added, depth)
        for node in reversed(spine):
            symbol, right = node.operator.symbol, node.args[1]
            if symbol == "^":
                terms = _power(terms, self._exponent(right))
            else:
                terms = _apply(
                    symbol, terms, self._sum(right, is_added ^ (symbol == "-"), depth + 1)
                )
        return terms

    def _operand(self, node: Any, is_added: bool, depth: int) -> Sum:
        if hasattr(node, "args"):
            is_minus = node.operator.symbol == "-"
            terms = self._sum(node.args[0], is_added ^ is_minus, depth + 1)
            return {} if is_minus else terms
        if node is None:
            raise ValueError(_MALFORMED)
        operand = self.operands[int(node.token)]
        if not isinstance(operand, str):
            return dict(operand)
        if operand not in ("0", "1"):
            raise ValueError(f"{operand} is no term; a column of that name goes in backticks")
        self.intercept = is_added == (operand == "1")
        return {frozenset(): None}

    def _exponent(self, node: Any) -> int:
        operand = None if hasattr(node, "args") else self.operands[int(node.token)]
        if not (isinstance(operand, str) and operand.isdigit() and int(operand) > 0):
            raise ValueError("^ in a formula takes a whole number; for a power, write I(x^0.5)")
        return int(operand)


def _apply(symbol: str, left: Sum, right: Sum) -> Sum:
    """`left` may be changed."""
    if symbol == ":":
        return _cross(left, right)
    if symbol == "in":
        return _cross(left, [frozenset[int]().union(*right)])
    if symbol == "-":
        for term in right:
            left.pop(term, None)
    elif symbol == "/":
        left |= _cross([frozenset[int]().union(*left)], right)
    else:
        left |= right | _cross(left, right) if symbol == "*" else right
    check_limit(len(left), MAX_COLUMNS if symbol in "+-" else MAX_TERMS, "terms in the formula")
    return left


def _cross(left: Iterable[frozenset[int]], right: Iterable[frozenset[int]]) -> Sum:
    terms: Sum = {}
    pairs = 0
    for term in left:
        products = [term | other for other in right]
        terms.update(dict.fromkeys(products))
        pairs += len(products)
        check_limit(len(terms), MAX_TERMS, "terms in the formula")
        check_limit(pairs, MAX_PRODUCTS, "products of terms in the formula")
    return terms


def _power(base: Sum, exponent: int) -> Sum:
    terms = base
    for _ in range(exponent - 1):
        before, terms = len(terms), _cross(base, terms)
        if len(terms) == before:
            break
    return terms

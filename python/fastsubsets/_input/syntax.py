"""The text of one variable, in R's spelling or Python's, as an expression and a label."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from .._limits import MAX_NESTING, check_limit
from .expression import Call, Text, Variable, columns_of
from .functions import ROW_WISE, SUMMARIES
from .messages import unknown
from .transforms import TRANSFORMS

_WORD = re.compile(
    r"""(?P<quoted>`[^`]*`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?(?![\w.]))
    |(?P<name>(?:splines::|stats::)?[\w.]+)
    |(?P<symbol>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||\S)""",
    re.VERBOSE,
)
_CONSTANTS = {
    **dict.fromkeys(("TRUE", "T", "True"), True),
    **dict.fromkeys(("FALSE", "F", "False"), False),
    **dict.fromkeys(("NA", "np.nan"), math.nan),
    **dict.fromkeys(("Inf", "np.inf"), math.inf),
    **dict.fromkeys(("pi", "np.pi"), math.pi),
}
# Python's grammar parses an expression. As words, the logical operators bind as they do in R.
_AS_PYTHON = {
    "^": "**", "%%": "%", "%/%": "//", "%in%": "in", "&": "and", "&&": "and", "|": "or",
    "||": "or", "!": "not", "~": "not", "{": "(", "}": ")",
    **{word: word for word in ("and", "or", "not", "in")},
}  # fmt: skip
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%%",
    ast.FloorDiv: "%/%", ast.And: "&", ast.Or: "|", ast.Not: "!", ast.USub: "negative",
    ast.UAdd: "positive", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.In: "%in%",
}  # fmt: skip
_FUNCTIONS = {*ROW_WISE, *SUMMARIES, *TRANSFORMS}
_TREATMENT = ("Treatment", "contr.treatment")
_TIGHT = {"(", ")", "[", "]", "{", "}", "^", "/", "%%", "%/%", "!", "~", ","}
OPENING, CLOSING = {"(", "[", "{"}, {")", "]", "}"}


class Word(NamedTuple):
    kind: str
    text: str


def words_of(formula: str) -> list[Word]:
    words = [Word(str(match.lastgroup), match.group()) for match in _WORD.finditer(formula)]
    depth = 0
    for word in words:
        depth += (word.text in OPENING) - (word.text in CLOSING)
        check_limit(depth, MAX_NESTING, "nested brackets in the formula")
        if word.text in ("`", '"', "'"):
            raise ValueError(f"the formula has an unmatched {word.text}")
        if depth < 0:
            break
    if depth:
        raise ValueError("the formula has unmatched brackets")
    return words


def read_variable(words: Sequence[Word], names: Collection[str]) -> tuple[str, Variable]:
    """The label and the meaning of a column's name, or of a call with all its arguments."""
    label = _spelling(words)
    if len(words) == 1:
        variable = _column(label.strip("`"), names)
    else:
        meanings: dict[str, Any] = {}
        source = " ".join(_as_python(words, i, names, meanings) for i in range(len(words)))
        try:
            variable = _tree(ast.parse(source, mode="eval").body, meanings, names, 0)
        except (RecursionError, MemoryError):
            raise ValueError(
                f"the formula is nested too deeply: the limit is {MAX_NESTING}"
            ) from None
        except (SyntaxError, KeyError):
            raise ValueError(f"cannot read {label} in the formula") from None
    if not isinstance(variable, str | Call) or not columns_of([variable]):
        raise ValueError(f"{label} in the formula uses no column of the data")
    return (variable if isinstance(variable, str) else label), variable


def _column(name: str, names: Collection[str]) -> Variable:
    if name not in names:
        raise unknown("column", name, names)
    return name


def _spelling(words: Sequence[Word]) -> str:
    """With spaces where R puts them, as in `I(a + b^2)` and `bs(x, df = 4)`."""
    parts, after_operand = [], False
    for kind, text in words:
        if after_operand and (text in _AS_PYTHON or kind == "symbol") and text not in _TIGHT:
            parts.append(text if text == "**" else f" {text} ")
        elif kind == "string" and '"' not in text:
            parts.append(f'"{text[1:-1]}"')
        else:
            parts.append(text + " " * (text in (",", "not")))
        after_operand = text in CLOSING or (kind != "symbol" and text not in _AS_PYTHON)
    return "".join(parts)


def _as_python(
    words: Sequence[Word], i: int, names: Collection[str], meanings: dict[str, Any]
) -> str:
    """Word i for Python's parser, which sees a stand-in for every name, number and string."""

    def stand_in(meaning: Any) -> str:
        meanings[f"_{len(meanings)}"] = meaning
        return f"_{len(meanings) - 1}"

    kind, text = words[i]
    following = words[i + 1].text if i + 1 < len(words) else ""
    if kind == "symbol" or (text in _AS_PYTHON and text not in names):
        return _AS_PYTHON.get(text, text)
    if kind == "string":
        return stand_in(Text(re.sub(r"\\(.)", r"\1", text[1:-1])))
    if kind == "number":
        return stand_in(float(text.removesuffix("L")))
    if following == "=":
        return stand_in(text.replace(".", "_"))
    if kind == "name" and following == "(":
        owner, dot, method = text.rpartition(".")
        if text not in _FUNCTIONS and dot and (not owner or owner in names):
            return f"{stand_in(owner) if owner else ''}.{stand_in(_function(method))}"
        return stand_in(_function(text))
    if text in _CONSTANTS and text not in names:
        return stand_in(_CONSTANTS[text])
    return stand_in(_column(text.strip("`"), names))


def _function(written: str) -> str:
    name = re.sub(r"^(np\.|numpy\.|math\.|\w+::)", "", written)
    if f"np.{name}" in _FUNCTIONS and written != name:
        return f"np.{name}"
    if name not in _FUNCTIONS and name not in ("Q", *_TREATMENT):
        error = unknown(
            "function",
            written,
            [*TRANSFORMS, "log", *filter(str.isidentifier, ROW_WISE), *SUMMARIES],
        )
        raise ValueError(f"{error} (any other can be computed as a column of the data)")
    return name


def _tree(node: ast.AST, meanings: dict[str, Any], names: Collection[str], depth: int) -> Any:
    check_limit(depth, MAX_NESTING, "nested operators in the formula")

    def call(function: str, args: Sequence[ast.AST], keywords: Sequence[ast.keyword] = ()) -> Call:
        def tree(child: ast.AST) -> Any:
            return _tree(child, meanings, names, depth + 1)

        # Missing values are always left out, so `na.rm` has nothing to decide.
        options = {meanings[k.arg or "**"]: tree(k.value) for k in keywords}
        options.pop("na_rm", None)
        return Call(function, tuple(map(tree, args)), tuple(options.items()))

    match node:
        case ast.Name(name):
            return meanings[name]
        case ast.Call(ast.Name(name), [ast.Name(text)]) if meanings[name] == "Q":
            return _column(str(getattr(meanings[text], "value", meanings[text])), names)
        case ast.Call(ast.Name(name), [x, ast.Call(ast.Name(coding), args, keywords)]) if (
            meanings[name] == "C" and meanings[coding] in _TREATMENT
        ):
            baseline = [*args, *(keyword.value for keyword in keywords)]
            return call("relevel" if baseline else "C", [x, *baseline])
        case ast.Call(ast.Name(name), args, keywords) if meanings[name] in _FUNCTIONS:
            return call(meanings[name], args, keywords)
        case ast.Call(ast.Attribute(owner, name), args, keywords) if meanings[name] in _FUNCTIONS:
            return call(meanings[name], [owner, *args], keywords)
        case ast.List(items) | ast.Tuple(items):
            return call("c", items)
        case ast.UnaryOp(op, operand):
            return call(_OPERATORS[type(op)], [operand])
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return call(_OPERATORS[type(op)], [left, right])
        case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
            return call(_OPERATORS[type(test)], [left, right])
        case ast.BoolOp(op, [*rest, right]):
            return call(
                _OPERATORS[type(op)], [ast.BoolOp(op, rest) if rest[1:] else rest[0], right]
            )
    raise SyntaxError

"""The value of an expression in every row of a table. True and false are 1 and 0.

A missing number is NaN, and a missing text is empty. What is worked out from one is missing too,
unless it makes no difference, as in `false and x`. So is what has no finite value, such as 1 / 0.
"""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from trialflow.specs.cognitive.expressions import CONSTANTS, Language, names_in, parse_expression
from trialflow.specs.faults import Fault, InvalidInput, invalid, unknown
from trialflow.user_tables import cells

NAN = math.nan
TRUTHS = {"true": 1.0, "false": 0.0}
"""The words that are read as numbers."""

_FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "round": round,
    **{n: getattr(math, n) for n in ("floor", "ceil", "sqrt", "exp", "log", "sin", "cos")},
    "min": min,
    "max": max,
}
_MISSING = "missing"
_TEXT_OR_DATE = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])((?:19|20)\d\d-\d\d?-\d\d?)(?![\w.])""")
_LANGUAGE = Language(
    {name: (2 if name in ("min", "max") else 1,) for name in (*_FUNCTIONS, _MISSING)},
    has_texts=True,
    has_vectors=False,
)
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Not: operator.not_,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class Numbered(NamedTuple):
    """Names that count as numbers in arithmetic, as options and sessions do."""

    texts: Sequence[str]
    numbers: Sequence[float]
    options: Sequence[str] = ()
    """The names, if the numbers are their positions from 1."""


Operand: TypeAlias = Sequence[float] | Sequence[str] | Numbered


class NotANumber(InvalidInput):
    """Text stands where a number is needed. `position` is that of the first such row."""

    def __init__(self, name: str, text: str, position: int) -> None:
        message = (
            f"{name} is {text[:40]!r}, and not a number; correct it, give each name its number in "
            "`values`, or compare it with text in quotes"
        )
        super().__init__([Fault((), message)])
        self.position = position


def columns_in(text: str) -> list[str]:
    """The columns that an expression reads. One that is not well formed raises `InvalidInput`."""
    for date in filter(None, _TEXT_OR_DATE.findall(text)):
        raise invalid(f"{date} would be a subtraction; put a date in quotes, as in '{date}'")
    return sorted(names_in(text, _LANGUAGE))


def sought_texts(text: str) -> Iterator[tuple[str, str]]:
    """Each column that an expression asks to equal a text, or not to, with that text."""
    for node in ast.walk(parse_expression(text, _LANGUAGE)):
        match node:
            case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [ast.Constant(str(word))]):
                yield name, word


def numbers_beside(text: str, name: str) -> Iterator[float]:
    """The numbers with which an expression compares a column."""
    for node in ast.walk(parse_expression(text, _LANGUAGE)):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        if name in map(ast.unparse, sides):
            constants = (side.value for side in sides if isinstance(side, ast.Constant))
            yield from (each for each in constants if isinstance(each, int | float))


def evaluate(text: str, columns: Mapping[str, Operand], rows: int) -> Sequence[Any]:
    """The numbers or texts that an expression gives."""
    value = _Evaluator(text, columns, rows).result
    return value.texts if isinstance(value, Numbered) else value


def evaluate_numbers(text: str, columns: Mapping[str, Operand], rows: int) -> Sequence[float]:
    """The values of an expression that must give numbers."""
    return as_numbers(_Evaluator(text, columns, rows).result, text)


def is_text(values: Operand) -> bool:
    """Whether a column holds texts."""
    return isinstance(values, Numbered) or (len(values) > 0 and isinstance(values[0], str))


def as_numbers(values: Any, name: str) -> Sequence[float]:
    """A column's numbers. Texts must all be numbers, as the names of subjects may be."""
    if isinstance(values, Numbered):
        return values.numbers
    if not is_text(values):
        return values  # type: ignore[no-any-return]
    numbers = {"": NAN}
    for text in filter(None, dict.fromkeys(values)):
        if (number := _text_number(text)) is None:
            raise NotANumber(name, text, values.index(text))
        numbers[text] = number
    return [*map(numbers.__getitem__, values)]


def _text_number(text: str) -> float | None:
    return (TRUTHS | {"yes": 1.0, "no": 0.0}).get(text.lower(), cells.number(text))


def as_texts(values: Any) -> Sequence[str]:
    """A column's texts, or its numbers as a file would have them."""
    if isinstance(values, Numbered):
        return values.texts
    return values if is_text(values) else [cells.as_text(float(each)) for each in values]


def numbered_choices(choices: Sequence[str], options: Sequence[str]) -> Numbered:
    """Options that are all numbers count as themselves, and names as their positions from 1."""
    own = {name: TRUTHS.get(name.lower(), cells.number(name)) for name in options}
    numbers = {name: number for name, number in own.items() if number is not None}
    names = options if len(numbers) < len(options) else ()
    numbers |= {name: float(position) for position, name in enumerate(names, 1)}
    return Numbered(choices, [numbers.get(choice, NAN) for choice in choices], names)


class _Evaluator:
    def __init__(self, text: str, columns: Mapping[str, Operand], rows: int) -> None:
        for name in (name for name in columns_in(text) if name not in columns):
            raise invalid(f"{unknown('column', name, columns)}. If it is text, put it in quotes")
        self._columns, self._rows = columns, rows
        self.result = self._value(parse_expression(text, _LANGUAGE))

    def _numbers(self, node: ast.expr) -> Sequence[float]:
        return as_numbers(self._value(node), ast.unparse(node))

    def _value(self, node: ast.expr) -> Operand:
        match node:
            case ast.Constant(str(text)):
                return [text] * self._rows
            case ast.Constant(int(number) | float(number)):
                return [_finite(float, number)] * self._rows
            case ast.Name(name) if name in CONSTANTS:
                return [float(CONSTANTS[name])] * self._rows
            case ast.Name(name):
                return self._columns[name]
            case ast.UnaryOp(sign, operand):
                return _applied(_OPERATORS[type(sign)], self._numbers(operand))
            case ast.BinOp(left, sign, right):
                return _applied(_OPERATORS[type(sign)], self._numbers(left), self._numbers(right))
            case ast.BoolOp(word, operands):
                join = _both if isinstance(word, ast.And) else _either
                return functools.reduce(join, map(self._numbers, operands))
            case ast.Compare(left, signs, others):
                tests = map(self._compared, signs, (left, *others), others)
                return functools.reduce(_both, tests)
            case ast.IfExp(test, then, otherwise):
                return self._chosen(self._numbers(test), then, otherwise)
            case ast.Call(ast.Name(name), [argument]) if name == _MISSING:
                values = self._value(argument)
                plain = values.texts if isinstance(values, Numbered) else values
                return [float(each == "" or each != each) for each in plain]
            case ast.Call(ast.Name(name), arguments):
                return _applied(_FUNCTIONS[name], *map(self._numbers, arguments))
        raise AssertionError(f"parse_expression lets {ast.dump(node)} through")

    def _compared(self, sign: ast.cmpop, *nodes: ast.expr) -> Sequence[float]:
        """Texts are compared in any letter case, and by value if they are all numbers."""
        if any(isinstance(node, ast.Constant) and node.value == "" for node in nodes):
            raise invalid("nothing can be compared with ''; ask `missing(COLUMN)` instead")
        test, sides = _OPERATORS[type(sign)], [*map(self._value, nodes)]
        if not any(map(_has_values, filter(lambda side: not is_text(side), sides))):
            texts = [*map(as_texts, sides)]
            keys = {text: cells.code(text) for side in texts for text in {*side} if text}
            if any(isinstance(key, str) for key in keys.values()):
                keys = {text: str(key) for text, key in keys.items()}
            pairs = zip(*texts, strict=True)
            return [float(test(keys[a], keys[b])) if a and b else NAN for a, b in pairs]
        for word, other in (nodes, nodes[::-1]):
            if isinstance(word, ast.Constant) and _text_number(str(word.value)) is None:
                raise invalid(
                    f"{ast.unparse(other)} holds numbers, so it is never {word.value!r}; "
                    "compare it with a number, or give its codes their names in `values`"
                )
        numbers = [*map(as_numbers, sides, map(ast.unparse, nodes))]
        if isinstance(sign, ast.Eq | ast.NotEq):
            for side, codes, node in zip(sides, numbers[::-1], nodes[::-1], strict=True):
                _refuse_other_codes(side, codes, ast.unparse(node))
        return _applied(test, *numbers)

    def _chosen(self, holds: Sequence[float], *nodes: ast.expr) -> Operand:
        sides = [*map(self._value, nodes)]
        if all(map(is_text, sides)) or any(is_text(s) and type(s) is list for s in sides):
            texts = zip(holds, *map(as_texts, sides), strict=True)
            return ["" if test != test else a if test else b for test, a, b in texts]
        numbers = zip(holds, *map(as_numbers, sides, map(ast.unparse, nodes)), strict=True)
        return [NAN if test != test else a if test else b for test, a, b in numbers]


def _refuse_other_codes(side: Operand, codes: Sequence[float], name: str) -> None:
    """Codes such as 0 and 1, or -1 and 1, would match the positions of the wrong options."""
    if isinstance(side, Numbered) and side.options:
        found = {code for code in codes if code == code}
        if min(found, default=1) < 0 or (0 in found and max(found) < len(side.options)):
            counted = ", ".join(f"{each} as {n}" for n, each in enumerate(side.options, 1))
            raise invalid(
                f"the choice counts {counted}, but is compared with {name}, which can be "
                f"{min(found):g}; compare it with an option in quotes, give the codes the options' "
                "names in `values`, or ask `missing(choice)` for no answer"
            )


def _has_values(numbers: Any) -> bool:
    return not all(map(math.isnan, numbers))


def _finite(function: Callable[..., float], *arguments: float) -> float:
    try:
        value = float(function(*arguments))
    except (ArithmeticError, ValueError):
        return NAN
    return value if math.isfinite(value) else NAN


def _applied(function: Callable[..., float], *columns: Sequence[float]) -> Sequence[float]:
    if len(columns) == 1:
        return [_finite(function, x) if x == x else NAN for x in columns[0]]
    pairs = zip(*columns, strict=True)
    return [_finite(function, x, y) if x == x and y == y else NAN for x, y in pairs]


def _both(left: Sequence[float], right: Sequence[float]) -> Sequence[float]:
    pairs = zip(left, right, strict=True)
    return [0.0 if x == 0 or y == 0 else 1.0 if x == x and y == y else NAN for x, y in pairs]


def _either(left: Sequence[float], right: Sequence[float]) -> Sequence[float]:
    pairs = zip(left, right, strict=True)
    return [1.0 if abs(x) > 0 or abs(y) > 0 else 0.0 if x == y else NAN for x, y in pairs]

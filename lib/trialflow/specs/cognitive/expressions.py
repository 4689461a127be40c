"""Arithmetic on a trial's variables. It is parsed and checked here, and never passed to `eval`."""

import ast
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from trialflow.specs.faults import invalid, unknown

MAX_LENGTH = 300

CONSTANTS = {"pi": math.pi, "true": 1, "false": 0}
FUNCTIONS = {
    **dict.fromkeys(("abs", "sign", "floor", "ceil", "round", "sum", "mean"), (1,)),
    **dict.fromkeys(("sqrt", "exp", "log", "sin", "cos"), (1,)),
    "min": (1, 2),
    "max": (1, 2),
}
"""How many arguments each takes. Given one, `min` and `max` reduce a vector."""

_ALLOWED = (
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.Not, ast.BoolOp, ast.And, ast.Or, ast.IfExp),
    *(ast.Name, ast.Load, ast.Constant, ast.Call),
)


class Language(NamedTuple):
    """What an expression may hold, besides numbers, names and operators."""

    functions: Mapping[str, tuple[int, ...]]
    has_texts: bool = False
    has_vectors: bool = True

    def allows(self, node: ast.AST) -> bool:
        """Whether a node of a syntax tree belongs to it."""
        if isinstance(node, ast.Constant):
            is_text = isinstance(node.value, str)
            return self.has_texts if is_text else isinstance(node.value, int | float)
        return self.has_vectors if isinstance(node, ast.Subscript) else isinstance(node, _ALLOWED)

    @property
    def grammar(self) -> str:
        """What to write instead."""
        texts, vectors = "'text' in quotes, " * self.has_texts, ", v[i]" * self.has_vectors
        return (
            f"use numbers, {texts}variables, + - * / // % **, comparisons, and, or, not, "
            f"`x if c else y`{vectors} and the functions {', '.join(self.functions)}"
        )


OF_TASKS = Language(FUNCTIONS)


def parse_expression(text: str, language: Language = OF_TASKS) -> ast.expr:
    """The syntax tree of an expression. Anything but plain arithmetic raises `InvalidInput`."""
    if len(text) > MAX_LENGTH:
        raise invalid(f"is longer than {MAX_LENGTH} characters; split it into several variables")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except SyntaxError:
        raise invalid(f"{text!r} is not an expression; {language.grammar}") from None
    for node in ast.walk(tree):
        if not language.allows(node):
            raise invalid(f"{text!r} is not plain arithmetic; {language.grammar}")
        if isinstance(node, ast.Call):
            if (name := ast.unparse(node.func)) not in language.functions:
                raise invalid(unknown("function", name, language.functions))
            if len(node.args) not in (counts := language.functions[name]):
                raise invalid(f"give {name} {' or '.join(map(str, counts))} argument(s)")
    return tree


def names_in(text: str, language: Language = OF_TASKS) -> set[str]:
    """The names that an expression reads, but for its constants and functions."""
    nodes = [*ast.walk(parse_expression(text, language))]
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return {n.id for n in nodes if isinstance(n, ast.Name) and n not in called} - CONSTANTS.keys()


def variables_in(text: str, known: Collection[str]) -> set[str]:
    """The variables that an expression reads, which must all be `known`."""
    names = names_in(text)
    if strangers := names - set(known):
        raise invalid("; ".join(unknown("variable", name, known) for name in sorted(strangers)))
    return names

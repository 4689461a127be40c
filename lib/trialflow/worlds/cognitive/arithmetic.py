"""The value of an expression in one trial. True and false are 1 and 0."""

import ast
import functools
from typing import Any

import jax.numpy as jnp
from jax import Array

from trialflow.cogtask import Context
from trialflow.specs.cognitive.expressions import CONSTANTS, parse_expression

_OPERATORS: dict[type[ast.AST], Any] = {
    ast.Add: jnp.add,
    ast.Sub: jnp.subtract,
    ast.Mult: jnp.multiply,
    ast.Div: jnp.true_divide,
    ast.FloorDiv: jnp.floor_divide,
    ast.Mod: jnp.mod,
    ast.Pow: jnp.float_power,
    ast.Eq: jnp.equal,
    ast.NotEq: jnp.not_equal,
    ast.Lt: jnp.less,
    ast.LtE: jnp.less_equal,
    ast.Gt: jnp.greater,
    ast.GtE: jnp.greater_equal,
    ast.And: jnp.logical_and,
    ast.Or: jnp.logical_or,
    ast.Not: jnp.logical_not,
    ast.UAdd: jnp.positive,
    ast.USub: jnp.negative,
}


def evaluate(text: str, ctx: Context, what: str) -> Array:
    try:
        value = _number(parse_expression(text), ctx)
    except TypeError as error:  # as JAX reports vectors that do not fit together
        raise ValueError(ctx.located(f"{what}, {text}, cannot be worked out: {error}")) from None
    ctx.require(jnp.isfinite(value), lambda: f"{what}, {text}, should be finite, but is {value}")
    return value


def _number(node: ast.expr, ctx: Context) -> Array:
    value = _value(node, ctx)
    if isinstance(value, int) and abs(value) >= 2**31:
        value = float(min(value, 1e300))
    array = jnp.asarray(value)
    return array.astype(jnp.int32) if array.dtype == bool else array


def _value(node: ast.expr, ctx: Context) -> Any:
    of = functools.partial(_number, ctx=ctx)
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return CONSTANTS[name] if name in CONSTANTS else ctx[name]
        case ast.UnaryOp(operator, operand):
            return _OPERATORS[type(operator)](of(operand))
        case ast.BinOp(left, operator, right):
            return _OPERATORS[type(operator)](of(left), of(right))
        case ast.BoolOp(operator, values):
            return functools.reduce(_OPERATORS[type(operator)], map(of, values))
        case ast.Compare(left, operators, others):
            sides = [of(side) for side in (left, *others)]
            tests = (_OPERATORS[type(o)](*sides[i : i + 2]) for i, o in enumerate(operators))
            return functools.reduce(jnp.logical_and, tests)
        case ast.IfExp(test, then, otherwise):
            return jnp.where(of(test), of(then), of(otherwise))
        case ast.Subscript(vector, position):
            items, index = jnp.atleast_1d(of(vector)), of(position)
            ctx.require_index(index, len(items), f"the index in {ast.unparse(node)}")
            return items[index.astype(jnp.int32)]
        case ast.Call(ast.Name(name), arguments):
            return getattr(jnp, name + "imum" * (len(arguments) == 2))(*map(of, arguments))
    raise AssertionError(f"parse_expression lets {ast.dump(node)} through")

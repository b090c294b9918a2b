"""Arithmetic for the agent. The expression is parsed and walked, never run."""

import ast
import operator
from collections.abc import Callable

from stackroom.errors import RequestError

_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(expression: str) -> str:
    try:
        if len(expression) > 500:
            raise ValueError("it is too long")
        return f"{_value(ast.parse(expression.strip().replace('^', '**'), mode='eval').body):.15g}"
    except (
        SyntaxError,
        ValueError,
        TypeError,
        ArithmeticError,
        RecursionError,
        MemoryError,
    ) as error:
        raise RequestError(
            f"cannot calculate that ({error}); use numbers, brackets and + - * / // % **"
        ) from None


def _value(node: ast.AST) -> float:
    """Always a float, so that a huge power overflows at once instead of filling the memory."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return float(_OPERATORS[type(sign)](_value(left), _value(right)))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
    raise ValueError("it is not plain arithmetic")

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
# What bad syntax, a division by zero, a complex result or deep nesting can raise.
_FAILURES = (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError)
_MAX_EXPRESSION_LENGTH = 500
# A float is exact to this many digits. More would show 0.1 + 0.2 as 0.30000000000000004.
_SIGNIFICANT_DIGITS = 15


def calculate(expression: str) -> str:
    """The value of an expression such as `(2 + 3) * 4`, as text. `^` means a power."""
    try:
        if len(expression) > _MAX_EXPRESSION_LENGTH:
            raise ValueError("it is too long")
        source = expression.strip().replace("^", "**")
        tree = ast.parse(source, mode="eval")
        result = _evaluate(tree.body)
    except _FAILURES as error:
        message = f"cannot calculate that ({error}); use numbers, brackets and + - * / // % **"
        raise RequestError(message) from None
    return f"{result:.{_SIGNIFICANT_DIGITS}g}"


def _evaluate(node: ast.AST) -> float:
    """The value of one node of the parsed expression. Anything but arithmetic is refused.

    Every number is made a float, so that a huge power overflows at once and cannot fill the memory.
    """
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            operation = _OPERATORS[type(sign)]
            result = operation(_evaluate(left), _evaluate(right))
            return float(result)  # this refuses the complex root of a negative number
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            operation = _OPERATORS[type(sign)]
            return operation(_evaluate(operand))
    raise ValueError("it is not plain arithmetic")

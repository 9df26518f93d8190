"""Arithmetic written by a model, worked out without running it as code."""

import ast
import decimal
import operator
from collections.abc import Callable
from decimal import Decimal

from toolcourse.harness.tools import ToolError
from toolcourse.worlds.world import define, text

MAX_LENGTH = 300
# Every whole number that is allowed has room for all its digits, and 9 ** 9 ** 9 overflows at once.
DECIMALS = decimal.Context(prec=340, Emax=307)
OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: lambda x, n: x**n if n >= 0 else 1 / x**-n,  # Decimal takes 0 ** -1 for infinity.
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": Decimal.sqrt,
    "round": lambda x, n=0: x.quantize(Decimal(1).scaleb(-n)),
}
ALLOWED = f"numbers, brackets, + - * / ** and {', '.join(FUNCTIONS)}"

CALCULATOR = define(
    "calculator",
    "Works out one arithmetic expression. Use it for every difference, ratio or percentage, once you have "
    "the figures. It returns one number, and cannot look anything up or run code.",
    expression=text(f"The arithmetic, using only {ALLOWED}. No units or % signs."),
)


def calculator(expression: str) -> int | float:
    """The value: exact if it is whole, and otherwise to twelve significant figures or two places."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"Nothing was calculated: an expression can have at most {MAX_LENGTH} characters.")
    try:
        with decimal.localcontext(DECIMALS):
            return _number(_value(ast.parse(expression.strip(), mode="eval").body))
    except ZeroDivisionError:
        reason = "divides by zero"
    except (OverflowError, decimal.Overflow):
        reason = "gives a number that is too large"
    except (decimal.InvalidOperation, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        reason = f"is not arithmetic with a real answer. It can use only {ALLOWED}"
    raise ToolError(f"Nothing was calculated: {expression!r} {reason}.")


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            if (number := Decimal(repr(value))).is_infinite():
                raise OverflowError
            return number
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(operand))
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(left), _value(right))
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            return FUNCTIONS[name](*map(_value, arguments))
    raise SyntaxError


def _number(value: Decimal) -> int | float:
    """Rounded first, so that 1 / 3 * 3 is 1."""
    rounded = round(value, max(2, 11 - value.adjusted())) if value else value
    return int(rounded) if rounded == int(rounded) else float(rounded)

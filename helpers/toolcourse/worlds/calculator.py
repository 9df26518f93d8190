"""Arithmetic written by a model, worked out without running it as code."""

import ast
import math
import operator

from toolcourse.harness.tools import ToolError
from toolcourse.worlds.world import define, text

MAX_LENGTH = 300
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # Floats overflow at once, where 9 ** 9 ** 9 in integers would take hours.
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS = {
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": math.sqrt,
    "round": lambda x, n=0: round(float(x), n),
}
GRAMMAR = (ast.Expression, ast.Constant, ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, *OPERATORS)
ALLOWED = f"numbers, brackets, + - * / ** and {', '.join(FUNCTIONS)}"

CALCULATOR = define(
    "calculator",
    "Works out one arithmetic expression. Use it for every difference, ratio or percentage, once you have "
    "the figures. It returns one number, and cannot look anything up or run code.",
    expression=text(f"The arithmetic, using only {ALLOWED}. No units or % signs."),
)


def calculator(expression: str) -> int | float:
    """The value, with fractions to twelve significant figures so that 0.1 + 0.2 is 0.3."""
    from simpleeval import InvalidExpression, SimpleEval

    if len(expression) > MAX_LENGTH:
        raise ToolError(f"Nothing was calculated: an expression can have at most {MAX_LENGTH} characters.")
    try:
        tree = ast.parse(expression.strip(), mode="eval")
        if not all(map(_is_arithmetic, ast.walk(tree))):
            raise SyntaxError
        value = SimpleEval(OPERATORS, FUNCTIONS, names={}).eval(expression, previously_parsed=tree.body)
        if not math.isfinite(value):
            raise OverflowError
    except ZeroDivisionError:
        reason = "divides by zero"
    except OverflowError:
        reason = "gives a number that is too large"
    except (InvalidExpression, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        reason = f"is not arithmetic with a real answer. It can use only {ALLOWED}"
    else:
        rounded = value if isinstance(value, int) else float(f"{value:.12g}")
        return int(rounded) if abs(rounded) < 1e12 and rounded == int(rounded) else rounded
    raise ToolError(f"Nothing was calculated: {expression!r} {reason}.")


def _is_arithmetic(node: ast.AST) -> bool:
    return type(node.value) in (int, float) if isinstance(node, ast.Constant) else isinstance(node, GRAMMAR)

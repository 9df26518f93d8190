"""Arithmetic from a model: right, or refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.harness.tools import ToolError
from toolcourse.worlds.calculator import calculator


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("18.4 - 6.9", "11.5"),
        (" 0.1+0.2", "0.3"),
        ("-2 ** 10", "-1024"),
        ("round(100 * 2 / 3, 1)", "66.7"),
        ("3**30", "205891132094649"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.666666666667"),
        ("sqrt(3**60)", "205891132094649"),
        ("round(2**60 + 1)", str(2**60 + 1)),
        ("1234567890123.45 + 0.01", "1234567890123.46"),
        ("1e20 + 1 - 1e20", "1"),
        ("round(1250.5, -2)", "1300"),
        ("2 ** -2", "0.25"),
        ("1 / 8e20", "1.25e-21"),
    ],
)
def test_the_calculator_calculates(expression, value):
    assert str(calculator(expression)) == value


@pytest.mark.parametrize(
    "expression",
    [
        *("__import__('os')", "(1).real", "open(1)", "abs", "'a' * 9", "[1]", "x = 1", "1; 2", "True", "1j"),
        *("9**9**9", "1 << 99999999", "1e999", "1 / 0", "(-8) ** 0.5", "2 ^ 3", "5%", "1,000", "", "\0"),
        *(
            "(" * 250,
            "-" * 299,
            "1+" * 200 + "1",
            "round(1, 9**9)",
            "min()",
            "0 ** -1",
            "0 / 0",
            "round(1, 0.5)",
            "max(1, key=2)",
        ),
    ],
)
def test_the_calculator_refuses_everything_else(expression):
    with pytest.raises(ToolError, match="Nothing was calculated"):
        calculator(expression)


@given(
    st.lists(
        st.sampled_from(
            [*["0", "9", "99", ".5", "e", "+", "-", "*", "**", "/", "(", ")", ",", "round(", "max(", "sqrt("]]
        ),
        max_size=12,
    )
)
def test_the_calculator_gives_a_number_or_a_tool_error(parts):
    try:
        assert type(calculator("".join(parts))) in (int, float)
    except ToolError as error:
        assert "Nothing was calculated" in str(error)


@given(st.integers(-99, 99).filter(bool), st.integers(0, 150), st.integers(-(10**30), 10**30))
def test_whole_numbers_are_exact(base, power, other):
    assert calculator(f"({base}) ** {power} - ({other}) * 6 / 3") == base**power - other * 2

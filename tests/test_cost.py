import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.api.models import PRICES
from toolcourse.base import InputError, Source
from toolcourse.client.model import connect
from toolcourse.evals.cost import bill, money, result_tokens, tool_tokens

ROOT = Path(__file__).parents[1]
WIRE = ROOT.parent / "shared/outside/wire"


@pytest.mark.parametrize(
    ("cache", "dollars"), [(None, 0.288), ("5m", 0.024 * (1.25 + 1.1)), ("1h", 0.024 * (2 + 1.1))]
)
def test_forty_tools_for_twelve_turns(cache, dollars):
    found = bill(40, 120, 12, 5, cache=cache)
    assert (found.tokens, found.dollars, found.note) == (57_600, pytest.approx(dollars), "")


def test_a_model_is_priced_from_the_table():
    assert bill(10, 100, 10, "claude-sonnet-5-6").dollars == pytest.approx(0.02)
    assert bill(10, 100, 10).dollars == pytest.approx(0.001)


def test_the_long_prompt_price_goes_by_each_request_and_not_by_the_total():
    assert bill(1000, 100, 2).dollars == pytest.approx(0.02)
    assert bill(1001, 100, 2).dollars == pytest.approx(5 * 0.02002)


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 512),
        ({"price": "claude-fable-5-2"}, 512),
        ({"price": "claude-opus-5-6"}, 4096),
        ({"price": 5}, 4096),
        ({"minimum": 1024}, 1024),
    ],
)
def test_a_prefix_under_the_minimum_pays_full_price_and_says_so(options, least):
    short, long = (bill(1, size, 12, cache="5m", **options) for size in (least - 1, least))
    assert short.dollars == bill(1, least - 1, 12, **options).dollars > long.dollars
    assert f"under a minimum of {least:,}" in repr(short)
    assert not long.note


@given(st.integers(1, 500), st.integers(1, 500), st.integers(1, 60), st.sampled_from(list(PRICES)))
def test_caching_pays_from_the_second_request_or_for_an_hour_the_third(tools, each, turns, model):
    plain, short, hour = (bill(tools, each, turns, model, cache=c, minimum=0) for c in (None, "5m", "1h"))
    assert plain.tokens == short.tokens == hour.tokens == tools * each * turns
    assert (short.dollars < plain.dollars) == (turns >= 2)
    assert (hour.dollars < plain.dollars) == (turns >= 3)


def test_no_turns_cost_nothing():
    assert repr(bill(40, 120, 0, cache="5m")) == "$0.00 for 0 input tokens."


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tools": -1}, "tools must be a whole number"),
        ({"turns": 1.5}, "turns must be a whole number"),
        ({"minimum": "512"}, "minimum must be a whole number"),
        ({"tokens_each": float("nan")}, "tokens_each must be a number"),
        ({"price": -5}, "price must be a number"),
        ({"price": "another-model"}, "one of claude-haiku"),
        ({"cache": True}, "cache must be"),
    ],
)
def test_bad_input_says_what_is_wanted(change, words):
    with pytest.raises(InputError, match=words):
        bill(**{"tools": 1, "tokens_each": 1, "turns": 1} | change)


@pytest.mark.parametrize(
    ("dollars", "text"), [(0.288, "$0.29"), (0.0564, "$0.056"), (0.0000123, "$0.000012"), (2880, "$2,880.00")]
)
def test_a_small_sum_never_shows_as_nothing(dollars, text):
    assert money(dollars) == text


def test_counts_are_the_back_ends_own_and_name_it(api):
    model = connect("claude")
    tool = {"name": "a", "description": "", "input_schema": {"type": "object"}}
    short, long = (tool_tokens(model, [tool | {"description": words}]) for words in ("", "x" * 400))
    assert long.count - short.count == 100  # the mock counts four characters as a token
    assert tool_tokens(model, []).count == 0
    counted = result_tokens(model, "x" * 400)
    assert (counted.count, counted.source) == (100, Source("claude-haiku-5-5", "claude"))
    assert repr(counted) == "100 tokens, as counted by claude-haiku-5-5, live"
    assert not api.requests


@pytest.mark.skipif(not WIRE.is_dir(), reason="the public recordings are not here")
def test_the_bill_has_the_usage_that_the_real_api_reported():
    names = ("cache_write_on_tools", "cache_read_on_tools")
    real = [json.loads((WIRE / f"{name}.json").read_bytes())["response"]["usage"] for name in names]
    ours = bill(1, real[0]["cache_creation_input_tokens"], 2, 3, cache="5m")
    prefix_only = [usage | {"input_tokens": 0, "output_tokens": 0} for usage in real]
    assert ours.dollars == pytest.approx(sum(map(ours.price.of, prefix_only)))
    assert ours.usage[0]["cache_creation"].items() <= real[0]["cache_creation"].items()

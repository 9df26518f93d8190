"""What a handler returns reaches the model whole and valid, cut with a note, or as an error."""

import itertools
import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from types import MappingProxyType

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Blocks, Tool, ToolError


class Order(pydantic.BaseModel):
    placed: date
    token: pydantic.SecretStr


@dataclass
class Line:
    counts: object


def record_of(handler, **options):
    toolbox = Toolbox([Tool.read({"name": "get"}, handler, **options)])
    toolbox.dispatch([{"id": "a", "name": "get", "input": {}}])
    json.dumps(toolbox.log[0].result, ensure_ascii=False).encode()
    return toolbox.log[0]


def fail(text):
    raise ToolError(text)


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ([Order(placed="2026-04-01", token="hunter2")], [{"placed": "2026-04-01", "token": "**********"}]),
        (np.arange(2000), list(range(2000))),
        (Line({"n": np.int64(3), "yes": np.True_}), {"counts": {"n": 3, "yes": True}}),
        ([datetime(2026, 4, 1, 9), Decimal("1.10")], ["2026-04-01 09:00:00", "1.10"]),
        ([float("nan"), np.float32("inf")], ["NaN", "Infinity"]),
        ({"b", "c", "a"}, ["a", "b", "c"]),
        (MappingProxyType({"state": Enum("State", {"PAID": "paid"}).PAID}), {"state": "paid"}),
        (map(abs, [-1]), [1]),
    ],
)
def test_data_is_sent_as_whole_json(value, sent):
    assert json.loads(record_of(lambda: value).result) == sent


@pytest.mark.parametrize(
    "value", [object(), {"error": OSError("hunter2")}, b"bytes", itertools.count(), Line]
)
def test_what_has_no_json_form_is_an_error(value):
    record = record_of(lambda: value)
    assert record.outcome == "crashed" and "hunter2" not in record.text


@pytest.mark.parametrize(
    "give", [str, fail, lambda text: {text: [text]}, lambda text: Blocks([{"type": "text", "text": text}])]
)
def test_half_an_emoji_is_replaced_and_a_whole_one_is_kept(give):
    assert "\ufffd and 😀" in record_of(lambda: give("\ud83d and \ud83d\ude00")).text


@pytest.mark.parametrize(
    "give",
    [
        str,
        fail,
        lambda text: [text],
        lambda text: Blocks([{"type": "search_result", "content": [{"type": "text", "text": text}] * 2}]),
        lambda text: Blocks([{"type": "document", "source": {"type": "text", "data": text}}]),
    ],
)
def test_six_megabytes_are_cut_with_a_note(give):
    text = record_of(lambda: give("x" * 6_000_000)).text
    assert len(text) < 100_500 and "first 100,000 of" in text and "asks for less" in text


def test_an_image_is_not_cut():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 400}}
    assert record_of(lambda: Blocks([image]), max_result=5).result == [image]


@given(st.text(), st.integers(1, 20))
def test_a_result_is_whole_or_says_that_it_is_not(text, limit):
    sent = record_of(lambda: text, max_result=limit).result
    assert sent == text if len(text) <= limit else sent.startswith(f"{text[:limit]}\n[Cut short")

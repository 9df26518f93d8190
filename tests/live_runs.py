"""What the tests of the live back ends share."""

import time

import pytest

from mock_api import question
from toolcourse.client.live import line, waiting
from toolcourse.client.recording.sets import sets_in
from toolcourse.client.settings import own_cassettes

HELLO = question("Hello?")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.001)


def many(count, **fields):
    return [question(str(n), **fields) for n in range(count)]


def said(reply):
    return reply.content[0].text


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def landed():
    """Wait for the paid requests that are still in flight."""
    until(lambda: not line._paid_for)


def saved(root=None):
    """Every cassette in a folder of sets, by default the user's own."""
    return [path for each in sets_in([root or own_cassettes()]) for path in each.files()]


def converse(model, result, request=HELLO, first=None):
    """A tool call and its result, sent by hand. Returns the words of both replies."""
    first = first or model.ask(**request)
    answer = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": result}
    turns = [*request["messages"], first.to_param(), {"role": "user", "content": [answer]}]
    return said(first), said(model.ask(messages=turns))

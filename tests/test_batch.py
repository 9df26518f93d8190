"""The Message Batches API, against a mock that returns results in reverse."""

from types import SimpleNamespace

import pytest

from mock_api import asked, echo, failure, message, question, text
from toolcourse.base import InputError
from toolcourse.client import batch
from toolcourse.client.errors import BackendError, CapReached, RequestFailed
from toolcourse.client.model import connect

FIVE = [question(str(n)) for n in range(5)]
REPLIES = [f"Re: {n}" for n in range(5)]


def texts(replies):
    return [reply.content[0].text for reply in replies]


@pytest.fixture
def left_behind(api, monkeypatch):
    """The note of a batch whose run was interrupted while it waited."""

    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "time", SimpleNamespace(sleep=interrupt))
    api.reply, api.batches_end = echo, False
    model = connect("claude")
    with pytest.raises(KeyboardInterrupt):
        model.ask_all(FIVE, batch=True)
    api.batches_end = True
    [note] = model.backend.cassettes.folder.glob("*.batch")
    return note


def test_results_come_back_in_order_at_half_price_and_replay(api):
    api.reply = echo
    model = connect("claude")
    assert texts(model.ask_all([*FIVE, FIVE[0]], batch=True)) == [*REPLIES, "Re: 0"]
    assert [len(sent) for sent in api.batches] == [5]
    assert model.backend.budget.spent == pytest.approx(5 * (100 * 0.10 + 20 * 0.50) / 1e6 / 2)
    api.close()
    model.switch("rehearsal")
    assert texts(model.ask_all(FIVE)) == texts(model.ask_all(FIVE, batch=True)) == REPLIES


def test_tuples_takes_and_the_sdks_own_blocks_replay(api):
    model = connect("claude")
    blocks = model.ask(**FIVE[0]).content
    turns = ({"role": "user", "content": "0"}, {"role": "assistant", "content": blocks}, *FIVE[1]["messages"])
    requests = [{"messages": turns, "take": "trial 2"}]
    assert texts(model.ask_all(requests, batch=True)) == texts(connect("rehearsal").ask_all(requests))


def test_a_failed_entry_keeps_its_place_and_resume_sends_only_that(api):
    api.reply = lambda body: failure(500) if asked(body) == "3" else echo(body)
    replies = connect("claude").ask_all(FIVE, batch=True)
    assert isinstance(replies.pop(3), RequestFailed)
    assert texts(replies) == ["Re: 0", "Re: 1", "Re: 2", "Re: 4"]
    api.reply = echo
    assert texts(connect("claude", resume=True).ask_all(FIVE, batch=True)) == REPLIES
    assert [len(sent) for sent in api.batches] == [5, 1]


@pytest.mark.parametrize("resume", [True, False])
def test_an_interrupted_batch_is_collected_later(api, left_behind, resume):
    assert texts(connect("claude", resume=resume).ask_all(FIVE, batch=True)) == REPLIES
    assert len(api.batches) == 1 and not left_behind.exists()


@pytest.mark.parametrize("resume", [True, False])
def test_a_smaller_run_does_not_lose_the_interrupted_batch(api, left_behind, resume):
    assert texts(connect("claude", resume=resume).ask_all(FIVE[:2], batch=True)) == REPLIES[:2]
    assert texts(connect("claude", resume=True).ask_all(FIVE, batch=True)) == REPLIES
    assert [len(sent) for sent in api.batches] == ([5] if resume else [5, 2])


def test_a_batch_that_the_server_has_forgotten_or_a_damaged_note(api, left_behind):
    api.batch_refusal = failure(404)
    with pytest.raises(BackendError, match=f"no longer has the batch.*delete .*{left_behind.name}"):
        connect("claude").ask_all(FIVE, batch=True)
    left_behind.write_text("{")
    with pytest.raises(BackendError, match=r"damaged\. Delete it"):
        connect("claude").ask_all(FIVE, batch=True)


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        (failure(401), "Check ANTHROPIC_API_KEY"),
        (failure(404), "without --batch"),
        (failure(429), "rate limit"),
        (failure(429, wait="86400"), "86,400 seconds"),
    ],
)
def test_a_refused_batch_gives_the_remedy_and_costs_nothing(api, refusal, remedy):
    api.batch_refusal = refusal
    model = connect("claude")
    with pytest.raises(BackendError, match=remedy):
        model.ask_all(FIVE, batch=True)
    assert model.backend.budget.spent == 0


def test_the_cap_holds_for_batches(api):
    api.reply = lambda body: message(text("Long."), usage={"input_tokens": 100, "output_tokens": 4000})
    model = connect("claude", model="claude-opus-5-6", max_cost=0.15)
    with pytest.raises(CapReached):
        model.ask_all(FIVE, batch=True)
    assert len(api.requests) == len(model.backend.cassettes.files()) == 3  # at about $0.04 each


def test_batches_need_the_claude_back_end():
    with pytest.raises(InputError, match="--backend claude"):
        connect("local").ask_all(FIVE, batch=True)

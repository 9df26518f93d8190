"""The Message Batches API, against a mock that returns results in reverse."""

import json
import shutil
import tracemalloc

import pytest

from live_runs import saved
from mock_api import DROP, asked, echo, failure, message, question, text
from toolcourse.base import InputError
from toolcourse.client.errors import BackendError, CapReached, RequestFailed
from toolcourse.client.live import batch, batch_api
from toolcourse.client.model import connect
from toolcourse.client.recording import cassettes

FIVE = [question(str(n)) for n in range(5)]
REPLIES = [f"Re: {n}" for n in range(5)]


def texts(replies):
    return [reply.content[0].text for reply in replies]


@pytest.fixture(autouse=True)
def ctrl_c_while_waiting(api, monkeypatch):
    def pause(seconds):
        if not api.batches_end:
            raise KeyboardInterrupt

    monkeypatch.setattr(batch, "pause", pause)
    monkeypatch.setattr(batch_api, "pause", pause)
    api.reply = echo


@pytest.fixture
def left_behind(api, home):
    """The note of a batch whose run was interrupted while it waited."""
    api.batches_end = False
    with pytest.raises(KeyboardInterrupt):
        connect("claude").ask_all(FIVE, batch=True)
    api.batches_end = True
    [note] = home.rglob("*.batch")
    return note


def test_results_come_back_in_order_at_half_price_and_replay(api):
    api.reply = echo
    model = connect("claude")
    assert texts(model.ask_all([*FIVE, FIVE[0]], batch=True)) == [*REPLIES, "Re: 0"]
    assert [len(sent) for sent in api.batches] == [5]
    assert model.spending.spent == pytest.approx(5 * (100 * 0.10 + 20 * 0.50) / 1e6 / 2)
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


def test_an_invalid_entry_keeps_its_reason_and_is_sent_once(api):
    api.reply = lambda body: failure(400, "max_tokens is too large") if asked(body) == "3" else echo(body)
    model = connect("claude")
    with model.experiment("measure", FIVE, batch=True):
        assert "max_tokens is too large" in str(model.ask_all(FIVE, batch=True)[3])
    assert len(api.requests) == 5


@pytest.mark.parametrize(("resume", "batched"), [(True, True), (False, True), (True, False)])
def test_an_interrupted_batch_is_collected_later(api, left_behind, resume, batched):
    assert texts(connect("claude", resume=resume).ask_all(FIVE, batch=batched)) == REPLIES
    assert len(api.requests) == 5 and not left_behind.exists()
    connect("claude").ask_all(FIVE, batch=True)  # that run is finished, so this one is fresh
    assert len(api.requests) == 10


def test_a_batch_left_by_format_1_is_collected(api, left_behind):
    note, folder = json.loads(left_behind.read_text()), left_behind.parents[2]
    shutil.rmtree(left_behind.parent)
    api.batches[0] = [(tagged.partition("-")[2], answer) for tagged, answer in api.batches[0]]
    (folder / "old.batch").write_text(json.dumps({"format": 1, "id": note["id"], "keys": note["keys"]}))
    assert texts(connect("claude").ask_all(FIVE, batch=True)) == REPLIES
    assert len(api.requests) == 5


def test_ctrl_c_and_the_same_command_pays_for_no_batch_again(api, monkeypatch):
    monkeypatch.setattr(batch, "MOST_REQUESTS", 2)
    api.reply = lambda body: (setattr(api, "batches_end", int(asked(body)) < 2), echo(body))[1]
    with pytest.raises(KeyboardInterrupt):
        connect("claude").ask_all(FIVE, batch=True)
    api.reply, api.batches_end = echo, True
    assert texts(connect("claude").ask_all(FIVE, batch=True)) == REPLIES
    assert [len(sent) for sent in api.batches] == [2, 2, 1]


@pytest.mark.parametrize("receipt", [DROP, failure(502), (200, "<html>")])
def test_a_batch_whose_receipt_is_lost_is_found_and_not_sent_again(api, receipt):
    api.reply = lambda body: message(text("Someone else's."))
    connect("claude").ask_all(FIVE, batch=True)
    api.reply, api.batch_receipt = echo, receipt
    assert texts(connect("claude").ask_all(FIVE, batch=True)) == REPLIES
    assert len(api.batches) == 2


@pytest.mark.parametrize("fault", [DROP, failure(503), (200, "<html>"), (200, {"id": "0"})])
def test_a_wait_outlasts_a_passing_fault_and_a_lasting_one_keeps_it(api, left_behind, monkeypatch, fault):
    api.batch_refusal = fault
    with pytest.raises(BackendError) as error:
        connect("claude").ask_all(FIVE, batch=True)
    assert error.value.step == "retry"
    monkeypatch.setattr(batch_api, "pause", lambda _: setattr(api, "batch_refusal", None))
    assert texts(connect("claude").ask_all(FIVE, batch=True)) == REPLIES
    assert len(api.batches) == 1


def test_a_full_disk_does_not_lose_the_batch(api, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(BackendError, match=r"No space.*batch 0 was sent"):
        api.reply = lambda body: (patch.setattr(cassettes, "write_atomically", full), echo(body))[1]
        connect("claude").ask_all(FIVE, batch=True)
    assert texts(connect("claude").ask_all(FIVE, batch=True)) == REPLIES
    assert len(api.batches) == 1


def test_a_run_that_the_cap_would_split_into_many_batches_is_refused(api):
    requests = [question(str(n)) for n in range(200)]
    with pytest.raises(CapReached, match=r"must cover.*\$8\.\d\d.*Nothing was sent"):
        connect("claude", model="claude-opus-5-6").ask_all(requests, batch=True)
    assert api.batches == []


def test_server_tools_are_refused_in_a_batch(api):
    tools = [{"type": "web_search_20260209", "name": "web_search"}]
    with pytest.raises(InputError, match="without --batch"):
        connect("claude").ask_all([question("News?", tools=tools)], batch=True)
    assert api.batches == []


def test_a_batch_is_never_held_in_memory(api, monkeypatch):
    model, system, sizes = connect("claude", max_cost=10), "word " * 20_000, []

    def post(url, content, **_):
        sizes.extend(map(len, content))
        raise KeyboardInterrupt

    monkeypatch.setattr(model.backend.server.http, "post", post)
    tracemalloc.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.ask_all([question(str(n), system=system) for n in range(100)], batch=True)
        assert tracemalloc.get_traced_memory()[1] < sum(sizes) / 4
    finally:
        tracemalloc.stop()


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
    with pytest.raises(BackendError, match=r"damaged.*delete it"):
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
    assert model.spending.spent == 0


@pytest.mark.parametrize("usage", [{"input_tokens": 100, "output_tokens": 4000}, None])
def test_the_cap_holds_for_batches(api, usage):
    api.reply = lambda body: message(text("Long."), usage=usage)
    model = connect("claude", model="claude-opus-5-6", max_cost=0.15)
    with pytest.raises(CapReached):
        model.ask_all(FIVE, batch=True)
    assert len(api.requests) == len(saved()) == 3  # at about $0.04 each


def test_batches_need_the_claude_back_end():
    with pytest.raises(InputError, match="--backend claude"):
        connect("local").ask_all(FIVE, batch=True)

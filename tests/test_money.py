"""Estimates and the cap."""

import re
import threading

import pytest

from live_runs import HELLO, converse, landed, many, saved
from mock_api import message, question, sampled, text
from toolcourse.api.models import PRICES
from toolcourse.client.errors import BackendError, CapReached
from toolcourse.client.events import Estimate, Spent
from toolcourse.client.live.budget import fetches
from toolcourse.client.model import connect
from toolcourse.client.wire import Question

SEARCH = {"type": "web_search_20260209", "name": "web_search", "max_uses": 1}
LONG_FETCH = {"type": "web_fetch_20260209", "name": "web_fetch", "max_uses": 1, "max_content_tokens": 400_000}


def using(**usage):
    return lambda body: (threading.Event().wait(0.01), message(text("Long."), usage=usage))[1]


def test_live_asks_every_time_and_resume_does_not_pay_again(api, capsys):
    model = connect("claude")
    model.ask_all(many(3))
    model.ask_all(many(3))
    assert len(api.requests) == 6
    assert capsys.readouterr().err.count("for 3 requests") == 2
    assert len(connect("claude", resume=True).ask_all(many(5))) == 5
    assert len(api.requests) == 8
    notice = capsys.readouterr().err
    assert "an estimated $" in notice and "for 2 requests" in notice and "cap of $1.00" in notice
    assert "3 of 5 first replies were saved" in notice


@pytest.mark.parametrize("declared", [True, False])
def test_one_estimate_covers_a_whole_experiment_and_listeners_follow_the_spending(api, capsys, declared):
    api.reply = lambda body: sampled(body) | {"usage": {"input_tokens": 700, "output_tokens": 200}}
    model, events = connect("claude"), []
    model.listen(lambda event: events.append(event) or True)
    with model.experiment("talks", many(10) if declared else (), turns=2):
        model.map(lambda request: converse(model, "[]", request), many(10))
    [estimate] = [event.text for event in events if isinstance(event, Estimate)]
    assert "about 20 requests" in estimate
    assert 0.5 < float(re.search(r"\$([\d.]+)", estimate)[1]) / model.spending.spent < 2
    spent = [event.spending.spent for event in events if isinstance(event, Spent)]
    assert (len(spent), max(spent)) == (20, model.spending.spent)
    assert capsys.readouterr().err == ""  # the listener said that it had shown the estimate


def test_each_part_of_undeclared_work_is_estimated_and_finished_work_costs_nothing(api, capsys):
    def work(model):
        with model.experiment("editor"):
            for part in (many(2), many(3, system="New.")):
                with model.experiment("talks", part, turns=2):
                    model.ask_all(part)

    work(connect("claude"))
    assert re.findall(r"for (.*) requests", capsys.readouterr().err) == ["about 4", "about 6"]
    work(connect("claude", resume=True, max_cost=0))
    assert (len(api.requests), "Paid" in capsys.readouterr().err) == (5, False)


@pytest.mark.parametrize(
    "work",
    [
        lambda model: model.ask_all(many(200)),
        lambda model: model.map(lambda request: model.ask(**request), many(100)),
        lambda model: model.experiment("talks", many(20), turns=10).__enter__(),
    ],
)
def test_a_run_whose_estimate_is_over_the_cap_is_refused_before_it_starts(api, work):
    with pytest.raises(CapReached, match=r"Nothing was sent.*Raise --max-cost"):
        work(connect("claude", model="claude-opus-5-6"))
    assert api.requests == []


@pytest.mark.parametrize(
    ("settings", "each", "cap", "setting"),
    [
        ({"model": "claude-opus-5-6", "max_cost": 0.5}, (100 * 4 + 4000 * 20) / 1e6, 0.5, "--max-cost"),
        ({"model": "claude-unlisted"}, (100 * 8 + 4000 * 40) / 1e6, 1, "--max-cost"),
        ({"model": "unpriced", "max_tokens": 30_000}, 4100, 30_000, "--max-tokens"),
    ],
)
def test_the_cap_holds_under_concurrency(api, settings, each, cap, setting):
    api.reply = using(input_tokens=100, output_tokens=4000)
    model = connect("claude", **settings)
    with pytest.raises(CapReached, match=f"Stopped at the cap.*Raise {setting}"):
        model.ask_all(many(30))
    assert cap - 2 * each < len(api.requests) * each <= cap
    assert model.spending.spent == pytest.approx(len(api.requests) * each)
    assert len(saved()) == len(api.requests)


def test_cheap_replies_free_what_they_reserved(api):
    model = connect("claude", model="claude-opus-5-6", max_cost=0.2)  # room to reserve for two at a time
    assert all(reply.content for reply in model.ask_all(many(20)))


@pytest.mark.parametrize("name", [None, "claude-unlisted", "some-alias"])
def test_a_cap_of_nothing_sends_nothing(api, name):
    with pytest.raises(CapReached, match="--max-cost"):
        connect("claude", model=name, max_cost=0).ask_all(many(3))
    assert api.requests == []


def test_counting_tokens_is_free(api, capsys):
    assert connect("claude", max_cost=0).count_tokens(**HELLO) > 0
    assert capsys.readouterr().err == ""


def test_the_cap_cannot_be_passed_by_naming_another_model(api):
    with pytest.raises(BackendError, match="set up for claude-haiku-5-5"):
        connect("claude").client.messages.create(model="claude-fable-5-2", max_tokens=9, **HELLO)
    assert api.requests == []


def test_nothing_refills_the_cap(api, tmp_path):
    import toolcourse as tc

    api.reply = using(input_tokens=1, output_tokens=4000)
    settings = {"model": "claude-opus-5-6", "max_cost": 0.1}
    model = connect("claude", **settings)
    model.ask(**HELLO)

    def switched(**change):
        model.switch("rehearsal")
        model.switch("claude", **change)
        return model

    for attempt in (
        lambda: switched(model="claude-opus-5-6"),
        lambda: switched(model="claude-sonnet-5-6"),
        lambda: switched(cassettes=tmp_path),
        lambda: connect("claude", **settings),
        lambda: tc.connect("claude", **settings),
    ):
        with pytest.raises(CapReached):
            attempt().ask(**question("Again?"))
    assert len(api.requests) == 1


def test_server_tools_go_one_at_a_time_and_stay_under_the_cap(api):
    api.reply = using(input_tokens=90_000, output_tokens=100, server_tool_use={"web_search_requests": 10})
    model = connect("claude", max_cost=0.4)
    with pytest.raises(CapReached):
        model.ask_all(many(20, tools=[SEARCH]))
    landed()
    assert len(api.requests) == 3  # at $0.11 each, far more than was allowed for the first
    assert model.spending.spent <= 0.4


@pytest.mark.parametrize(
    "fields", [{"tools": [SEARCH | {"max_uses": 5}], "system": "word " * 8000}, {"tools": [LONG_FETCH]}]
)
def test_a_server_tool_reserves_for_each_rereading_and_for_the_size_that_it_allows(api, fields):
    with pytest.raises(CapReached):
        connect("claude", model="claude-sonnet-5-6", max_cost=0.6).ask(**question("News?", **fields))
    assert api.requests == []


def test_only_a_document_given_by_address_is_open_ended():
    def asking(block):
        return Question.of("m", messages=[{"role": "user", "content": [block]}])

    for source in ({"type": "url", "url": "u"}, {"type": "file", "file_id": "f"}):
        assert len(fetches(asking({"type": "document", "source": source}))) == 1
    assert not fetches(asking({"type": "tool_use", "input": {"type": "file"}}))


def test_prices():
    usage = {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": None}
    assert PRICES["claude-sonnet-5-6"].of(usage) == pytest.approx(0.003)
    cached = {
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_1h_input_tokens": 1000},
        "cache_read_input_tokens": 10_000,
        "server_tool_use": {"web_search_requests": 2},
    }
    assert PRICES["claude-sonnet-5-6"].of(cached) == pytest.approx(0.005 + 0.004 + 0.002 + 0.02)
    assert PRICES["claude-haiku-5-5"].of({"input_tokens": 200_000}) == pytest.approx(0.1)
    assert PRICES["claude-fable-5-2"].of({"cache_read_input_tokens": 10_000}) == pytest.approx(0.002)

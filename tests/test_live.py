"""Live back ends, against a loopback mock: errors, retries, outages and interruptions."""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

from live_runs import HELLO, landed, many, said, saved, short_waits, until  # noqa: F401
from mock_api import DRIP, DROP, HANG, after, asked, echo, failure, message, question, text
from toolcourse.base import InputError, in_background
from toolcourse.cli.options import advice
from toolcourse.client import endpoint
from toolcourse.client.backends.servers import Claude
from toolcourse.client.errors import BackendError, Outage, RequestFailed, Stopped
from toolcourse.client.events import Failed, Heard, Silent
from toolcourse.client.fanout import watched_by
from toolcourse.client.live import line
from toolcourse.client.model import connect
from toolcourse.client.recording import cassettes

SPENT_LIMIT = {"details": {"error_code": "enforced_spend_limit_reached"}}


@pytest.mark.parametrize(
    ("reply", "remedy", "step", "tries"),
    [
        (failure(401, "invalid key"), "refused the key.*Check ANTHROPIC_API_KEY", "mend", 1),
        (failure(400, "Your credit balance is too low"), "Add credit", "mend", 1),
        (failure(404, "model: old"), "retired. Set TOOLCOURSE_MODEL", "mend", 1),
        ((404, "<html>Not here</html>"), "Check ANTHROPIC_BASE_URL", "mend", 1),
        ((302, "", {"location": "/login"}), "Check ANTHROPIC_BASE_URL", "mend", 1),
        ((200, "<html>Sign in to the wifi</html>"), "not a whole", "retry", 1),
        (failure(429), "rate limit", "retry", 6),
        (failure(429, wait="86400"), "Wait 86,400 seconds", "retry", 1),
        (failure(529, "Overloaded"), "Overloaded", "retry", 6),
        (failure(503, wait="86400"), "server failed", "retry", 1),
        (DROP, "cannot be reached", "retry", 3),
    ],
)
def test_a_refusal_gives_its_cause_and_the_next_step_and_is_not_saved(api, reply, remedy, step, tries):
    api.reply = lambda body: reply
    model = connect("claude")
    with pytest.raises(BackendError, match=remedy) as error:
        model.ask(**HELLO)
    assert (error.value.step, len(api.requests), saved()) == (step, tries, [])
    assert "--resume" in advice(error.value)
    assert not any(words in str(error.value) for words in ("--resume", "Run All", "tc."))
    assert (model.spending.spent > 0) == (reply[0] in (200, "drop"))  # those may have been billed


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (failure(400, "You have reached your specified workspace API usage limits."), "raise the limit"),
        (failure(429, "Limit reached", wait="0", **SPENT_LIMIT), "raise the limit"),
        (failure(400, "This key is not scoped to a workspace"), "ANTHROPIC_CUSTOM_HEADERS"),
    ],
)
def test_a_spend_limit_or_a_key_with_no_workspace_stops_the_run(api, reply, remedy):
    api.reply = after(3, echo, reply)
    with pytest.raises(BackendError, match=remedy) as error:
        connect("claude").ask_all(many(150))
    landed()
    assert not isinstance(error.value, RequestFailed)
    assert len(saved()) == 3
    assert len(api.requests) == len(set(map(asked, api.requests))) < 150


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [text(None)]},
        {"content": [{"type": "tool_use", "id": "t", "input": {}}]},
        {"content": [{"type": "tool_use", "id": None, "name": "f", "input": {}}]},
        {"content": ["Hello."]},
        {"content": [{"text": "Hello."}]},
        {"content": None},
        {"stop_reason": None},
        {"stop_reason": "tool_use"},
        {"usage": "some"},
        {"usage": {"input_tokens": "many", "output_tokens": 1}},
        {"usage": {"input_tokens": 1, "output_tokens": -1000}},
    ],
)
def test_a_malformed_reply_is_a_failure_that_resume_repairs(api, fields):
    api.reply = lambda body: echo(body) | (fields if asked(body) == "1" else {})
    assert isinstance(connect("claude").ask_all(many(3))[1], RequestFailed)
    api.reply = echo
    assert list(map(said, connect("claude", resume=True).ask_all(many(3)))) == ["Re: 0", "Re: 1", "Re: 2"]
    assert list(map(asked, api.requests[3:])) == ["1"]


def test_a_servers_words_lose_the_key_and_their_escape_codes(api):
    key = os.environ["ANTHROPIC_API_KEY"]
    api.reply = lambda body: failure(401, f"\x1b[2Jbad key {key}")
    with pytest.raises(BackendError, match=r"bad key \[key\]") as error:
        connect("claude").ask(**HELLO)
    assert "\x1b" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("ANTHROPIC_API_KEY", "", "ANTHROPIC_API_KEY is not set"),
        ("ANTHROPIC_API_KEY", "“pasted”", "characters that no key has"),
        ("ANTHROPIC_BASE_URL", "127.0.0.1", "must start with https://"),
        ("ALL_PROXY", "socks5://127.0.0.1:9", "ALL_PROXY.* cannot be used"),
        ("all_proxy", "socks://127.0.0.1:9", "(?i)all_proxy.* cannot be used"),
    ],
)
def test_a_bad_set_up_sends_nothing_and_leaves_nothing(api, home, monkeypatch, name, value, remedy):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(name, value)
    with pytest.raises(BackendError, match=remedy) as error:
        connect("claude").ask(**HELLO)
    assert (api.connections, list(home.iterdir()), advice(error.value)) == (0, [], "")


@pytest.mark.parametrize(("fault", "cause"), [(DROP, "cannot be reached"), (failure(429), "rate limit")])
def test_an_outage_part_way_stops_a_long_run_with_its_cause(api, monkeypatch, fault, cause):
    monkeypatch.setattr(Claude, "at_once", 4)
    api.reply = after(6, echo, fault)
    with pytest.raises(Outage, match=cause):
        connect("claude").ask_all(many(200))
    assert len(saved()) == 6
    assert len(set(map(asked, api.requests))) < 40


def test_a_server_that_has_gone(api):
    api.close()
    model, events = connect("claude"), []
    model.listen(events.append)
    with pytest.raises(RequestFailed, match=r"cannot be reached.*Check the network") as error:
        model.ask(**HELLO)
    assert Failed(error.value) in events
    assert model.spending.spent == 0


def test_429_and_529_are_retried_and_only_the_answer_is_saved(api):
    tries = Counter()

    def reply(body):
        tries[asked(body)] += 1
        return {1: failure(429), 2: failure(529)}.get(tries[asked(body)]) or echo(body)

    api.reply = reply
    live = connect("claude").ask_all(many(12))
    assert list(map(said, live)) == [f"Re: {n}" for n in range(12)]
    assert connect("rehearsal").ask_all(many(12)) == live
    assert set(tries.values()) == {3}


def test_rejected_requests_keep_their_places_and_are_no_outage(api, monkeypatch):
    monkeypatch.setattr(Claude, "at_once", 1)
    api.reply = after(1, echo, failure(400, "too odd"))
    first, *rest = connect("claude").ask_all(many(25))
    assert said(first) == "Re: 0"
    assert all(isinstance(each, RequestFailed) and "too odd" in str(each) for each in rest)


def test_many_are_in_flight_at_once_and_fewer_after_a_429(api):
    everyone, room, flying = threading.Barrier(64, timeout=120), threading.Semaphore(4), Counter()

    def reply(body):
        flying[asked(body)] += 1
        if flying[asked(body)] == 1 and int(asked(body)) < 64:
            everyone.wait()
        if not room.acquire(blocking=False):
            return failure(429)
        threading.Event().wait(0.02)
        room.release()
        return echo(body)

    api.reply = reply
    assert list(map(said, connect("claude").ask_all(many(100)))) == [f"Re: {n}" for n in range(100)]
    assert len(api.requests) < 300


@pytest.mark.parametrize("fault", [OSError("No space left on device"), ValueError("a bug")])
def test_a_fault_while_saving_is_not_paid_for_again(api, monkeypatch, fault):
    def fail(*_):
        raise fault

    api.reply = lambda body: (monkeypatch.setattr(cassettes, "write_atomically", fail), echo(body))[1]
    with pytest.raises(BackendError, match=str(fault)):
        connect("claude").ask(**HELLO)
    assert len(api.requests) == 1


def test_a_folder_that_cannot_be_written_costs_nothing(api, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BackendError, match=r"cannot be saved.*--cassettes"):
        connect("claude", cassettes=tmp_path / "file").ask(**HELLO)
    assert api.requests == []


# A server that hangs


@pytest.mark.parametrize("fault", [HANG, DRIP])
@pytest.mark.parametrize("count", [1, 8])
def test_silence_is_reported_and_stop_gets_out_of_it(api, monkeypatch, fault, count):
    monkeypatch.setattr(Claude, "quiet", 0.05)
    api.reply = after(count // 2, echo, fault)
    model, events = connect("claude"), []
    model.listen(events.append)
    run = in_background(lambda: model.ask_all(many(count)) if count > 1 else model.ask(**HELLO))
    until(lambda: len(api.requests) == count and len(saved()) == count // 2)
    silences = lambda: [type(event) for event in events if isinstance(event, Silent | Heard)]  # noqa: E731
    until(lambda: silences()[-1:] == [Silent])
    model.stop()
    assert isinstance(run.exception(60), Stopped)
    until(lambda: silences()[-1] is Heard)


@pytest.mark.parametrize("fault", [HANG, DRIP])
def test_patience_runs_out_and_nothing_is_sent_again(api, fault):
    api.reply = lambda body: fault
    model = connect("claude")
    model.patience = 0.1
    with pytest.raises(Outage, match="answered nothing"):
        model.ask(**HELLO)
    until(lambda: api.requests)
    assert len(api.requests) == 1


def test_after_stop_the_next_run_neither_pays_again_nor_waits(api, monkeypatch):
    monkeypatch.setattr(line, "GRACE", 0)
    api.reply = after(5, echo, HANG)
    model = connect("claude")
    run = in_background(lambda: model.ask_all(many(70)))
    until(lambda: len(api.requests) == 69)  # every slot is taken by a request that hangs
    model.stop()
    assert isinstance(run.exception(60), Stopped)
    api.reply = echo
    assert list(map(said, model.ask_all(many(70)))) == [f"Re: {n}" for n in range(70)]
    assert len(api.requests) == 69 + 65
    model.ask_all(many(2))  # and once it has finished, a run is fresh again
    assert len(api.requests) == 69 + 65 + 2


def test_after_stop_a_reply_that_is_on_its_way_is_not_paid_for_again(api, monkeypatch):
    monkeypatch.setattr(line, "GRACE", 120)
    monkeypatch.setattr(Claude, "quiet", 120)
    release = threading.Event()
    api.reply = lambda body: (release.wait(60), echo(body))[1]
    model = connect("claude")
    stopped = in_background(lambda: model.ask_all(many(6)))
    until(lambda: len(api.requests) == 6)
    model.stop()
    assert isinstance(stopped.exception(60), Stopped)
    again = in_background(lambda: model.ask_all(many(6)))
    threading.Timer(0.3, release.set).start()
    assert list(map(said, again.result(60))) == [f"Re: {n}" for n in range(6)]
    assert len(api.requests) == 6


def test_a_refusal_replays_and_resume_asks_for_it_again(api):
    api.reply = lambda body: message(stop_reason="refusal") if asked(body) == "1" else echo(body)
    connect("claude").ask_all(many(3))
    assert connect("rehearsal").ask_all(many(3))[1].stop_reason == "refusal"
    api.reply = echo
    connect("claude", resume=True).ask_all(many(3))
    assert (said(connect("rehearsal").ask_all(many(3))[1]), len(api.requests)) == ("Re: 1", 4)


def test_a_stopped_run_saves_what_was_in_flight_and_sends_no_more(api, monkeypatch):
    monkeypatch.setattr(Claude, "at_once", 5)
    release = threading.Event()
    api.reply = lambda body: (release.wait(60), echo(body))[1]
    model = connect("claude")

    def stop(done, total):
        if len(api.requests) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watched_by(stop):
        model.map(lambda n: [model.ask(**question(f"{turn} {n}")) for turn in "ab"], range(50))
    release.set()
    landed()
    assert len(api.requests) == len(saved()) == 5
    assert model.spending.spent == pytest.approx(5 * (100 * 0.10 + 20 * 0.50) / 1e6)


RECORDER = """
import signal
from toolcourse.client.live import line
from toolcourse.client.model import connect
signal.signal(signal.SIGINT, signal.default_int_handler)
line.GRACE = 1
try:
    connect("claude").ask_all([{"messages": [{"role": "user", "content": str(n)}]} for n in range(30)])
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_an_interrupted_process_ends_though_replies_drip_and_loses_no_answer(api, how):
    if how == "ctrl-c" and os.name == "nt":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    api.reply = lambda body: echo(body) if int(asked(body)) < 10 else DRIP
    with subprocess.Popen([sys.executable, "-c", RECORDER]) as recorder:
        try:
            until(lambda: len(api.requests) == 30 and len(saved()) == 10)
            recorder.kill() if how == "kill" else recorder.send_signal(signal.SIGINT)
            recorder.wait(120)
        finally:
            recorder.kill()
    api.reply = echo
    assert list(map(said, connect("claude", resume=True).ask_all(many(30)))) == [
        f"Re: {n}" for n in range(30)
    ]
    assert sorted(int(asked(body)) for body in api.requests[30:]) == list(range(10, 30))


# The free back ends


def test_another_server_is_free_has_no_claude_feature_and_never_gets_the_claude_key(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: secret")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")  # not for a server on this computer
    api.reply = lambda body: message(text("Hi"), model="small.gguf")
    model = connect("server", base_url=f"{api.url}/v1/", model="small", max_cost=0, max_tokens=0)
    assert str(model.ask(**HELLO).source) == "small.gguf, live"
    assert model.count_tokens(**HELLO) == 100
    assert not {"authorization", "x-api-key", "x-gateway"} & api.headers[0].keys()
    assert (model.paid, model.spending, model.can("strict")) == (False, None, False)
    with pytest.raises(InputError, match="--backend claude"):
        model.ask_all(many(2), batch=True)
    model.switch("rehearsal")
    assert (model.count_tokens(**HELLO), model.can("server_tools")) == (100, False)

    monkeypatch.setenv("TOOLCOURSE_SERVER_KEY", "its-own")
    model.switch("server")
    model.ask(**HELLO)
    assert api.headers[-1]["authorization"] == "Bearer its-own"


def test_another_server_needs_an_address_and_a_model(api):
    for settings in ({"model": "small"}, {"base_url": api.url}):
        with pytest.raises(BackendError, match=r"--base-url.*--model"):
            connect("server", **settings).check()
    with pytest.raises(InputError, match="--backend server"):
        connect("claude", base_url=api.url)


@pytest.mark.parametrize(("backend", "asked_again"), [("claude", 1), ("local", 0)])
def test_a_reply_that_runs_to_its_limit_replays_and_only_a_sampled_one_is_asked_again(
    api, monkeypatch, backend, asked_again
):
    address = {"port": api.server_port, "token": "t"}
    monkeypatch.setattr(endpoint, "is_installed", lambda: True)
    monkeypatch.setattr(endpoint, "ensure", lambda _, name: address | {"about": {"model": name}})
    api.reply = lambda body: message(text("And so"), stop_reason="max_tokens")
    requests = [HELLO, question("Be brief.", max_tokens=2)]  # the second is cut off on purpose
    connect(backend).ask_all(requests)
    assert [reply.stop_reason for reply in connect("rehearsal").ask_all(requests)] == ["max_tokens"] * 2
    connect(backend, resume=True).ask_all(requests)
    assert list(map(asked, api.requests[2:])) == ["Hello?"] * asked_again

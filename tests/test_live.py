"""The claude back end, against a loopback mock: errors, retries, the cap and interruptions."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import anthropic
import pytest

from mock_api import asked, echo, failure, message, question, text
from toolcourse.api.models import PRICES
from toolcourse.client import cassettes
from toolcourse.client.errors import BackendError, CapReached, RequestFailed
from toolcourse.client.fanout import watched_by
from toolcourse.client.model import connect
from toolcourse.client.throttle import Throttle

HELLO = question("Hello?")


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(anthropic._base_client, "INITIAL_RETRY_DELAY", 0.001)


def many(count, **fields):
    return [question(str(n), **fields) for n in range(count)]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_live_asks_every_time_and_resume_does_not_pay_again(api, capsys):
    model = connect("claude")
    model.ask_all(many(3))
    model.ask_all(many(3))
    assert len(api.requests) == 6
    assert str(model.source) == "claude-haiku-5-5, live"
    capsys.readouterr()
    assert len(connect("claude", resume=True).ask_all(many(5))) == 5
    assert sorted(map(asked, api.requests[6:])) == ["3", "4"]
    notice = capsys.readouterr().err
    assert "an estimated $" in notice and "for 2 requests" in notice and "cap of $1.00" in notice


@pytest.mark.parametrize(
    ("reply", "remedy", "tries"),
    [
        (failure(401, "invalid key"), "refused the key.*Check ANTHROPIC_API_KEY", 1),
        (failure(400, "Your credit balance is too low"), "Add credit", 1),
        (failure(404, "model: old"), "retired. Set TOOLCOURSE_MODEL", 1),
        ((404, "<html>Not here</html>"), "Check ANTHROPIC_BASE_URL", 1),
        ((302, "", {"location": "/login"}), "Check ANTHROPIC_BASE_URL", 1),
        ((200, "<html>Sign in to the wifi</html>"), "not a whole message", 1),
        (failure(429), "rate limit.*--resume", 6),
        (failure(429, wait="86400"), "Wait 86,400 seconds", 1),
        (failure(529, "Overloaded"), "Overloaded.*--resume", 6),
        (failure(503, wait="86400"), "server failed", 1),
    ],
)
def test_a_refusal_gives_a_short_remedy_and_is_neither_saved_nor_charged(api, reply, remedy, tries):
    api.reply = lambda body: reply
    model = connect("claude")
    with pytest.raises(BackendError, match=remedy) as error:
        model.ask(**HELLO)
    assert 'tc.switch("replay")' in str(error.value) and len(str(error.value)) < 350
    assert len(api.requests) == tries
    assert model.backend.cassettes.files() == []
    assert reply[0] == 200 or model.backend.budget.spent == 0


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
    ],
)
def test_a_bad_set_up_sends_nothing_and_leaves_nothing(api, home, monkeypatch, name, value, remedy):
    monkeypatch.setenv(name, value)
    with pytest.raises(BackendError, match=remedy):
        connect("claude").ask(**HELLO)
    assert (api.connections, list(home.iterdir())) == (0, [])


def test_the_network_going_down(api):
    model = connect("claude")
    model.ask(**HELLO)
    api.close()
    with pytest.raises(RequestFailed, match=r"cannot be reached. Check the network.*\n.*replay"):
        model.ask(**question("Still there?"))
    with pytest.raises(RequestFailed):  # and a long run does not grind through every request
        model.ask_all(many(200))
    assert len(api.headers) < 5


def test_429_and_529_are_retried_and_only_the_answer_is_saved(api):
    tries = Counter()

    def reply(body):
        tries[asked(body)] += 1
        return {1: failure(429), 2: failure(529)}.get(tries[asked(body)]) or echo(body)

    api.reply = reply
    live = connect("claude").ask_all(many(25))
    assert [r.content[0].text for r in live] == [f"Re: {n}" for n in range(25)]
    assert connect("rehearsal").ask_all(many(25)) == live
    assert set(tries.values()) == {3}


def test_a_request_that_still_fails_is_returned_in_its_place(api):
    api.reply = lambda body: failure(400, "too odd") if asked(body) == "1" else echo(body)
    first, second, third = connect("claude").ask_all(many(3))
    assert isinstance(second, RequestFailed) and "too odd" in str(second)
    assert (first.content[0].text, third.content[0].text) == ("Re: 0", "Re: 2")


def test_twenty_requests_are_in_flight_at_once(api):
    everyone = threading.Barrier(20, timeout=60)
    api.reply = lambda body: (everyone.wait(), echo(body))[1]
    assert [r.content[0].text for r in connect("claude").ask_all(many(20))] == [f"Re: {n}" for n in range(20)]
    assert len(api.requests) == 20


def test_the_throttle_narrows_when_refused_and_widens_again():
    throttle, entered = Throttle(4), threading.Event()

    def second():
        with throttle.slot():
            entered.set()

    for _ in range(3):
        throttle.report(busy=True)
    with throttle.slot():
        threading.Thread(target=second).start()
        assert not entered.wait(0.1)
    assert entered.wait(60)
    for _ in range(2):
        throttle.report(busy=False)
    entered.clear()
    with throttle.slot():
        threading.Thread(target=second).start()
        assert entered.wait(60)


@pytest.mark.parametrize(
    ("settings", "each", "cap", "setting"),
    [
        ({"model": "claude-opus-5-6", "max_cost": 0.5}, (100 * 4 + 4000 * 20) / 1e6, 0.5, "--max-cost"),
        ({"model": "unpriced", "max_tokens": 30_000}, 4100, 30_000, "--max-tokens"),
    ],
)
def test_the_cap_holds_under_concurrency(api, settings, each, cap, setting):
    def reply(body):
        time.sleep(0.02)
        return message(text("Long."), usage={"input_tokens": 100, "output_tokens": 4000})

    api.reply = reply
    model = connect("claude", **settings)
    with pytest.raises(CapReached, match=f"Raise {setting}.*--resume"):
        model.ask_all(many(60))
    assert cap - 2 * each < len(api.requests) * each <= cap
    assert model.backend.budget.spent == pytest.approx(len(api.requests) * each)
    assert len(model.backend.cassettes.files()) == len(api.requests)


def test_cheap_replies_free_what_they_reserved(api):
    model = connect("claude", model="claude-opus-5-6", max_cost=0.2)  # room to reserve for two at a time
    assert all(reply.content for reply in model.ask_all(many(30)))


def test_the_cap_cannot_be_passed_by_naming_another_model(api):
    with pytest.raises(BackendError, match="set up for claude-haiku-5-5"):
        connect("claude").client.messages.create(model="claude-fable-5-2", max_tokens=9, **HELLO)
    with pytest.raises(CapReached):
        connect("claude", max_cost=0).ask(**HELLO)
    assert api.requests == []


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


def test_a_folder_that_cannot_be_written_costs_nothing(api, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BackendError, match=r"cannot be saved.*--cassettes"):
        connect("claude", cassettes=tmp_path / "file").ask(**HELLO)
    assert api.requests == []


@pytest.mark.parametrize("fault", [OSError("No space left on device"), ValueError("a bug")])
def test_a_fault_while_saving_is_not_paid_for_six_times(api, monkeypatch, fault):
    def fail(path, text):
        raise fault

    model = connect("claude")
    model.backend.open()
    monkeypatch.setattr(cassettes, "write_atomically", fail)
    with pytest.raises(BackendError, match=str(fault)):
        model.ask(**HELLO)
    assert len(api.requests) == 1


def test_another_server_does_not_overwrite_claudes_answers(api):
    theirs = connect("claude").backend
    theirs.cassettes.admit(theirs.upstream.about() | {"server": "Claude API"})
    connect("claude").ask(**HELLO)  # an empty set has nothing to protect
    path = theirs.cassettes.folder / "provenance.json"
    path.write_text(path.read_text().replace("ANTHROPIC_BASE_URL", "Claude API"))
    with pytest.raises(BackendError, match=r"another server \(Claude API\)"):
        connect("claude").ask(**HELLO)
    assert len(api.requests) == 1


def test_a_stopped_run_saves_what_was_in_flight_and_sends_no_more(api):
    release, ended = threading.Event(), []
    api.reply = lambda body: (release.wait(60), echo(body))[1]
    model = connect("claude")

    def two_turns(n):
        try:
            model.ask(**question(f"first {n}"))
            model.ask(**question(f"second {n}"))
        finally:
            ended.append(n)

    def stop(done, total):
        if len(api.requests) == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watched_by(stop):
        model.map(two_turns, range(50))
    release.set()
    until(lambda: len(ended) == 20)
    assert len(api.requests) == len(model.backend.cassettes.files()) == 20
    assert model.map(lambda n: model.ask(**HELLO).content[0].text, [1]) == ["Re: Hello?"]


RECORDER = """
import signal
from toolcourse.client.model import connect
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    connect("claude").ask_all([{"messages": [{"role": "user", "content": str(n)}]} for n in range(60)])
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_an_interrupted_recording_loses_no_answer_and_resumes(api, how):
    if how == "ctrl-c" and os.name == "nt":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    release = threading.Event()
    api.reply = lambda body: (int(asked(body)) < 10 or release.wait(120), echo(body))[1]
    with subprocess.Popen([sys.executable, "-c", RECORDER], stdout=subprocess.PIPE, text=True) as recorder:
        try:
            until(lambda: len(api.requests) == 30)  # ten answered, twenty in flight
            if how == "kill":
                recorder.kill()
                recorder.wait()
            else:
                recorder.send_signal(signal.SIGINT)
                assert recorder.stdout.readline() == "stopped\n"
        finally:
            release.set()
    received = 10 if how == "kill" else 30
    model = connect("claude", resume=True)
    saved = [cassettes.read(path)[0] for path in model.backend.cassettes.files()]
    assert sorted(int(asked(q.body)) for q in saved) == list(range(received))
    assert [r.content[0].text for r in model.ask_all(many(60))] == [f"Re: {n}" for n in range(60)]
    assert sorted(int(asked(body)) for body in api.requests[30:]) == list(range(received, 60))


def test_a_kill_in_the_middle_of_a_write_leaves_the_earlier_answer(api):
    api.reply = echo
    connect("claude").ask(**HELLO)
    api.reply = lambda body: message(text("Newer."))
    script = """
import os, pathlib
from toolcourse.client.model import connect
def half(path, text, **_):
    path.write_bytes(text[: len(text) // 2].encode())
    os._exit(9)
pathlib.Path.write_text = half
connect("claude").ask(messages=[{"role": "user", "content": "Hello?"}])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    replay = connect("rehearsal")
    assert replay.ask(**HELLO).content[0].text == "Re: Hello?"
    assert len(replay.backend.cassettes.files()) == 1

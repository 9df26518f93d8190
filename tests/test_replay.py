"""Cassettes, and the back end that answers from them."""

import json
import socket
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_runs import HELLO, said, saved
from mock_api import call, echo, message, question, stream, text
from toolcourse.base import InputError
from toolcourse.client.errors import BackendError, NotRecorded
from toolcourse.client.model import connect
from toolcourse.client.recording.runs import folder_name
from toolcourse.client.wire import Question

FORMAT_1 = Path(__file__).parent / "data" / "cassettes_format_1"


def tides(description="Gets the tide times for a harbour.", fields=("harbour", "day")):
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return question(
        "When is high tide?", tools=[{"name": "tides", "description": description, "input_schema": schema}]
    )


@pytest.fixture
def recorded(api, home):
    """The folder of a set of two answers."""
    api.reply = echo
    live = connect("claude")
    live.ask(**HELLO)
    live.ask(**tides())
    return home / "cassettes" / live.name


def test_record_stop_the_server_and_replay_twice(api, recorded):
    api.close()
    model = connect("replay", cassettes=recorded)
    first, second = model.ask(**HELLO), model.ask(**HELLO)
    assert said(first) == "Re: Hello?"
    assert first == second
    assert str(model.source) == "claude-haiku-5-5, replayed"


def test_a_key_never_selects_claude_and_replay_opens_no_connection(api, recorded, monkeypatch):
    before, opened, outcomes = api.connections, [], []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: opened.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: opened.append(address))
    model = connect(cassettes=recorded)

    def late():
        outcomes.append(said(model.client.messages.create(model=model.name, max_tokens=4096, **HELLO)))
        try:
            model.client.with_options(timeout=5).messages.create(model=model.name, max_tokens=9, **HELLO)
        except NotRecorded:
            outcomes.append("not recorded")

    thread = threading.Timer(0.01, late)
    thread.start()
    thread.join()
    with pytest.raises(BackendError, match="/v1/models"):
        model.client.models.list()
    assert outcomes == ["Re: Hello?", "not recorded"]
    assert (opened, api.connections) == ([], before)


def test_custom_headers_and_profiles_do_not_reach_replay(recorded, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_PROFILE", "one-that-does-not-exist")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: café\nx-toolcourse-take: 2\nAuthorization: other")
    model = connect("replay", cassettes=recorded)
    response = model.client.messages.with_raw_response.create(model=model.name, max_tokens=4096, **HELLO)
    assert said(response.parse()) == "Re: Hello?"
    assert "x-team" not in response.http_request.headers


def test_no_cassette_holds_a_key_an_account_a_host_or_a_path(api, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: gateway-secret")
    api.reply = lambda body: (200, message(text("Hi"), model=body["model"]), {"set-cookie": "cookie-secret"})
    model = connect("claude")
    model.ask(**HELLO, metadata={"user_id": "user-secret"})
    model.count_tokens(**HELLO)
    model.ask_all([question("In a batch", metadata={"user_id": "user-secret"})], batch=True)
    key = model.backend.server.key
    assert all(sent["authorization"] == f"Bearer {key}" for sent in api.headers)
    assert all(sent["x-gateway"] == "gateway-secret" for sent in api.headers)
    files = [path.read_text() for path in home.rglob("*") if path.is_file()]
    assert len(files) == 1 + 3 * 2
    for secret in (key, "secret", "org-mock-account", "127.0.0.1", home.name, str(Path.home())):
        assert not any(secret in file for file in files), secret


@pytest.mark.parametrize(
    ("request_", "difference"),
    [
        (
            tides("Gets the tide heights for a harbour."),
            r"tools\[0\].description: recorded .*times.*now .*heights",
        ),
        (tides(fields=("day", "harbour")), "another order"),
        (question("Hello?", system="Be brief."), "system: recorded nothing, now 'Be brief.'"),
        (question("Hello?", take="trial 2"), "take: recorded ''"),
    ],
)
def test_a_changed_request_is_not_recorded_and_the_difference_is_named(recorded, request_, difference):
    with pytest.raises(NotRecorded, match=difference) as miss:
        connect("replay", cassettes=recorded).ask(**request_)
    assert miss.value.step == "go_live"
    assert miss.value._render_traceback_() == str(miss.value).splitlines()


def test_a_miss_stops_a_whole_run(recorded):
    with pytest.raises(NotRecorded):
        connect("replay", cassettes=recorded).ask_all([HELLO, question("New")])


def test_trials_replay_apart_in_any_order(api):
    api.reply = lambda body: message(text(f"Answer {len(api.requests)}"))
    live = connect("claude")
    heard = {take: said(live.ask(take=take, **HELLO)) for take in ("", "trial 2", "épreuve\n3")}
    assert len(set(heard.values())) == 3
    replay = connect("rehearsal")
    assert {take: said(replay.ask(take=take, **HELLO)) for take in reversed(heard)} == heard


def test_a_gzipped_reply_and_a_token_count_replay(api):
    api.reply = lambda body: (200, message(text("£5 — naïve"), model="m"), {"content-encoding": "gzip"})
    live = connect("claude")
    heard = live.ask(**HELLO), live.count_tokens(**HELLO)
    api.close()
    replay = connect("rehearsal")
    assert (replay.ask(**HELLO), replay.count_tokens(**HELLO)) == heard
    assert said(heard[0]) == "£5 — naïve"
    assert replay.ask(**HELLO).source.model == "m"  # named as the reply names it


def streamed(model):
    with model.client.messages.stream(model=model.name, max_tokens=50, **HELLO) as events:
        return events.get_final_text()


def test_a_stream_is_recorded_charged_and_replayed(api):
    api.reply = lambda body: stream("Bit by bit.", body["model"])
    live = connect("claude")
    assert streamed(live) == "Bit by bit."
    assert live.spending.spent == pytest.approx((100 * 0.10 + 20 * 0.50) / 1e6)
    api.close()
    assert streamed(connect("rehearsal")) == "Bit by bit."


def test_a_stream_that_breaks_off_is_not_recorded(api):
    api.reply = lambda body: stream("event: message_stop", body["model"], whole=False)
    live = connect("claude")
    with pytest.raises(BackendError, match="not a whole"):
        streamed(live)
    assert saved() == []


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "binary": lambda data: b"\xff\xfe\x00\x9c",
    "another shape": lambda data: b"[1, 2]",
    "no interactions": lambda data: b'{"version": 1, "interactions": []}',
    "request edited": lambda data: data.replace(b"Hello?", b"Howdy?"),
    "request broken": lambda data: data.replace(b'{\\"max_tokens', b'\\"max_tokens'),
    "reply broken": lambda data: data.replace(b'\\"content\\": [', b'\\"content\\": '),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cassette_is_named_and_spoils_no_other(recorded, damage):
    [path] = [path for path in saved() if "Hello?" in path.read_text()]
    path.write_bytes(damage(path.read_bytes()))
    model = connect("replay", cassettes=recorded)
    with pytest.raises(BackendError, match=f"{path.name} is damaged. Restore it"):
        model.ask(**HELLO)
    assert said(model.ask(**tides())) == "Re: When is high tide?"
    with pytest.raises(NotRecorded):
        model.ask(**question("Something else"))


@pytest.mark.parametrize(
    ("provenance", "remedy"),
    [('{"format": 3, "model": "m"}', "newer version.*Update"), ("{", "is damaged"), ("[]", "is damaged")],
)
def test_a_set_that_cannot_be_understood_is_neither_read_nor_written(recorded, provenance, remedy):
    (recorded / "provenance.json").write_text(provenance)
    with pytest.raises(BackendError, match=remedy):
        connect("replay", cassettes=recorded)
    with pytest.raises(BackendError, match=remedy):
        connect("claude").ask(**HELLO)
    assert (recorded / "provenance.json").read_text() == provenance


def test_finding_the_set(recorded, tmp_path):
    with pytest.raises(NotRecorded, match="no recordings in"):
        connect("replay", cassettes=tmp_path / "nowhere")
    with pytest.raises(NotRecorded, match="There are recordings of: claude-haiku-5-5"):
        connect("rehearsal", model="another")
    connect("claude", model="never-answered").backend.open()
    assert connect("rehearsal").name == "claude-haiku-5-5"
    connect("claude", model="another").ask(**HELLO)
    with pytest.raises(BackendError, match="Pick one with --model"):
        connect("rehearsal")
    assert connect("replay", model="another").name == "another"


def test_a_format_1_set_keeps_opening():
    """Its replies are the mock's. If this fails, recordings that users have stored no longer replay."""
    model = connect("replay", cassettes=FORMAT_1)
    assert model.name == "mock-model"
    assert model.ask(**tides()).content[0].input == call("tides", harbour="Whitby")["input"]
    assert said(model.ask(take="trial 2", **question("Café?"))) == "Re: Café?"
    assert model.count_tokens(**HELLO) == 19
    assert streamed(model) == "Bit by bit."


def test_vcrpy_itself_reads_a_cassette(recorded):
    from vcr.cassette import Cassette
    from vcr.serializers import jsonserializer

    cassette = Cassette.load(path=str(saved()[0]), serializer=jsonserializer)
    assert json.loads(cassette.requests[0].body)["model"] == "claude-haiku-5-5"


@pytest.mark.parametrize("header", ["", "[]", '{"format": 2}', '{"format": "2"}'])
def test_a_damaged_run_is_named(recorded, header):
    (saved()[0].parent / "run.json").write_text(header)
    with pytest.raises(BackendError, match=r"run\.json is damaged"):
        connect("replay", cassettes=recorded).ask(**HELLO)


@given(st.permutations(list({"model": "m", "max_tokens": 5, **tides()}.items())), st.text())
def test_the_key_ignores_the_order_of_fields_and_metadata(fields, user):
    plain = Question("/v1/messages", {"model": "m", "max_tokens": 5, **tides()})
    assert Question("/v1/messages", {**dict(fields), "metadata": {"user_id": user}}).key == plain.key


@given(st.text())
def test_a_model_name_cannot_leave_the_folder(name):
    assert (Path("sets") / folder_name(name)).resolve().parent == Path("sets").resolve()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"backend": "openai"}, "Choose replay, local, server, claude"),
        ({"backend": "claude", "max_cost": "lots"}, "TOOLCOURSE_MAX_COST"),
        ({"backend": "claude", "max_cost": "nan"}, "--max-cost"),
        ({"backend": "claude", "maxcost": 1}, "no setting called 'maxcost'"),
        ({"backend": "claude", "max_tokens": -1}, "--max-tokens"),
    ],
)
def test_bad_settings(settings, remedy):
    with pytest.raises(InputError, match=remedy):
        connect(**settings)


def test_settings_survive_the_trip_to_a_kernel_and_arguments_win(tmp_path, monkeypatch):
    chosen = connect("claude", model="m", cassettes=tmp_path, resume=True, max_cost=0).settings
    for name, value in chosen.environment().items():
        monkeypatch.setenv(name, value)
    assert connect().settings == chosen
    assert connect(resume=False, max_cost=3).settings.max_cost == 3
    assert not connect(resume=False).settings.resume

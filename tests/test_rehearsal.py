"""Rehearsing live, and changing back end in front of a class."""

import threading

import pytest

from mock_api import asked, call, echo, failure, message, question, text
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import CourseError
from toolcourse.client import cassettes, endpoint
from toolcourse.client.errors import BackendError, CapReached
from toolcourse.client.model import connect

HELLO = question("Hello?")


@pytest.fixture(autouse=True)
def shipped(api, tmp_path, monkeypatch):
    """A scratch stand-in for the shipped set."""
    connect("claude", model=LOCAL_MODEL, cassettes=tmp_path / "shipped").ask(**HELLO)
    monkeypatch.setattr(cassettes, "shipped_cassettes", lambda: tmp_path / "shipped")
    api.requests.clear()
    api.reply = echo


def said(model, request=HELLO):
    return model.ask(**request).content[0].text


def calls_then_answers(body):
    """Like Claude, it gives each call a new id."""
    if len(body["messages"]) == 1:
        return message(call("look_up"))
    return message(text(f"Got {body['messages'][-1]['content'][0]['content']}"))


def converse(model, result):
    first = model.ask(**HELLO)
    answer = {"type": "tool_result", "tool_use_id": first.content[0].id, "content": result}
    turns = [*HELLO["messages"], first.to_param(), {"role": "user", "content": [answer]}]
    return said(model, {"messages": turns})


def notebook(model):
    """Two arms that share a first turn, and then a measurement of that turn."""
    return converse(model, "nothing"), converse(model, "an error"), model.ask_all([HELLO])


def test_rehearse_then_replay_the_rehearsal(api):
    model, changes = connect("claude"), []
    model.watchers.append(lambda: changes.append(str(model.source)))
    client, heard = model.client, said(model)
    api.close()
    model.switch("rehearsal")
    assert said(model) == heard
    assert changes == ["claude-haiku-5-5, replayed"]
    assert model.client is client and model.is_claude and not model.live


@pytest.mark.parametrize("new_kernel", [True, False])
def test_a_rehearsal_replays_after_the_notebook_ran_live_twice(api, new_kernel):
    api.reply = calls_then_answers
    model = connect("claude")
    notebook(model)
    model = connect("claude") if new_kernel else model
    latest = notebook(model)
    assert latest[:2] == ("Got nothing", "Got an error")
    assert sum(len(body["messages"]) == 1 for body in api.requests) == 1 + new_kernel
    assert sum(len(body["messages"]) == 3 for body in api.requests) == 4
    api.close()
    assert notebook(connect("rehearsal")) == latest


def test_arms_that_run_side_by_side_replay(api):
    api.reply = calls_then_answers
    arms = [f"result {n}" for n in range(30)]
    model = connect("claude")
    live = model.map(lambda arm: converse(model, arm), arms)
    model.switch("rehearsal")
    assert model.map(lambda arm: converse(model, arm), arms) == live


def test_a_call_that_nothing_was_built_on_is_asked_for_again(api):
    api.reply = calls_then_answers
    model = connect("claude")
    assert model.ask(**HELLO) != model.ask(**HELLO)


def test_after_a_failure_one_step_carries_on_and_the_label_changes(api, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_MODEL", "claude-sonnet-5-6")
    model = connect("claude")
    said(model)
    api.reply = lambda body: failure(401)
    with pytest.raises(BackendError, match=r'tc.switch\("replay"\)'):
        said(model)
    model.switch("replay")
    assert (said(model), str(model.source)) == ("Hello.", f"{LOCAL_MODEL}, replayed")
    model.switch("rehearsal")  # the failure overwrote nothing
    assert (said(model), str(model.source)) == ("Re: Hello?", "claude-sonnet-5-6, replayed")


def test_a_late_live_reply_does_not_relabel_the_recordings(api):
    arrived, release = threading.Event(), threading.Event()
    api.reply = lambda body: (arrived.set(), release.wait(60), echo(body))[2]
    model = connect("claude")
    late = threading.Thread(target=said, args=(model,))
    late.start()
    assert arrived.wait(60)
    model.switch("replay")
    release.set()
    late.join()
    assert str(model.source) == f"{LOCAL_MODEL}, replayed"


def test_switching_away_and_back_keeps_the_model_the_folder_and_what_is_spent(api, tmp_path):
    api.reply = lambda body: message(text("Long."), usage={"input_tokens": 1, "output_tokens": 4000})
    model = connect("claude", model="claude-opus-5-6", cassettes=tmp_path / "mine", max_cost=0.1)
    settings = model.settings
    said(model)
    for backend in ("replay", "rehearsal", "claude"):
        model.switch(backend)
    assert model.settings == settings
    with pytest.raises(CapReached):
        said(model)


def test_a_rehearsal_in_its_own_folder_is_safe_from_later_runs(api, tmp_path):
    said(connect("claude", cassettes=tmp_path / "rehearsal"))
    api.reply = lambda body: message(text("In class."))
    model = connect("claude")
    assert said(model) == "In class."
    model.switch("rehearsal", cassettes=tmp_path / "rehearsal")
    assert said(model) == "Re: Hello?"


def test_going_live_does_not_write_into_the_set_being_replayed(tmp_path, home, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_CASSETTES", str(tmp_path / "shipped"))
    model = connect()
    model.switch("claude")
    assert model.backend.cassettes.folder.is_relative_to(home.resolve())


@pytest.mark.parametrize(
    ("backend", "remedy"),
    [
        ("local", "`python course.py doctor --backend local`.*try again"),
        ("claude", "ANTHROPIC_API_KEY is not set"),
        ("rehearsal", "no recordings"),
        ("cloud", "Choose replay"),
    ],
)
def test_a_switch_that_cannot_work_says_so_and_changes_nothing(monkeypatch, backend, remedy):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr(endpoint, "is_installed", lambda: False)
    model, changes = connect(), []
    model.watchers.append(lambda: changes.append(model.source))
    with pytest.raises(CourseError, match=remedy):
        model.switch(backend)
    assert (said(model), str(model.source), changes) == ("Hello.", f"{LOCAL_MODEL}, replayed", [])


def test_a_missing_extra_passes_through_the_sdk_as_itself(monkeypatch):
    monkeypatch.setattr(endpoint, "is_installed", lambda: False)
    with pytest.raises(BackendError, match=r"^The local model needs"):
        said(connect("local"))


def test_from_recordings_asks_no_one_except_when_recording(api, monkeypatch):
    def work(model):
        return said(model), model.source.model

    model = connect("claude")
    assert model.from_recordings(work) == ("Hello.", LOCAL_MODEL)
    said(model)
    assert model.from_recordings(work) == ("Re: Hello?", "claude-haiku-5-5")
    assert len(api.requests) == 1
    monkeypatch.setenv("TOOLCOURSE_RECORDING", "1")
    model.from_recordings(lambda live: said(live, question("New")))
    assert asked(api.requests[-1]) == "New"

"""Rehearsing live, and changing back end in front of a class."""

import sys
import threading
from types import SimpleNamespace

import pytest

from live_runs import HELLO, landed, saved
from mock_api import asked, echo, failure, message, question, text
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import CourseError, in_background
from toolcourse.client import endpoint
from toolcourse.client.errors import BackendError, Stopped
from toolcourse.client.events import Switched
from toolcourse.client.model import connect, switch
from toolcourse.client.recording import sets


@pytest.fixture(autouse=True)
def shipped(api, tmp_path, monkeypatch):
    """A scratch stand-in for the shipped set."""
    connect("claude", model=LOCAL_MODEL, cassettes=tmp_path / "shipped").ask(**HELLO)
    monkeypatch.setattr(sets, "shipped_cassettes", lambda: tmp_path / "shipped")
    api.requests.clear()
    api.reply = echo


def said(model, request=HELLO):
    return model.ask(**request).content[0].text


def test_rehearse_then_replay_the_rehearsal(api):
    model, changes = connect("claude"), []
    model.listen(lambda event: isinstance(event, Switched) and changes.append(str(event.source)))
    client, heard = model.client, said(model)
    api.close()
    model.switch("rehearsal")
    assert said(model) == heard
    assert changes == ["claude-haiku-5-5, replayed"]
    assert model.client is client and model.can("strict") and not model.live


def test_after_a_failure_one_step_carries_on_and_the_label_changes(api, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_MODEL", "claude-sonnet-5-6")
    model = connect("claude")
    said(model)
    api.reply = lambda body: failure(401)
    with pytest.raises(BackendError, match="refused the key"):
        said(model)
    model.switch("replay")
    assert (said(model), str(model.source)) == ("Hello.", f"{LOCAL_MODEL}, replayed")
    model.switch("rehearsal")  # the failure overwrote nothing
    assert (said(model), str(model.source)) == ("Re: Hello?", "claude-sonnet-5-6, replayed")


def test_a_switch_stops_the_run_in_flight_and_never_relabels_its_answers(api):
    arrived, release, seen = threading.Event(), threading.Event(), []
    model = connect("claude")

    def work():
        with model.experiment("editor"):
            seen.append(model.ask(**HELLO).source)
            api.reply = lambda body: (arrived.set(), release.wait(60), echo(body))[2]
            try:
                said(model, question("Late?"))
            finally:
                seen.append(model.source)

    run = in_background(work)
    assert arrived.wait(60)
    model.switch("replay")
    assert isinstance(run.exception(60), Stopped)
    release.set()
    landed()
    assert list(map(str, seen)) == ["claude-haiku-5-5, live"] * 2
    assert str(model.ask(**HELLO).source) == f"{LOCAL_MODEL}, replayed"
    assert [path.parents[2].name for path in saved()] == ["claude-haiku-5-5"] * 2


def test_switching_away_and_back_keeps_the_model_and_the_folder(api, tmp_path):
    model = connect("claude", model="claude-opus-5-6", cassettes=tmp_path / "mine", max_cost=0.1)
    settings = model.settings
    said(model)
    for backend in ("replay", "rehearsal", "claude"):
        model.switch(backend)
    assert model.settings == settings


def test_an_interactive_session_keeps_its_model_and_its_switch(monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: True))
    monkeypatch.setattr("toolcourse.client.model._connected", {})
    switch("claude")  # even before the first connect
    assert connect() is connect() and connect().paid


def test_the_rehearsal_that_a_class_was_started_on_is_found_again(api, tmp_path):
    said(connect("claude", cassettes=tmp_path / "rehearsal"))
    api.reply = lambda body: message(text("In class."))
    model = connect(cassettes=tmp_path / "rehearsal")
    model.switch("claude")
    assert said(model) == "In class."
    model.switch("rehearsal")
    assert said(model) == "Re: Hello?"


def test_a_rehearsal_in_its_own_folder_is_safe_from_later_runs(api, tmp_path):
    said(connect("claude", cassettes=tmp_path / "rehearsal"))
    api.reply = lambda body: message(text("In class."))
    model = connect("claude")
    assert said(model) == "In class."
    model.switch("rehearsal", cassettes=tmp_path / "rehearsal")
    assert said(model) == "Re: Hello?"


def test_going_live_does_not_write_into_the_set_being_replayed(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_CASSETTES", str(tmp_path / "shipped"))
    model = connect()
    model.switch("claude")
    said(model)
    assert (len(saved()), len(saved(tmp_path / "shipped"))) == (1, 1)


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
    model.listen(changes.append)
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

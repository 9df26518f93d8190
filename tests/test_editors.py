"""An editor's run, and the banner, when a live model is slow, failing or dear."""

import threading

import pytest

import toolcourse as tc
from mock_api import HANG, after, call, failure, message
from sample_editor import REQUESTS, TOOLS, Editor
from toolcourse.client.backends.servers import Server
from toolcourse.lessons.kit.banner import Banner
from toolcourse.lessons.kit.widgets import TO_LOCAL, TO_REPLAY

HOSTILE = "<script>alert(1)</script> $x$"


def hit(body):
    return message(call("status"))


@pytest.fixture
def live(api):
    api.reply = hit
    return tc.connect("claude")


@pytest.fixture
def hang(api, live):
    api.reply = after(6, hit, HANG)


def finish(lab):
    lab.runner.thread.join(30)
    assert not lab.runner.thread.is_alive()


def press_run(lab):
    lab.runner.run.click()
    finish(lab)


def offered(lab):
    return lab._remedy.description if lab._remedy.layout.display is None else None


def test_attempts_drafts_and_ticks_outlive_the_kernel(live):
    lab = Editor(live)
    lab.editors["Words"].value = HOSTILE
    lab.checklist.boxes["It says when."].value = True
    press_run(lab)
    assert "100% → 100% on 10 requests" in lab.result.value
    again = Editor(live)
    assert again.editors["Words"].value == HOSTILE
    assert again.checklist.boxes["It says when."].value
    assert "claude-haiku-5-5, live" in again.history.value
    assert "&lt;script&gt;" in again.history.value
    assert "<script>" not in again.history.value


def test_a_run_shows_one_estimate_and_the_banner_keeps_count(api, live, capsys):
    banner, lab = Banner(live), Editor(live)
    assert "0.0000 of a cap of" in banner.label.value
    assert not api.requests
    press_run(lab)
    assert lab.runner.notices.value.count("Paid run") == 1
    assert "for 20 requests" in lab.runner.notices.value
    assert live.spending.spent > 0
    assert str(live.spending) in repr(banner.label.view)
    assert not capsys.readouterr().err


def test_a_run_over_the_cap_is_refused_before_it_starts(api):
    lab = Editor(tc.connect("claude", max_cost=0.0001))
    press_run(lab)
    assert "start the course again with --max-cost" in lab.problem.value
    assert not api.requests


def test_after_stop_the_next_run_pays_for_no_saved_answer(api, live, hang):
    lab = Editor(live)
    six = threading.Event()
    lab.runner.status.observe(lambda change: change["new"] == "6 of 20" and six.set(), "value")
    lab.runner.run.click()
    lab.runner.run.click()
    assert six.wait(30)
    lab.runner.stop.click()
    finish(lab)
    assert ("Stopped" in lab.runner.status.value, lab.history.value) == (True, "")
    answered = []
    api.reply = lambda body: (answered.append(body), hit(body))[-1]
    press_run(lab)
    assert len(answered) == 14
    assert "on 10 requests" in lab.history.value


def test_a_silent_server_brings_a_way_out_that_saves_no_mixed_result(live, hang, monkeypatch):
    monkeypatch.setattr(Server, "quiet", 0.2)
    lab = Editor(live)
    silent = threading.Event()
    lab._remedy.layout.observe(lambda change: change["new"] is None and silent.set(), "display")
    lab.runner.run.click()
    assert silent.wait(30)
    assert ("No answer from" in lab.runner.notices.value, offered(lab)) == (True, TO_REPLAY)
    lab._remedy.click()
    finish(lab)
    assert "Replaying recorded answers from HuggingFaceTB" in lab.who.value
    assert (lab.result.value, lab.history.value) == ("", "")
    assert "did not work" not in lab.problem.value
    press_run(lab)
    assert offered(lab) == TO_LOCAL


def test_a_run_with_errors_says_why_and_is_not_the_baseline(api, live):
    api.reply = lambda body: failure(429) if REQUESTS[3].text in str(body) else hit(body)
    lab = Editor(live)
    press_run(lab)
    assert ("429" in lab.problem.value, offered(lab)) == (True, TO_REPLAY)
    assert "--resume" not in lab.problem.value + lab.result.value
    assert "error" in lab.history.value
    api.reply = hit
    press_run(lab)
    assert "on 10 requests: 0 fixed, 0 broken (p =" in repr(lab.result.view)
    assert (lab.problem.value, offered(lab)) == ("", None)


@pytest.mark.parametrize("status", [401, 500])
def test_when_the_api_fails_one_click_carries_on_and_the_label_changes(api, live, status):
    api.reply = lambda body: failure(status)
    banner, lab = Banner(live), Editor(live)
    press_run(lab)
    assert offered(lab) == TO_REPLAY
    assert "Live: claude" in banner.label.value
    lab._remedy.click()
    assert "Replaying recorded answers from HuggingFaceTB" in banner.label.value


def test_the_banner_goes_back_to_a_rehearsal(api, live):
    rehearsed, banner = tc.measure(live, TOOLS, REQUESTS), Banner(live)
    api.close()
    banner.buttons["rehearsal"].click()
    assert "Replaying recorded answers from claude-haiku-5-5. Nothing leaves" in banner.label.value
    assert tc.measure(live, TOOLS, REQUESTS).rate == rehearsed.rate


def test_a_stored_banner_promises_nothing_about_the_next_run():
    assert "Nothing leaves" not in Banner(tc.connect())._repr_mimebundle_()["text/html"]

import pytest

from mock_api import call
from toolcourse.base import InputError
from toolcourse.lessons.dispatch.lab import ApprovalDesk
from toolcourse.worlds.payroll import Payroll

LEAVE = {"employee_id": "EMP-1004", "leave_type": "annual", "start_date": "2026-08-03", "days": 3}
CALLS = {
    "release": call("payroll_run_release", run_id="PR-4460"),
    "other release": call("payroll_run_release", run_id="PR-4462"),
    "leave": call("leave_submit_request", **LEAVE),
    "status": call("payroll_run_status", run_id="PR-4471"),
    "invalid": call("leave_submit_request", **LEAVE | {"days": 99}),
}


@pytest.fixture
def world():
    return Payroll()


@pytest.fixture
def desk(world):
    return ApprovalDesk(world.tools(), CALLS, lambda: f"Released: {world.released}")


def send(desk, asked):
    desk.asked.value = asked
    desk.send.click()
    return desk.toolbox.log[-1].outcome


def approve(desk, *names):
    for name in names:
        desk.name.value = name
        desk.approve.click()


def test_one_person_confirms_a_call_once(desk, world):
    assert send(desk, "leave") == "refused"
    assert "Waiting for 1 more person" in desk.call.value
    approve(desk, "clerk")
    assert "Send the call again" in desk.call.value
    assert not world.leave_requests
    assert [send(desk, "leave"), send(desk, "leave")] == ["ok", "refused"]
    assert len(world.leave_requests) == 1


def test_the_same_person_twice_is_not_two_people(desk, world):
    send(desk, "release")
    approve(desk, "clerk", " CLERK ")
    assert "already approved" in desk.news.value
    assert (send(desk, "release"), world.released) == ("refused", [])
    approve(desk, "manager")
    assert (send(desk, "release"), world.released) == ("ok", ["PR-4460"])
    assert "clerk, manager" in desk.history.value
    assert "Released: [&#39;PR-4460" in desk.history.value


def test_an_approval_covers_no_other_arguments(desk, world):
    send(desk, "release")
    approve(desk, "clerk", "manager")
    assert (send(desk, "other release"), world.released) == ("refused", [])
    assert send(desk, "release") == "ok"


def test_denying_withdraws_what_was_granted(desk):
    send(desk, "release")
    approve(desk, "clerk", "manager")
    desk.deny.click()
    assert send(desk, "release") == "refused"
    assert "Waiting for 2 more people" in desk.call.value


@pytest.mark.parametrize(("asked", "outcome"), [("status", "ok"), ("invalid", "invalid")])
def test_nobody_is_asked_about_a_read_or_an_invalid_call(desk, asked, outcome):
    assert send(desk, asked) == outcome
    approve(desk, "clerk")
    assert "not waiting" in desk.news.value


def test_a_blank_name_or_a_stale_click_is_explained_and_approves_nothing(desk):
    desk.asked.value = "leave"
    approve(desk, "clerk")
    assert "not waiting" in desk.news.value
    send(desk, "leave")
    approve(desk, "  ")
    assert "needs a name" in desk.problem.value
    assert send(desk, "leave") == "refused"


def test_a_refused_approval_is_not_shown_as_recorded_and_names_keep_their_spelling(desk):
    send(desk, "release")
    approve(desk, "Ana María")
    assert "recorded" in desk.news.value
    approve(desk, "")
    assert "recorded" not in desk.news.value
    approve(desk, "Bo")
    send(desk, "release")
    assert "Ana María, Bo" in desk.history.value and "recorded" not in desk.news.value


def test_a_name_stays_text(desk):
    send(desk, "leave")
    approve(desk, "<script>")
    send(desk, "leave")
    assert "&lt;script&gt;" in desk.history.value
    assert "<script>" not in desk.history.value


def test_a_reader_with_no_kernel_sees_each_call_and_its_band(desk):
    still = desk._repr_mimebundle_()["text/html"]
    assert all(words in still for words in ("PR-4462", "two-party", "confirm", "automatic", "scripted"))


@pytest.mark.parametrize("calls", [{}, {"pay": call("no_such_tool")}])
def test_the_calls_must_be_to_the_desks_tools(world, calls):
    with pytest.raises(InputError, match="one of its tools"):
        ApprovalDesk(world.tools(), calls, str)

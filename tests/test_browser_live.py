"""A class on a paid back end, in a browser: what it costs, and how it carries on. A mock is the server."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import HOSTILE, MARKS, click, course
from conftest import DUMMY_KEY
from mock_api import DROP, HANG, MockAPI, after, call, failure, message, text

pytestmark = MARKS
CARRY_ON = "Carry on from the recordings"
OPENING = f"""import sys
sys.path.append({str(Path(__file__).parent)!r})
import toolcourse as tc
from sample_editor import REQUESTS, TOOLS, Editor
model = tc.connect()
model"""
MEASURE = "tc.measure(model, TOOLS, REQUESTS)"


def first_tool(body):
    return message(call(body["tools"][0]["name"]) if body.get("tools") else text("Hello."))


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """The server, the course that is opened on it, and the instructor's own folder."""
    server, home = MockAPI(), tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
        patch.setenv("ANTHROPIC_BASE_URL", server.url)
        patch.setenv("TOOLCOURSE_HOME", str(home))
        with course(tmp_path_factory.mktemp("course"), "--backend", "claude") as opened:
            yield server, opened, home
    server.close()


@pytest.fixture
def api(room):
    room[1].close_all()  # an earlier test's kernel may still be asking
    room[0].reply = first_tool
    room[0].requests.clear()
    return room[0]


@pytest.fixture
def lab(room):
    return room[1]


def test_an_unrun_notebook_says_nothing_of_who_will_answer(lab):
    expect(lab.open("02").notebook).to_contain_text("tc.connect")
    expect(lab.notebook.locator(".jp-OutputArea-child")).to_have_count(0)


def test_a_terminal_opens_in_the_course_and_is_not_live(lab, api):
    said = lab.in_a_terminal("toolcourse measure data/payroll_thin.json data/payroll_requests.csv")
    assert re.search(r"replayed|recorded", said)
    assert not api.requests


def test_each_paid_run_shows_its_estimate_and_the_box_keeps_count(lab, api):
    api.reply = lambda body: message(text(HOSTILE))
    dear = "tc.measure(model, TOOLS, [tc.Request(f'{n} ' * 9000, ()) for n in range(900)])"
    table = "tc.call_table(result.rows, result.source)"
    lab.write("money", OPENING, f"result = {MEASURE}\n{table}", "Editor(model)", dear).open("money").run_all()
    expect(lab.notebook.locator(".tc-notice").first).to_contain_text(
        re.compile(r"estimated \$.* for 10 requests")
    )
    expect(lab.notebook.locator("td", has_text="costs").first).to_contain_text(HOSTILE)
    expect(lab.notebook.locator("[data-mime-type$=stderr]", has_text=re.compile("^Paid run"))).to_have_count(
        0
    )
    expect(lab.notebook).to_contain_text("Refused a paid run")
    expect(lab.widget("To carry on")).to_contain_text("start the course again with --max-cost")
    assert len(api.requests) == 10

    spent = lab.widget("Who is answering").get_by_text(re.compile(r"Spent so far.* of a cap of \$1.00"))
    before = spent.inner_text()
    assert "$0.0000" not in before
    click(editor := lab.widget("Your words"), "Run")
    expect(editor).to_contain_text(re.compile(r"estimated \$.* for 20 requests"))
    expect(editor).to_contain_text("claude-haiku-5-5, live")
    expect(spent).not_to_have_text(before)
    assert not {"1", "2"} & set(lab.dialogs)


def in_one_order_only(body):
    return first_tool(body) if body["tools"][0]["name"] == "payroll_run_status" else DROP


OUTAGES = {
    "a 429 half way": ("02", lambda: after(6, first_tool, failure(429)), "429"),
    "gone in the order swap": ("02", lambda: in_one_order_only, "cannot be reached"),
    "gone as a comparison ends": ("03", lambda: after(70, first_tool, DROP), "cannot be reached"),
}


@pytest.mark.parametrize(("notebook", "server", "cause"), OUTAGES.values(), ids=OUTAGES)
def test_an_outage_names_its_cause_makes_no_claim_and_one_button_carries_on(
    lab, api, notebook, server, cause
):
    api.reply = server()
    lab.open(notebook).run_all()
    way_out = lab.notebook.locator(".tc-lab", has_text="To carry on").last
    expect(way_out).to_be_in_viewport()
    expect(lab.output(cause).filter(visible=True).first).to_be_visible()
    expect(lab.output(re.compile("Traceback|Error:"))).to_have_count(0)
    verdicts = lab.output(re.compile("(Holds|Not shown here|Contradicted here):.*Answered by"))
    expect(verdicts).to_have_count(0)

    click(way_out, CARRY_ON)
    expect(way_out).to_contain_text("Now choose Run → Run All Cells.")
    lab.run_all().skip_predictions()
    expect(verdicts.first).to_be_visible()
    expect(lab.notebook).not_to_contain_text(re.compile("To carry on|claude-haiku-5-5, live"))


def test_a_request_that_fails_after_its_cell_is_not_laid_at_a_later_cell(lab, api):
    api.reply = lambda body: DROP
    ask = "model.ask(messages=[{'role': 'user', 'content': 'Hi'}])"
    begin = f"from toolcourse.base import in_background\nlate = in_background(lambda: {ask})"
    lab.write("late", OPENING, begin, "print(type(late.exception()).__name__)").open("late").run_all()
    expect(lab.output("RequestFailed")).to_be_visible()
    expect(lab.notebook).not_to_contain_text("To carry on")


def test_a_hung_server_has_a_way_out_on_screen_within_30_seconds(lab, api):
    api.reply = after(3, first_tool, HANG)
    lab.write("hung", OPENING, "tc.predict('hung', 'How many?')", MEASURE, *["1"] * 30).open("hung")
    lab.start_run_all()
    expect(lab.output("Paid run")).to_be_visible()
    began, button = time.monotonic(), lab.widget("No answer from").get_by_role("button", name=CARRY_ON)
    expect(button).to_be_in_viewport()
    expect(lab.output("Answered: 3 of 10.")).to_be_visible()
    button.press("Enter")
    expect(lab.widget("Now choose Run → Run All Cells.")).to_be_in_viewport()
    expect(lab.widget("Who is answering")).to_contain_text("Replaying recorded answers")
    expect(lab.notebook.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0)
    took = time.monotonic() - began
    expect(lab.output("The run was stopped")).to_be_visible()
    expect(lab.notebook).not_to_contain_text(re.compile("Traceback|Still waiting"))
    assert took < 30


def test_carrying_on_during_an_editors_run_saves_nothing_under_the_wrong_name(lab, api):
    api.reply = after(6, first_tool, HANG)
    editor = lab.write("editor", OPENING, "Editor(model)").open("editor").run_all().widget("Your words")
    attempts = editor.locator("tr").count()
    click(editor, "Run")
    expect(editor).to_contain_text("6 of 20")
    click(lab.widget("Who is answering"), CARRY_ON)
    expect(editor).to_contain_text("Stopped.")
    expect(editor).not_to_contain_text("did not work")
    assert editor.locator("tr").count() == attempts


def test_a_rehearsal_made_the_day_before_outlives_a_failed_class(lab, api, room, tmp_path, monkeypatch):
    def says(words):
        return lambda body: message(text(words))

    lab.write("class", OPENING, f"{{row.said for row in {MEASURE}.rows}}")
    api.reply = says("Rehearsed")
    monkeypatch.setenv("TOOLCOURSE_HOME", str(room[2]))
    rehearse = ["record", lab.folder / "class.ipynb", "--backend", "claude", "--cassettes", tmp_path]
    subprocess.run([sys.executable, "-m", "toolcourse.cli", *rehearse], check=True)

    api.reply = after(5, first_tool, failure(500))
    click(lab.open("class").run_all().widget("To carry on"), "Replay my rehearsal")
    expect(lab.widget("Who is answering")).to_contain_text("recorded answers from claude-haiku-5-5")
    expect(lab.run_all().notebook.locator(".jp-OutputArea-output").last).to_have_text("{'Rehearsed'}")

"""A class on a paid back end, in a browser: what it costs, and how it carries on. A mock is the server."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import MARKS, click, course
from conftest import DUMMY_KEY
from mock_api import HANG, MockAPI, after, call, failure, message, text

pytestmark = MARKS
HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)> costs $5 or $6 \\(x\\)"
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
    lab.command("terminal:create-new")
    lab.page.locator(".xterm-helper-textarea").focus()
    measure = "toolcourse measure data/payroll_thin.json data/payroll_requests.csv"
    lab.page.keyboard.insert_text(f"{measure} >said 2>&1; mv said terminal.txt")
    lab.page.keyboard.press("Enter")
    for _ in range(900):
        if (said := lab.folder / "terminal.txt").exists():
            break
        time.sleep(0.1)
    assert re.search(r"replayed|recorded", said.read_text("utf-8"))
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


def test_an_outage_half_way_makes_no_claim_and_one_button_carries_on(lab, api):
    api.reply = after(6, first_tool, failure(429))
    lab.open("02").run_all()
    way_out = lab.widget("To carry on")
    expect(way_out).to_be_visible()
    expect(lab.notebook).to_contain_text("429")
    expect(lab.notebook).not_to_contain_text(re.compile("Holds:|Traceback"))
    click(way_out, CARRY_ON)
    expect(lab.widget("Who is answering")).to_contain_text("Replaying recorded answers")
    lab.run_all().skip_predictions()
    expect(lab.notebook.get_by_text("Holds:").first).to_be_visible()
    expect(lab.notebook).not_to_contain_text(re.compile("To carry on|claude-haiku-5-5, live"))


def test_a_hung_server_has_a_way_out_on_screen_within_30_seconds(lab, api):
    api.reply = after(3, first_tool, HANG)
    lab.write("hung", OPENING, "tc.predict('hung', 'How many?')", MEASURE, *["1"] * 30).open("hung")
    lab.start_run_all()
    expect(lab.notebook.locator(".tc-notice").first).to_contain_text("Paid run")
    button = lab.widget("No answer from").get_by_role("button", name=CARRY_ON)
    expect(button).to_be_in_viewport(timeout=25_000)
    expect(lab.notebook).to_contain_text("Answered: 3 of 10.")
    button.click()
    expect(lab.notebook).to_contain_text("The run was stopped", timeout=5_000)
    expect(lab.notebook.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0)
    expect(lab.notebook).not_to_contain_text("Traceback")
    expect(lab.widget("Who is answering")).to_contain_text("Replaying recorded answers")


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

"""What a learner sees and clicks."""

import os
import re

import pytest
from playwright.sync_api import expect

from browser import CHROMIUM, course
from mock_api import failure, message, text

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI_NEEDS_BROWSER"), reason="needs Chromium"),
]
HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)> costs $5 or $6 \\(x\\)"


@pytest.fixture(scope="class")
def replayed(tmp_path_factory):
    with course(tmp_path_factory.mktemp("course")) as opened:
        yield opened


def click(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


class TestReplay:
    def test_a_prediction_outlives_its_kernel_and_the_matrix_opens(self, replayed):
        guess = replayed.open("01").run_all().widget("Predict")
        guess.locator(".widget-readout").fill("35")
        guess.locator(".widget-readout").press("Enter")
        click(guess, "Lock it in")
        expect(guess).to_contain_text("Saved: 35%")
        editor = replayed.widget("Your own requests")
        editor.locator("textarea").fill("request,expected\nHello,payroll_run_stat")
        click(editor, "Run")
        expect(editor).to_contain_text("Did you mean")

        expect(replayed.open("02").run_all().notebook).to_contain_text("You predicted: 35%.")
        matrix = replayed.widget("Choose a cell")
        matrix.get_by_role("button").first.click()
        expect(matrix).to_contain_text("Expected payroll_run_status, got payroll_run_status")
        expect(matrix).to_contain_text("What is the status of PR-4471?")
        slider = replayed.widget("The same rate")
        slider.locator(".noUi-handle").press("ArrowRight")
        expect(slider).to_contain_text("of 40;")

    def test_the_description_lab_and_editor(self, replayed):
        switches = replayed.open("03").run_all().widget("The description lab")
        expect(switches).to_contain_text("These are the thin tools.")
        switches.get_by_label("When").check()
        expect(switches).to_contain_text("Use it when asked whether a run is ready")
        expect(switches).to_contain_text(re.compile(r"Against the thin tools: \d+% → \d+%"))
        editor = replayed.widget("Your own descriptions")
        click(editor, "Run")
        expect(editor).to_contain_text("missing")
        expect(editor.get_by_role("button", name="Switch to the local model")).to_be_visible()

    def test_the_failure_lab(self, replayed):
        failures = replayed.open("04").run_all().widget("The failure lab")
        failures.get_by_label("The tool returns").select_option("stale")
        expect(failures.locator("mark").first).to_be_visible()
        failures.get_by_label("The tool returns").select_option("instructive error")
        expect(failures).to_contain_text("is_error")
        failures.get_by_label("Your verdict").select_option("unsupported")
        expect(failures).to_contain_text("and 1 by your verdicts")

    def test_the_note_exports(self, replayed):
        note = replayed.open("06").run_all().widget("Your note")
        note.locator("textarea").first.fill(HOSTILE)
        click(note, "Export as HTML")
        expect(note).to_contain_text("Exported")
        replayed.page.goto((replayed.folder / "my-note.html").as_uri())
        expect(replayed.page.locator("body")).to_contain_text(HOSTILE)
        assert replayed.page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True]

    def test_the_approval_desk_needs_two_different_people(self, replayed):
        desk = replayed.open("08").run_all().widget("The approval desk")
        asked = desk.get_by_label("The user asked")
        asked.select_option(asked.locator("option", has_text=re.compile("release", re.I)).first.inner_text())
        click(desk, "Send the call")
        expect(desk).to_contain_text("Waiting for 2 more people")
        click(desk, "Approve")
        expect(desk).to_contain_text("Waiting for 1 more person")
        click(desk, "Approve")
        expect(desk).to_contain_text("Not counted")
        desk.get_by_label("You are").fill("director")
        click(desk, "Approve")
        expect(desk).to_contain_text("Approved. Send the call again")

    def test_the_self_test_explains_every_option(self, replayed):
        quiz = replayed.open("13").run_all().widget("Self-test")
        click(quiz, "A")
        expect(quiz).to_contain_text("of 1 answered")
        expect(quiz.get_by_text(re.compile(r"^[A-D] is (right|wrong)"))).to_have_count(4)

    @pytest.mark.parametrize("number", ["00", "05", "07", "09", "10", "11", "12", "14"])
    def test_the_rest_run_and_draw(self, replayed, number):
        replayed.open(number).run_all()
        expect(replayed.widget("Who is answering")).to_contain_text("not Claude")
        pictures = replayed.notebook.locator(".jp-RenderedImage img")
        expect(pictures.first).to_be_visible()
        expect(replayed.notebook.get_by_text("This picture as text")).to_have_count(pictures.count())
        expect(replayed.notebook.get_by_text("That did not work")).to_have_count(0)


def test_a_live_class_shows_text_as_text_and_survives_a_lost_key(api, tmp_path):
    api.reply = lambda body: message(text(HOSTILE))
    with course(tmp_path, "--backend", "claude") as live:
        expect(live.open("00").run_all().notebook.locator("td", has_text="costs")).to_have_text(HOSTILE)
        asked = len(api.requests)
        editor = live.open("01").run_all().widget("Your own requests")
        assert len(api.requests) == asked
        click(editor, "Run")
        expect(editor).to_contain_text(f"said “{HOSTILE}”")
        expect(editor).to_contain_text("claude-haiku-5-5, live")

        api.reply = lambda body: failure(401)
        click(editor, "Run")
        click(editor, "Carry on from the recordings")
        expect(live.widget("Who is answering")).to_contain_text("Replaying recorded answers")
        expect(live.run_all().widget("Who is answering")).to_contain_text("Replaying recorded answers")
        assert [words for words in live.dialogs if words in ("1", "2")] == []

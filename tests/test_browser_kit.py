"""The kit in a browser, on small notebooks: predictions, keys, fonts, and coming back."""

import re

import pytest
from playwright.sync_api import expect

from browser import HOSTILE, MARKS, click, course
from toolcourse.lessons.kit import progress

pytestmark = MARKS
IMPORTS = "import toolcourse as tc\nfrom toolcourse.lessons.kit.note import Note"
CHART = "tc.plots.bars('One bar', {'a': 1}, None, axis='x')"
GUESSES = (
    IMPORTS,
    "guess = tc.predict(KEY, 'Which?', ['Left', 'Middle', 'Right'])\nguess",
    "tc.stack(guess.beside('Middle'), 'The first secret')",
    "# A heading\n\nIt was the middle.",
    *["1"] * 12,
    "tc.predict(KEY + '2', 'How many?')",
    "print('The second secret')",
    "raise tc.CourseError('A failure is never hidden')",
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with course(tmp_path_factory.mktemp("course")) as opened:
        yield opened


def guesses(lab, name):
    return lab.write(name, *(cell.replace("KEY", repr(name)) for cell in GUESSES)).open(name).run_all()


def test_a_result_waits_for_its_prediction_follows_a_change_and_outlives_the_server(lab):
    guess, first = guesses(lab, "veil").widget("Which?"), lab.output("first secret")
    prose, code = lab.notebook.locator(".jp-MarkdownOutput p"), lab.notebook.locator(".jp-Editor").nth(2)
    expect(lab.output("A failure is never hidden")).to_be_visible()
    expect(guess).to_be_in_viewport()
    expect(first).to_contain_text("The result: Middle.")
    expect(first).to_be_hidden()
    for words in (prose, code):
        expect(words).to_have_css("filter", re.compile("blur"))
    for choice in ("Left", "Right"):
        guess.get_by_label(choice).check()
        click(guess, "Lock it in")
        expect(first).to_contain_text(f"You predicted: {choice}.")
    expect(first).to_be_visible()
    for words in (prose, code):
        expect(words).to_have_css("filter", "none")
    expect(lab.output("second secret")).to_be_hidden()
    assert (lab.folder / progress.OWN / "prediction-veil.json").exists()

    lab.command("docmanager:save")
    lab.start().open("veil")
    expect(first).to_be_visible()
    expect(first).to_contain_text("You predicted: Right.")
    expect(lab.output("Left / Middle / Right")).to_be_visible()
    expect(lab.notebook).not_to_contain_text("Error displaying widget")
    expect(lab.output("second secret")).to_be_hidden()
    lab.notebook.get_by_text("Skip this prediction").press("Enter")
    expect(lab.output("second secret")).to_be_visible()
    expect(lab.run_all().widget("Which?").get_by_label("Right")).to_be_checked()


def test_keys_pressed_in_a_widget_stay_in_it(lab):
    menu = "tc.explore('Menu', lambda tool: f'Chose {tool}', tool=['bash', 'memory'])"
    lab.write("keys", IMPORTS, menu, "tc.predict('keys', 'Which?', ['Left', 'Middle', 'Right'])", "1")
    before, keys = lab.open("keys").run_all().cells(), lab.page.keyboard
    lab.widget("Menu").get_by_label("Tool").press("m")
    expect(lab.widget("Menu")).to_contain_text("Chose memory")
    guess = lab.widget("Which?")
    guess.get_by_label("Left").click()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Tab", "d", "d", "x", "a", "1", "Enter"):
        keys.press(key)
    expect(guess).to_contain_text("You predicted: Middle.")
    assert lab.cells() == before
    keys.press("Shift+Enter")
    expect(lab.notebook.locator(".jp-Cell").last).to_contain_class("jp-mod-active")
    keys.press("b")
    assert len(lab.cells()) == len(before) + 1


def test_two_notes_lose_nothing_and_a_dead_one_takes_no_typing(lab):
    for name in ("one", "two"):
        lab.write(name, IMPORTS, f"Note({{'The chart': {CHART}}})").open(name, alone=name == "one").run_all()
    note = lab.widget("Your note")
    boxes = note.locator("textarea")
    boxes.nth(0).fill("Typed in two")
    expect(note.get_by_text("Saved.")).to_be_visible()
    expect(note.get_by_text("Saved.")).to_be_hidden()
    lab.open("one", alone=False)
    boxes.nth(1).fill(HOSTILE)
    expect(boxes.nth(0)).to_have_value("Typed in two")
    click(note, "Export as HTML")
    expect(note).to_contain_text("Exported")

    lab.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(boxes.first).to_be_hidden()
    assert "kernel has stopped" in note.evaluate("lab => getComputedStyle(lab, '::after').content")
    expect(lab.run_all().widget("Your note").locator("textarea").nth(1)).to_have_value(HOSTILE)

    export = lab.page.context.browser.new_page()
    export.goto((lab.folder / "my-note.html").as_uri())
    expect(export.locator("body")).to_contain_text(HOSTILE)
    expect(export.locator("body")).to_contain_text("Typed in two")
    assert export.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True]
    export.close()


def test_a_larger_content_font_and_the_projector_enlarge_results_widgets_and_charts(lab):
    lab.write("font", IMPORTS, "tc.table([{'Tool': 'bash'}])", CHART, "tc.predict('font', 'How many?')")

    def sizes():
        parts = ("td", ".tc-lab button:visible", ".tc-lab label:visible", ".tc-lab p")
        font = "text => parseFloat(getComputedStyle(text).fontSize)"
        fonts = [lab.notebook.locator(part).first.evaluate(font) for part in parts]
        return [*fonts, lab.notebook.locator(".jp-RenderedImage img").bounding_box()["width"]]

    def grown(by):
        return pytest.approx([size * by for size in usual], rel=0.01)

    lab.page.set_viewport_size({"width": 1920, "height": 1080})
    lab.open("font").run_all()
    usual = sizes()
    lab.command("apputils:incr-font-size", key="content-font-size1")
    expect(lab.widget("How many?")).to_have_css("font-size", "15px")
    assert sizes() == grown(15 / 14)
    lab.start("--projector").open("font").run_all()
    assert sizes() == grown(1.4 * 15 / 14)

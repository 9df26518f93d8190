"""Each notebook as a learner meets it: Run All, then every widget worked by keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

from browser import MARKS, course
from toolcourse.lessons.build import notebook_files
from toolcourse.lessons.kit.widgets import TO_LOCAL

pytestmark = MARKS
CONTROLS = ":is(button, input, select, textarea, [role=slider]):enabled, [role=slider]"
KEYS = {"radio": "ArrowDown", "checkbox": "Space", "slider": "ArrowRight", "text": "d", "textarea": "d"}
# What has the focus, if it is in the lab. A radio group is one control.
FOCUSED = """lab => {
    const at = document.activeElement;
    if (!lab.contains(at)) return null;
    (at.closest('.widget-radio-box')?.querySelectorAll('input') ?? [at]).forEach(each => each.reached = true);
    lab.worked = false;
    lab.onclick = lab.oninput = () => lab.worked = true;
    lab.slid = () => at.ariaValueNow;
    return {kind: at.role ?? at.type, words: at.innerText, now: at.ariaValueNow, last: at.selectedIndex > 0,
            only: at.options?.length == 1, full: at.ariaValueNow == at.ariaValueMax};
}"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with course(tmp_path_factory.mktemp("course")) as opened:
        yield opened


def key_for(control):
    if control["kind"] == "select-one":
        return None if control["only"] else "ArrowUp" if control["last"] else "ArrowDown"
    if control["kind"] == "slider" and control["full"]:
        return "ArrowLeft"
    if control["kind"] == "submit":
        return None if control["words"] == TO_LOCAL else "Enter"  # that one would load a model
    return KEYS.get(control["kind"])


def work(page, widget):
    """Tab from the widget's cell through all its controls, and use each."""
    keys = page.keyboard
    widget.locator(CONTROLS).evaluate_all("all => all.forEach(each => each.due = each.checkVisibility())")
    widget.evaluate("lab => lab.closest('.jp-Cell').focus()")
    for _ in range(20):
        keys.press("Tab")
        if widget.evaluate(FOCUSED):
            break
    while control := widget.evaluate(FOCUSED):
        if key := key_for(control):
            keys.press(key)
            assert widget.evaluate("(lab, was) => lab.worked || lab.slid() != was", control["now"]), control
            settle(page)
            assert widget.evaluate("lab => lab.contains(document.activeElement)"), f"{control} lost the focus"
        keys.press("Tab")
    missed = "all => all.filter(e => e.due && !e.reached && e.checkVisibility()).map(e => e.outerHTML)"
    assert widget.locator(CONTROLS).evaluate_all(missed) == []


def settle(page):
    """Wait for the kernel to deal with what the widgets have sent it."""
    page.evaluate("""async () => {
        const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        await kernel.requestKernelInfo();
        while (kernel.status != 'idle') await new Promise(resolve => setTimeout(resolve, 10));
    }""")


@pytest.mark.parametrize("name", [path.stem for path in notebook_files.find()])
def test_a_notebook_runs_unspoiled_and_needs_no_mouse(lab, name):
    notebook = lab.open(name).run_all().notebook
    cells = lab.cells()
    expect(notebook.locator(".jp-CodeCell .jp-InputPrompt", has_text="[ ]")).to_have_count(0)
    expect(notebook.locator("[data-mime-type$=stderr]")).to_have_count(0)
    expect(notebook).not_to_contain_text(re.compile("Run this cell in JupyterLab|That did not work"))
    expect(notebook.locator(".tc-lab").first).to_be_visible()
    unanswered = notebook.get_by_text("No prediction was locked in.")
    expect(unanswered.filter(visible=True)).to_have_count(0)
    expect(notebook.locator(".jp-Cell:has(.tc-veil) ~ .jp-Cell .jp-OutputArea-child:visible")).to_have_count(
        0
    )

    # Each prediction is locked in on the way, which uncovers the next widget.
    for widget in notebook.locator(".tc-lab").all():
        expect(widget).to_be_visible()
        work(lab.page, widget)
        expect(widget).not_to_contain_text(re.compile(r"That did not work\s*\w+Error:"))
    assert lab.cells() == cells
    expect(unanswered).to_have_count(0)
    expect(notebook.locator(".jp-OutputArea-child .tc").last).to_be_visible()
    pictures = notebook.locator(".jp-RenderedImage img")
    expect(notebook.get_by_text("This picture as text")).to_have_count(pictures.count())

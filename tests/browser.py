"""Real JupyterLab in headless Chromium, opened by `toolcourse start`."""

import os
import shutil
import sys
from contextlib import ExitStack, contextmanager

import nbformat
import pytest
from nbformat import v4
from playwright.sync_api import expect, sync_playwright

from lab_server import lab
from toolcourse.lessons.build.notebook_files import KERNEL

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKS = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI_NEEDS_BROWSER"), reason="needs Chromium"),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PATIENCE = 120_000  # milliseconds; a busy machine can take most of it
HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)> costs $5 or $6 \\(x\\)"
expect.set_options(timeout=PATIENCE)


def click(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


class Course:
    """A server, and one browser window on it."""

    def __init__(self, page, folder, serving):
        self.page, self.folder, self._serving = page, folder, serving
        self.notebook = page.locator(".in-front .jp-Notebook")
        self.dialogs = []
        page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.accept()))
        page.set_default_timeout(PATIENCE)

    def start(self, *options):
        """A new server, in place of any that is running."""
        self._serving.close()
        command = (sys.executable, "-m", "toolcourse.cli", "start", self.folder, "--expose-app-in-browser")
        server = self._serving.enter_context(lab(*command, *options))
        token = server.headers["authorization"].split()[1]
        self.page.goto(f"{server.base_url}/lab?reset&token={token}")
        self.page.evaluate("""async () => {
            while (!window.jupyterapp) await new Promise(resolve => setTimeout(resolve, 50));
            await jupyterapp.restored;
        }""")
        return self

    def command(self, name, **arguments):
        """What a menu item does."""
        self.page.evaluate(
            "async ([name, a]) => { await jupyterapp.commands.execute(name, a) }", [name, arguments]
        )

    def write(self, name, *cells):
        """A notebook of the test's own. A cell that starts with "# " is prose."""
        made = [(v4.new_markdown_cell if cell.startswith("# ") else v4.new_code_cell)(cell) for cell in cells]
        nbformat.write(
            v4.new_notebook(cells=made, metadata={"kernelspec": KERNEL}), self.folder / f"{name}.ipynb"
        )
        return self

    def close_all(self):
        """Unsaved, and with their kernels."""
        self.page.evaluate("""async () => {
            for (const each of [...jupyterapp.shell.widgets('main')]) each.dispose();
            await jupyterapp.serviceManager.sessions.refreshRunning();
            await jupyterapp.serviceManager.sessions.shutdownAll();
        }""")

    def open(self, start, alone=True):
        """The notebook whose name starts so."""
        if alone:
            self.close_all()
        [path] = self.folder.glob(f"{start}*.ipynb")
        self.page.evaluate(
            """async path => {
                const panel = await jupyterapp.commands.execute('docmanager:open', {path});
                await Promise.all([panel.revealed, panel.sessionContext.ready]);
                await panel.sessionContext.session.kernel.info;
                document.querySelector('.in-front')?.classList.remove('in-front');
                panel.addClass('in-front');
                while (jupyterapp.shell.currentWidget != panel) {
                    jupyterapp.shell.activateById(panel.id);
                    await new Promise(resolve => setTimeout(resolve, 50));
                }
            }""",
            path.name,
        )
        return self

    def start_run_all(self):
        self.page.evaluate("() => { window.running = jupyterapp.commands.execute('notebook:run-all-cells') }")
        return self

    def run_all(self):
        self.start_run_all()
        expect(self.notebook.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0)
        self.page.evaluate("async () => { await window.running }")
        expect(self.notebook.get_by_text("Loading widget")).to_have_count(0)
        return self

    def skip_predictions(self):
        self.notebook.locator(".tc-veil").evaluate_all("all => all.forEach(fold => fold.open = true)")
        return self

    def in_a_terminal(self, commands):
        """All that they print."""
        self.command("terminal:create-new")
        self.page.locator(".xterm-helper-textarea").focus()
        self.page.keyboard.insert_text(f"({commands}) >saying 2>&1; mv saying said")
        self.page.keyboard.press("Enter")
        for _ in range(PATIENCE // 100):
            if (said := self.folder / "said").exists():
                break
            self.page.wait_for_timeout(100)
        return said.read_text("utf-8")

    def output(self, words):
        return self.notebook.locator(".jp-OutputArea-output", has_text=words)

    def cells(self):
        """Each cell's kind and source."""
        return self.page.evaluate(
            "() => jupyterapp.shell.currentWidget.model.toJSON().cells.map(c => [c.cell_type, c.source])"
        )

    def widget(self, title):
        return self.notebook.locator(".tc-lab", has_text=title).first


@contextmanager
def course(folder, *options):
    with ExitStack() as serving, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield Course(browser.new_page(viewport={"width": 1280, "height": 720}), folder, serving).start(
            *options
        )
        browser.close()

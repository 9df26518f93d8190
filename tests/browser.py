"""Real JupyterLab in headless Chromium, opened by the README's command."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from lab_server import lab

ROOT = Path(__file__).resolve().parents[1]
CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
expect.set_options(timeout=60_000)


class Course:
    def __init__(self, server, page, folder):
        self.server, self.page, self.folder = server, page, folder
        self.dialogs = []
        page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.accept()))
        page.set_default_timeout(60_000)

    def open(self, number):
        """One notebook alone, in a fresh kernel."""
        self.page.goto("about:blank")
        for session in self.server.get("/api/sessions").json():
            self.server.delete(f"/api/sessions/{session['id']}")
        [path] = self.folder.glob(f"{number}_*.ipynb")
        token = self.server.headers["authorization"].split()[1]
        self.page.goto(f"{self.server.base_url}/lab/tree/{path.name}?reset&token={token}")
        expect(self.page.locator(".jp-StatusBar-Widget")).to_contain_text("Idle")
        self.notebook = self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Notebook")
        return self

    def menu(self, *labels):
        self.page.locator(".lm-MenuBar-item", has_text=labels[0]).click()
        for label in labels[1:]:
            self.page.locator(".lm-Menu-itemLabel").get_by_text(label, exact=True).click()

    def run_all(self):
        self.menu("Edit", "Clear Outputs of All Cells")
        prompts = self.notebook.locator(".jp-CodeCell .jp-InputPrompt")
        expect(prompts.last).to_have_text("[ ]:")
        self.menu("Run", "Run All Cells")
        expect(prompts.filter(has_text="[ ]:")).to_have_count(0)
        expect(prompts.filter(has_text="[*]:")).to_have_count(0, timeout=180_000)
        expect(
            self.notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"] .ansi-red-fg')
        ).to_have_count(0)
        expect(self.notebook.get_by_text("Run this cell in JupyterLab")).to_have_count(0)
        expect(self.notebook.get_by_text("Loading widget")).to_have_count(0)
        return self

    def widget(self, title):
        return self.notebook.locator(".tc-lab", has_text=title).first


@contextmanager
def course(folder, *options):
    command = (sys.executable, ROOT / "course.py", "start", folder, *options)
    with lab(*command) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield Course(server, browser.new_page(viewport={"width": 1280, "height": 720}), folder)
        browser.close()

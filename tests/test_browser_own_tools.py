"""Notebook 14 in JupyterLab, on a learner's own tools and a paid back end. A mock is the server."""

import json

from playwright.sync_api import expect

from browser import MARKS, course
from scripted_server import entry
from test_own_tools import TOOLS, gardener

pytestmark = MARKS


def test_run_all_reaches_the_end_and_the_gate_asks_nothing_in_the_terminal(api, tmp_path):
    api.reply, folder = gardener, tmp_path / "course"
    with course(folder, "--backend", "claude") as lab:
        (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"garden": entry(*TOOLS)}}))
        [path] = folder.glob("14*.ipynb")
        own = path.read_text("utf-8").replace("data/bikes_server.py", "mcp.json")
        path.write_text(own.replace("data/bikes_requests.csv", "mine.csv"), "utf-8")

        notebook = lab.open("14").run_all().skip_predictions().notebook
        outputs = notebook.locator(".jp-OutputArea-output")
        expect(outputs.filter(has_text="Skipped, and nothing was asked")).to_have_count(3)
        expect(outputs.filter(has_text="Not attempted")).to_have_count(3)
        snapshot, _, gate = outputs.locator("pre", has_text="snapshot.json").all_inner_texts()

        api.requests.clear()
        # It has no recordings yet, and does not go live for them.
        assert "recordings" in lab.in_a_terminal(f"{snapshot}; {gate}")
        assert (folder / "snapshot.json").exists() and not api.requests

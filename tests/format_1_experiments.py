"""Experiments that use only what commit b0c16d0 had. Run as a script on that commit's code and mock, this
wrote data/experiments_format_1: the mock's recordings, and the results that they gave."""

import itertools
import json
import os
import sys
from pathlib import Path

import toolcourse as tc

TOOLS = [{"name": name, "description": "Does it.", "input_schema": {"type": "object"}} for name in "ab"]
REQUESTS = [tc.Request("How many?", ("a",)), tc.Request("Hello", ()), tc.Request("How many?", ("a",))]


def results(model):
    measured = tc.measure(model, TOOLS, REQUESTS, both_orders=True, trials=2, system="Be brief.")
    drilled = tc.drill(model, TOOLS, REQUESTS, system="Be brief.")
    arms = [
        tc.ask_each(model, ["How many?", "Hello"], tc.Toolbox([tc.Tool.read(TOOLS[0], handler)]), label)
        for label, handler in (("empty list", lambda: []), ("full", lambda: {"hours": 40}))
    ]
    return {
        "measure": [[call["id"] for call in row.calls] or row.said for row in measured.rows],
        "drill": [[item.transcript.messages for item in arm] for arm in drilled.answers.values()],
        "ask_each": [[item.transcript.messages for item in arm] for arm in arms],
    }


if __name__ == "__main__":
    from mock_api import MockAPI, asked, call, message, text

    api, count, folder = MockAPI(), itertools.count(), Path(sys.argv[1])
    api.reply = lambda body: message(
        text(f"Reply {next(count)}.") if body["messages"][1:] or asked(body) == "Hello" else call("a")
    )
    os.environ |= {"ANTHROPIC_API_KEY": "dummy-key-for-tests", "ANTHROPIC_BASE_URL": api.url}
    found = results(tc.connect("claude", model="mock-model", cassettes=folder / "cassettes"))
    (folder / "results.json").write_text(json.dumps(found) + "\n")

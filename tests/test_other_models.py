"""Part 1 on models that behave otherwise: it runs, says what it did not see, and replays as a rehearsal."""

import json
import subprocess
import sys

import pytest

from mock_api import call, message, text
from toolcourse.paths import data_file
from toolcourse.toolsets.requests import read_requests

TABLES = ("payroll_requests.csv", "payroll_fresh.csv")
EXPECTED = {row.text: row.expected[0] for name in TABLES for row in read_requests(data_file(name))}


def flawless(body):
    if len(body["messages"]) > 1:
        return message(text("Sorry, I could not retrieve that."))
    tool = body["tools"][0]
    arguments = dict.fromkeys(tool["input_schema"]["required"], "PR-4471")
    name = EXPECTED.get(body["messages"][0]["content"]) if len(body["tools"]) > 1 else None
    return message(call(name or tool["name"], **arguments))


def verify(*arguments):
    command = [sys.executable, "-c", "from toolcourse.cli import main; raise SystemExit(main())", "verify"]
    done = subprocess.run([*command, *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return {claim["claim"]: claim["holds"] for claim in json.loads(done.stdout)["claims"]}


@pytest.mark.parametrize(
    "reply", [flawless, lambda body: message(text("Hello."))], ids=["flawless", "never calls"]
)
def test_absent_effects_are_reported_and_the_rehearsal_replays(api, reply):
    api.reply = reply
    live = verify(*"0123456", "--backend", "claude")
    assert [holds for claim, holds in live.items() if "gains 25 points" in claim] == [False]
    assert live["Only the descriptions changed."] is True
    asked = len(api.requests)
    assert verify("2", "3", "6", "--backend", "rehearsal").items() <= live.items()
    assert len(api.requests) == asked

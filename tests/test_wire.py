"""Real replies from public recordings, served by a loopback mock to the real SDK and the loop."""

import json
from pathlib import Path

import pytest

from mock_api import message, text
from toolcourse.client.model import connect
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.loop import run
from toolcourse.harness.tools import Tool

WIRE = Path(__file__).parents[2] / "shared/outside/wire"
RECORDED = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(WIRE.glob("*.json"))}
pytestmark = pytest.mark.skipif(not RECORDED, reason="the public recordings are not here")


def play(api, name, *replies):
    """Send a recording's own request through the loop, with handlers that return their arguments."""
    request = dict(RECORDED[name]["request"])
    tools = [
        Tool.read(tool, lambda **given: given)
        if "input_schema" in tool or tool["type"].startswith("memory")
        else Tool.server(tool)
        for tool in request.pop("tools", [])
    ]
    # The course sets its own model and limit, and the SDK no longer takes a temperature.
    for setting in ("model", "max_tokens", "stream", "temperature"):
        request.pop(setting, None)
    script = iter([RECORDED[name]["response"], *replies, message(text("Done."))])
    api.reply = lambda body: next(script)
    toolbox = Toolbox(tools)
    return run(connect("claude"), request.pop("messages"), toolbox, **request), toolbox


@pytest.mark.parametrize("name", [name for name, recorded in RECORDED.items() if recorded["status"] == 200])
def test_a_real_reply_is_handled_rightly(api, name):
    sent, reply = RECORDED[name]["request"]["messages"], RECORDED[name]["response"]
    transcript, toolbox = play(api, name)
    calls = [block for block in reply["content"] if block["type"] == "tool_use"]
    turn = [{"role": "assistant", "content": reply["content"]}] if reply["content"] else []

    assert api.requests[0]["messages"] == sent
    assert [(r.tool, r.arguments, r.outcome) for r in toolbox.log] == [
        (c["name"], c["input"], "ok") for c in calls
    ]
    counts = {key: value for key, value in reply["usage"].items() if isinstance(value, int)}
    assert counts.items() <= transcript.usage[0].items()
    if calls:
        _, second = api.requests
        *before, answers = second["messages"]
        assert before == sent + turn
        assert [(r["tool_use_id"], json.loads(r["content"])) for r in answers["content"]] == [
            (c["id"], c["input"]) for c in calls
        ]
        assert second.get("container") == (reply.get("container") or {}).get("id")
        assert transcript.answer == "Done."
    else:
        assert (transcript.messages, transcript.turns) == (sent + turn, 1)
        assert (transcript.stop, transcript.finished) == (
            reply["stop_reason"],
            reply["stop_reason"] == "end_turn",
        )
        said = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        assert "".join(transcript.answer.split()) == "".join(said.split())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("parallel_tool_use", "parallel_tool_results_then_answer"),
        ("thinking_then_tool_use", "thinking_sent_back_with_tool_result"),
        ("programmatic_call_with_caller", "programmatic_resume_container_zero_usage"),
    ],
)
def test_the_turn_sent_back_is_the_one_that_the_real_api_accepted(api, first, second):
    play(api, first, RECORDED[second]["response"])
    ours, accepted = api.requests[1], RECORDED[second]["request"]
    assert ours["messages"][:-1] == accepted["messages"][:-1]
    assert ours.get("container") == accepted.get("container")
    ids = [[result["tool_use_id"] for result in body["messages"][-1]["content"]] for body in (ours, accepted)]
    assert ids[0] == ids[1]

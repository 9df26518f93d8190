"""Notebook 15's worked loop: it stands alone, and handles real replies from public recordings."""

import ast
import inspect
import json
from pathlib import Path

import anthropic
import httpx2
import pytest

from mock_api import message, text
from toolcourse.api.conversations import conversation_errors
from toolcourse.lessons.loop import agent

WIRE = Path(__file__).parents[2] / "shared/outside/wire"
RECORDED = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(WIRE.glob("*.json"))}


def test_it_imports_nothing_from_the_course():
    assert "toolcourse" not in ast.unparse(ast.parse(inspect.getsource(agent)))


@pytest.mark.parametrize("name", [name for name, recorded in RECORDED.items() if recorded["status"] == 200])
def test_a_real_reply_is_handled_rightly(name):
    request, reply = RECORDED[name]["request"], RECORDED[name]["response"]
    script, sent = iter([reply, message(text("Done."))]), []

    def respond(asked):
        sent.append(json.loads(asked.content))
        return httpx2.Response(200, json=next(script))

    http = httpx2.Client(transport=httpx2.MockTransport(respond))
    client = anthropic.Anthropic(api_key="unused", base_url="http://mock.invalid", http_client=http)
    tools = request.get("tools", [])
    handlers = {tool["name"]: lambda **given: given for tool in tools}
    last = agent.run_agent(client, request["messages"], handlers, model="mock", max_tokens=99, tools=tools)

    calls = [block for block in reply["content"] if block["type"] == "tool_use"]
    if not calls:
        assert (len(sent), last.id, last.stop_reason) == (1, reply["id"], reply["stop_reason"])
        return
    *before, answers = sent[1]["messages"]
    assert before == [*request["messages"], {"role": "assistant", "content": reply["content"]}]
    assert [(r["tool_use_id"], json.loads(r["content"])) for r in answers["content"]] == [
        (c["id"], c["input"]) for c in calls
    ]
    assert sent[1].get("container") == (reply.get("container") or {}).get("id")
    assert (conversation_errors(sent[1]["messages"]), last.content[0].text) == ([], "Done.")

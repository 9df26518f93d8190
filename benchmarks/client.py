"""Replayed calls, against vcrpy's body matcher."""

import json
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import anthropic
import vcr
from timing import mock, scratch, seconds
from vcr.request import Request
from vcr.serialize import serialize
from vcr.serializers import jsonserializer

import toolcourse as tc
from toolcourse.paths import data_file

replies = import_module("mock_api")
TOOLS = tc.read_tools(data_file("payroll_rewritten.json"))
CALL = replies.message(replies.call("payroll_run_status", run_id="PR-4471"))


def body(text: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": text}]
    return {"model": "claude-haiku-5-5", "max_tokens": 4096, "tools": TOOLS, "messages": messages}


def replayed(api: Any, folder: Path, size: int) -> None:
    api.reply = lambda _: CALL
    bodies = [body(f"Is PR-{n} ready?") for n in range(size)]
    tc.connect("claude", cassettes=folder / str(size), max_cost=100).ask_all(bodies)
    sample = bodies[size // 20 :: size // 10]

    def each(client: anthropic.Anthropic) -> float:
        times = sorted(seconds(partial(client.messages.create, **one)) for one in sample)
        return times[len(times) // 2]

    ours = each(tc.connect("replay", cassettes=folder / str(size)).client)

    headers = {"Content-Type": "application/json"}
    requests = [Request("POST", f"{api.url}/v1/messages", json.dumps(one), headers) for one in bodies]
    response = {
        "status": {"code": 200, "message": "OK"},
        "headers": {"content-type": ["application/json"]},
        "body": {"string": json.dumps(CALL)},
    }
    cassette = folder / f"{size}.json"
    cassette.write_text(serialize({"requests": requests, "responses": [response] * size}, jsonserializer))
    with vcr.use_cassette(str(cassette), serializer="json", record_mode="none", match_on=["body"]):
        stock = each(anthropic.Anthropic(api_key="dummy", base_url=api.url))
    print(f"Replay, 1 of {size:,}: vcrpy {1e3 * stock:.1f} ms, ours {1e3 * ours:.2f} ms, {stock / ours:.0f}x")


if __name__ == "__main__":
    with scratch() as home, mock() as server:
        for recorded in (100, 1000, 5000):
            replayed(server, home, recorded)

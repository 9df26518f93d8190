"""Live calls against a plain SDK loop, and replayed calls against vcrpy's body matcher."""

import json
import threading
import time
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
REQUESTS = tc.read_requests(data_file("payroll_requests.csv"))
CALL = replies.message(replies.call("payroll_run_status", run_id="PR-4471"))


def body(text: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": text}]
    return {"model": "claude-haiku-5-5", "max_tokens": 4096, "tools": TOOLS, "messages": messages}


def live(api: Any) -> None:
    room = threading.Semaphore(1000)

    def slowly(_: object) -> Any:
        if not room.acquire(blocking=False):
            return replies.failure(429, wait="1")
        time.sleep(1)
        room.release()
        return CALL

    api.reply = slowly
    client = anthropic.Anthropic(api_key="dummy", base_url=api.url)
    plain = seconds(lambda: [client.messages.create(**body(request.text)) for request in REQUESTS])
    ours = seconds(lambda: tc.measure(tc.connect("claude"), TOOLS, REQUESTS))
    print(f"20 live requests of 1 s: plain loop {plain:.1f} s, measure {ours:.2f} s, {plain / ours:.1f}x")

    room, results = threading.Semaphore(5), []
    api.requests.clear()
    limited = seconds(lambda: results.append(tc.measure(tc.connect("claude"), TOOLS, REQUESTS)))
    refused, errors = len(api.requests) - len(REQUESTS), results[0].outcomes["error"]
    print(f"  when the server takes 5 at once: {limited:.1f} s, {refused} refusals, {errors} error rows")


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
        live(server)
        for recorded in (100, 1000, 5000):
            replayed(server, home, recorded)

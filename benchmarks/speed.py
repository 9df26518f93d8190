"""Whole commands beside their baselines, on a mock that takes 1 s for each request.

Give the path of mispick (`pip install "mispick[anthropic]"`, in an environment of its own) to time it too.
With --tiny, everything is small and the mock is quick: that only shows that the benchmark runs.
"""

import itertools
import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import anthropic
from timing import mock, scratch, seconds

import toolcourse as tc
from toolcourse.paths import data_file

replies = import_module("mock_api")
TINY = "--tiny" in sys.argv
DELAY, REQUESTS, TASKS, REPEATS = (0.02, 20, 3, 1) if TINY else (1, 200, 100, 5)
SAMPLE = min(TASKS, 5)  # tasks given to the plain loop, which takes one at a time and so can be scaled up
TOOLS = data_file("payroll_rewritten.json")
DEFINITIONS: list[Any] = tc.read_tools(TOOLS)
NAME = DEFINITIONS[0]["name"]
_fresh = itertools.count()


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def toolcourse(*arguments: object) -> Callable[[], None]:
    return lambda: run(sys.executable, "-m", "toolcourse.cli", *arguments)


def table(folder: Path, count: int) -> Path:
    path = folder / f"{count}.csv"
    path.write_text("request,expected\n" + "".join(f"Is PR-{n} ready?,{NAME}\n" for n in range(count)))
    return path


def answer(body: dict[str, Any]) -> Any:
    """Two calls and then an answer. With no tools on offer, it is mispick asking for requests to test."""
    if not body.get("tools"):
        kinds = ["straightforward", "paraphrased", "hard_negative"] * REQUESTS
        queries = [{"text": f"Is PR-{next(_fresh)} ready?", "kind": kind} for kind in kinds]
        return replies.message(replies.text(json.dumps({"queries": queries})))
    if (turn := len(body["messages"])) < 5:
        return replies.message(replies.call(NAME, run_id=f"PR-{turn}"))
    return replies.message(replies.text("Done."))


def slowly(at_once: int = 1000) -> Callable[[dict[str, Any]], Any]:
    room = threading.Semaphore(at_once)

    def reply(body: dict[str, Any]) -> Any:
        if not room.acquire(blocking=False):
            return replies.failure(429, wait=str(DELAY))
        time.sleep(DELAY)
        room.release()
        return answer(body)

    return reply


def replayed(api: Any, folder: Path) -> None:
    api.reply, command = answer, ["measure", TOOLS, table(folder, 20), "--cassettes", folder / "twenty"]
    toolcourse(*command, "--backend", "claude")()
    pairs = [
        (seconds(lambda: run(sys.executable, "-c", "import anthropic")), seconds(toolcourse(*command)))
        for _ in range(REPEATS)
    ]
    base, ours = (sorted(times)[REPEATS // 2] for times in zip(*pairs, strict=True))
    print(f"measure, 20 replayed: {ours:.2f} s; import anthropic {base:.2f} s; {ours / base:.2f}x")


def measured(api: Any, folder: Path, mispick: str | None) -> None:
    command = toolcourse("measure", TOOLS, table(folder, REQUESTS), "--backend", "claude")
    api.reply = slowly()
    ours = seconds(command)
    print(f"measure, {REQUESTS} live: {ours:.1f} s")
    if mispick:
        theirs, count = time_mispick(api, folder, mispick)
        print(f"  mispick, {count} live: {theirs:.1f} s; {theirs / ours:.1f}x")
    api.reply, api.requests = slowly(at_once=10), []
    limited = seconds(command)  # it fails if any request is left unanswered
    print(f"  when the server takes 10 at once: {limited:.1f} s, {len(api.requests) - REQUESTS} refusals")


def time_mispick(api: Any, folder: Path, mispick: str) -> tuple[float, int]:
    """With its defaults and one run of each request. It writes its requests first, off the clock."""
    listed = [tool | {"inputSchema": tool["input_schema"]} for tool in DEFINITIONS]
    (folder / "snapshot.json").write_text(json.dumps({"tools": listed}))
    command: list[object] = [mispick, "run", "--snapshot", folder / "snapshot.json", "--runs", 1]
    command += ["--model", "anthropic/claude-haiku-5-5", "--cache-dir", folder / "mispick"]
    command += ["--queries", (REQUESTS - 3) // len(DEFINITIONS)]  # it adds three that need no tool
    api.reply = answer
    run(*command)
    api.reply, api.requests = slowly(), []
    return seconds(lambda: run(*command)), len(api.requests)


def evaluated(api: Any, folder: Path) -> None:
    tasks: list[Any] = [
        {"request": f"Check PR-{n}.", "results": {NAME: "ready"}, "calls": [{"tool": NAME}]}
        for n in range(TASKS)
    ]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    api.reply, api.requests = slowly(), []
    ours = seconds(toolcourse("evaluate", TOOLS, folder / "tasks.json", "--backend", "claude"))
    count, client = len(api.requests), anthropic.Anthropic(api_key="dummy", base_url=api.url)

    def plain_loop() -> None:
        for task in tasks[:SAMPLE]:
            turns: list[Any] = [{"role": "user", "content": task["request"]}]
            while True:
                reply = client.messages.create(
                    model="claude-haiku-5-5", max_tokens=4096, tools=DEFINITIONS, messages=turns
                )
                if not (calls := [block for block in reply.content if block.type == "tool_use"]):
                    break
                results = [{"type": "tool_result", "tool_use_id": c.id, "content": "ready"} for c in calls]
                turns += [reply.to_param(), {"role": "user", "content": results}]

    plain = seconds(plain_loop) * TASKS / SAMPLE
    print(
        f"evaluate, {count} requests: {ours:.1f} s; plain loop {plain:.1f} s, scaled up from {SAMPLE} of "
        f"{TASKS} tasks; {plain / ours:.1f}x"
    )


if __name__ == "__main__":
    with scratch() as home, mock() as server:
        replayed(server, home)
        measured(server, home, next((word for word in sys.argv[1:] if word != "--tiny"), None))
        evaluated(server, home)

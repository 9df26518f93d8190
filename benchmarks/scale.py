"""Each feature on small and large inputs, through the command line and from Python, against the mock."""

import json
import os
import subprocess
import sys
import time
import zlib
from importlib import import_module
from pathlib import Path
from typing import Any

from timing import invented_tools, mock, scratch, seconds

import toolcourse as tc
from toolcourse.lessons.hit_rate.lab import Matrix
from toolcourse.views.markup import html

replies = import_module("mock_api")
SIZES = [(5, 100), (50, 100), (500, 100), (5, 1000), (5, 10_000)]  # tools, requests
# Linux counts a parent's memory in its child's peak, so a small process stands between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
    "print(peak / 2 ** (20 if sys.platform == 'darwin' else 10))"
)


def reply(body: dict[str, Any]) -> Any:
    if len(body["messages"]) > 1 or "tools" not in body:
        return replies.message(replies.text("There are 12 of them, which is the whole list."))
    chosen = zlib.crc32(body["messages"][0]["content"].encode()) % len(body["tools"])
    return replies.message(replies.call(body["tools"][chosen]["name"], id="7"))


def command(*arguments: object) -> str:
    line = [sys.executable, "-c", PEAK, Path(sys.executable).with_name("toolcourse"), *arguments]
    start = time.perf_counter()
    done = subprocess.run([*map(str, line)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return f"{time.perf_counter() - start:.1f} s, {float(done.stdout):.0f} MB"


def one_size(folder: Path, tool_count: int, request_count: int) -> dict[str, str]:
    folder.mkdir()
    tools, requests, saved = folder / "tools.json", folder / "requests.jsonl", folder / "saved"
    defined = invented_tools(tool_count)
    tools.write_text(json.dumps(defined))
    rows = (
        {"request": f"Deal with item {n}.", "expected": defined[n % tool_count]["name"]}
        for n in range(request_count)
    )
    requests.write_text("\n".join(map(json.dumps, rows)))
    live, replay = ("--backend", "claude", "--cassettes", saved), ("--cassettes", saved)
    times = {
        "lint": command("lint", tools),
        "measure, live": command("measure", tools, requests, *live),
        "measure --report, replayed": command(
            "measure", tools, requests, *replay, "--report", folder / "r.html"
        ),
        "suggest, live": command("suggest", tools, requests, *live, "--resume"),
    }
    if request_count <= 1000:  # four calls for each request
        times["drill, live"] = command("drill", tools, requests, *live, "--resume")
    found = []
    model, table = tc.connect("replay", cassettes=saved), tc.read_requests(requests)
    for label, work in {
        "tc.measure, replayed": lambda: found.append(tc.measure(model, defined, table)),
        "a cell's output and plot": lambda: (html(found[0]), tc.plots.confusion(found[0])),
        "the matrix widget": lambda: Matrix(found[0]),
    }.items():
        times[label] = f"{seconds(work):.2f} s"
    return times


if __name__ == "__main__":
    with scratch() as home, mock() as api:
        api.reply = reply
        os.environ["TOOLCOURSE_MAX_COST"] = "100"  # the mock charges nothing
        for size in SIZES:
            print(f"{size[0]} tools, {size[1]:,} requests")
            for feature, took in one_size(home / f"{size}", *size).items():
                print(f"  {feature}: {took}", flush=True)
            api.requests.clear()

"""Each feature on small and large inputs, through the command line and from Python, against the mock.

The mock answers at once, so the times are the client's own. Name sizes as arguments to run only those.
"""

import json
import os
import shlex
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
SIZES = {  # tools, and requests, tasks or calls
    "small": (3, 10),
    "usual": (10, 50),
    "tenfold": (10, 500),
    "large": (500, 20),
}
# Linux counts a parent's memory in its child's peak, so a small process stands between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
    "print(peak / 2 ** (20 if sys.platform == 'darwin' else 10))"
)


def reply(body: dict[str, Any]) -> Any:
    """A call and then an answer. With no tools on offer, a line that will do as a request or a rewrite."""
    mark = zlib.crc32(replies.asked(body).encode())
    if "tools" not in body:
        return replies.message(replies.text(f"Please deal with item {mark} for me."))
    if len(body["messages"]) > 1:
        return replies.message(replies.text("There are 12 of them, which is the whole list."))
    return replies.message(replies.call(body["tools"][mark % len(body["tools"])]["name"], id="7"))


def command(*arguments: object) -> str:
    line = [sys.executable, "-c", PEAK, sys.executable, "-m", "toolcourse.cli", *arguments]
    start = time.perf_counter()
    done = subprocess.run([*map(str, line)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return f"{time.perf_counter() - start:.1f} s, {float(done.stdout):.0f} MB"


def one_size(folder: Path, tool_count: int, count: int) -> None:
    def written(name: str, rows: list[dict[str, Any]]) -> Path:
        (folder / name).write_text(json.dumps(rows))
        return folder / name

    folder.mkdir()
    defined, saved = invented_tools(tool_count), folder / "saved"
    cases = [(f"Deal with item {n}.", defined[n % tool_count]["name"]) for n in range(count)]
    tools = written("tools.json", defined)
    requests = written("requests.json", [{"request": text, "expected": name} for text, name in cases])
    tasks = written("tasks.json", [{"request": t, "results": {n: "12"}, "calls": [n]} for t, n in cases])
    calls = written("calls.json", [{"tool": name, "arguments": {"id": text}} for text, name in cases])
    script = Path(__file__).with_name("invented_server.py")
    server = "mcp:" + shlex.join([sys.executable, str(script), str(tool_count)])
    replay = ("--cassettes", saved)
    live = ("--backend", "claude", *replay)
    for label, arguments in {
        "lint": ("lint", tools),
        "snapshot": ("snapshot", server, "-o", folder / "snapshot.json"),
        "probe": ("probe", server, calls),
        "draft, live": ("draft", tools, "-o", folder / "drafted.csv", *live),
        "measure, live": ("measure", tools, requests, *live),
        "measure --report, replayed": ("measure", tools, requests, *replay, "--report", folder / "r.html"),
        "evaluate, live": ("evaluate", tools, tasks, *live),
        "suggest, live, after measure": ("suggest", tools, requests, *live, "--resume"),
        "drill, live": ("drill", tools, requests, *live),
    }.items():
        print(f"  {label}: {command(*arguments)}", flush=True)

    found = []
    model = tc.connect("replay", cassettes=saved)
    for label, work in {
        "tc.measure, replayed": lambda: found.append(tc.measure(model, defined, tc.read_requests(requests))),
        "tc.evaluate, replayed": lambda: tc.evaluate(model, tc.read_tasks(tasks, defined), defined),
        "a cell's output and plot": lambda: (html(found[0]), tc.plots.confusion(found[0])),
        "the matrix widget": lambda: Matrix(found[0]),
    }.items():
        print(f"  {label}: {seconds(work):.2f} s", flush=True)


if __name__ == "__main__":
    with scratch() as home, mock() as api:
        api.reply, api.strict = reply, False
        os.environ["TOOLCOURSE_MAX_COST"] = "100"  # the mock charges nothing
        for name in sys.argv[1:] or SIZES:
            print("{}: {:,} tools, {:,} requests".format(name, *SIZES[name]))
            one_size(home / name, *SIZES[name])
            api.requests.clear()

"""The local endpoint: its start, and twenty complete calls after a description edit, against float32.

`--avx2` holds every library to AVX2, as on a laptop with neither bfloat16 nor 8-bit dot products.
`--sample N` times one `generate` each on every Nth request, and scales up.
`--agreement` times nothing: it counts how many of 100 requests get the same calls in int8 and in float32.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from statistics import median
from typing import Any

import psutil
from timing import scratch, seconds

import toolcourse as tc
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import Json
from toolcourse.client.model import Model
from toolcourse.paths import data_file

AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
FIRST_REPLY = (
    "import toolcourse as tc; from toolcourse.paths import data_file as f; "
    "tc.measure(tc.connect('local'), tc.read_tools(f('payroll_rewritten.json')), "
    "tc.read_requests(f('payroll_requests.csv'))[:1])"
)
TOOLS = tc.read_tools(data_file("payroll_rewritten.json"))
EDITS = [
    [tool | {"description": f"{words} {tool['description']}"} for tool in TOOLS]
    for words in ("Read only.", "Safe to repeat.", "Changes nothing.")
]
REQUESTS = tc.read_requests(data_file("payroll_requests.csv"))


@contextmanager
def endpoint(precision: str) -> Iterator[Model]:
    os.environ["TOOLCOURSE_PRECISION"] = precision
    model = tc.connect("local")
    tc.measure(model, TOOLS, REQUESTS[:1])
    [server] = [child for child in psutil.Process().children() if precision in child.cmdline()]
    yield model
    print(f"  {server.memory_info().rss / 1e9:.1f} GB resident", flush=True)
    server.kill()
    server.wait()


def side_by_side() -> float:
    """The two take turns, since the machine's pace drifts. Gives int8's median time."""
    pairs = []
    with endpoint("int8") as rounded, endpoint("float32") as exact:
        for tools in EDITS:
            times = []
            for precision, model in (("int8", rounded), ("float32", exact)):
                os.environ["TOOLCOURSE_PRECISION"] = precision
                times.append(seconds(partial(tc.measure, model, tools, REQUESTS)))
            pairs.append(times)
            print(f"int8 {times[0]:.1f} s, float32 {times[1]:.1f} s: {times[1] / times[0]:.2f}x", flush=True)
    return median(ours for ours, _ in pairs)


def calls_made(precision: str) -> list[Any]:
    recorded_calls = import_module("recorded_calls")
    # A reply in words can run long. Calls come near a reply's start, so the rest is not waited for.
    asked = [
        body | {"max_tokens": 150} for body, _ in recorded_calls.recorded_first_turns(prompts=5, each=20)
    ]
    with endpoint(precision) as model:
        replies: list[Any] = model.ask_all(asked)
    return [recorded_calls.calls_in(reply.to_dict()) for reply in replies]


def agreement() -> None:
    pairs = list(zip(calls_made("int8"), calls_made("float32"), strict=True))
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    print(f"The same calls in {len(pairs) - len(differing)} of {len(pairs)}", *differing, sep="\n  ")
    print(f"Float32 made a call in {sum(bool(calls) for _, calls in pairs)}")


def one_generate_each(sample: int) -> float:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from toolcourse.local.conversation import parse
    from toolcourse.local.template import Template

    network: Any = AutoModelForCausalLM.from_pretrained(LOCAL_MODEL, dtype="float32")
    template = Template(AutoTokenizer.from_pretrained(LOCAL_MODEL))

    def generate(body: Json, most: int = 100) -> float:
        ids = torch.tensor([template.render(parse(body)).tokens])
        return seconds(lambda: network.generate(ids, max_new_tokens=most, do_sample=False, use_cache=True))

    generate({"messages": REQUESTS[0].messages}, 1)  # warm, as the endpoint was
    timed = [generate({"tools": EDITS[0], "messages": request.messages}) for request in REQUESTS[::sample]]
    return sum(timed) * len(REQUESTS) / len(timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--sample", type=int, default=1)
    parser.add_argument("--agreement", action="store_true")
    chosen = parser.parse_args()
    os.environ.update(AVX2 if chosen.avx2 else {})
    if chosen.agreement:
        return agreement()
    start = seconds(lambda: subprocess.run([sys.executable, "-c", FIRST_REPLY], check=True))
    print(f"From the command to the first reply: {start:.0f} s", flush=True)
    ours = side_by_side()
    took = one_generate_each(chosen.sample)
    print(f"One generate each, in float32: {took:.0f} s, {took / ours:.1f}x int8's time")
    return None


if __name__ == "__main__":
    with scratch():
        main()

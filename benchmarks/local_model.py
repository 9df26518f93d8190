"""Twenty requests after a description edit: the endpoint, against stock transformers.

The baselines are given the endpoint's own prompts, each distinct one once, and generate as many tokens as it
scored or wrote. `--sample N` times one `generate` each on every Nth request, and scales up.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import psutil
import torch
from timing import scratch, seconds
from transformers import AutoModelForCausalLM, AutoTokenizer, ContinuousBatchingConfig

import toolcourse as tc
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import Json
from toolcourse.evals.measurement import Measurement
from toolcourse.local import prompts
from toolcourse.local.conversation import parse
from toolcourse.local.engine import best_device
from toolcourse.local.tokens import Tokens
from toolcourse.paths import data_file

Job = tuple[list[int], int]  # a prompt, and the tokens to generate


def endpoint(name: str, edited: list[Json]) -> tuple[Measurement, float]:
    model, found = tc.connect("local", model=name), []
    requests = tc.read_requests(data_file("payroll_requests.csv"))
    tc.measure(model, tc.read_tools(data_file("payroll_rewritten.json")), requests[:2])
    took = seconds(lambda: found.append(tc.measure(model, edited, requests)))
    [server] = [child for child in psutil.Process().children() if "toolcourse.local" in child.cmdline()]
    print(f"Endpoint: {took:.1f} s, {server.memory_info().rss / 1e9:.1f} GB resident", flush=True)
    server.kill()
    return found[0], took


def stages(result: Measurement, tokens: Tokens) -> list[list[Job]]:
    """Gate, pick and reply, each with a job for every request; then the one blank request."""
    gates, picks, replies = [], [], []
    for row in result.rows:
        asked = parse(
            {"tools": list(result.tools), "messages": [{"role": "user", "content": row.request.text}]}
        )
        tool = next((tool for tool in result.tools if tool["name"] in row.called), None)
        names = [tokens.encode(f" {tool['name']}") for tool in result.tools]
        to_tell_apart = next(
            n for n, column in enumerate(zip(*names, strict=False), 1) if len(set(column)) > 1
        )
        gates.append((tokens.chat(prompts.gate(asked)), to_tell_apart))
        if tool:
            picks.append((tokens.chat(prompts.pick(asked)), to_tell_apart))
        written = row.usage["output_tokens"] - (len(tokens.encode(tool["name"])) if tool else 0)
        replies.append(
            (tokens.chat(prompts.arguments(asked, tool) if tool else prompts.answer(asked)), written)
        )
    return [gates, picks, replies, [(tokens.chat(prompts.pick(prompts.blank(asked))), to_tell_apart)]]


def generate(model: Any, jobs: Sequence[Job]) -> None:
    longest, new = max(len(prompt) for prompt, _ in jobs), max(count for _, count in jobs)
    ids = torch.tensor([[0] * (longest - len(prompt)) + prompt for prompt, _ in jobs])
    mask = torch.tensor([[0] * (longest - len(prompt)) + [1] * len(prompt) for prompt, _ in jobs])
    model.generate(
        ids.to(model.device), attention_mask=mask.to(model.device), max_new_tokens=new, do_sample=False
    )


def continuous(model: Any, jobs: Sequence[Job]) -> None:
    """transformers' paged batching, which shares prefixes."""
    config = model.generation_config
    config.update(max_new_tokens=max(count for _, count in jobs), do_sample=False)
    paging = ContinuousBatchingConfig(page_size=32, num_blocks=512, max_batch_tokens=384)
    outputs = model.generate_batch([prompt for prompt, _ in jobs], config, paging)
    if len(outputs) < len(jobs) or not all(output.generated_tokens for output in outputs.values()):
        raise RuntimeError("generate_batch did not answer every prompt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=LOCAL_MODEL)
    parser.add_argument("--precision", help="float32 stands for a CPU without native bfloat16")
    parser.add_argument("--sample", type=int, default=1)
    parser.add_argument("--baselines", nargs="*", default=["single", "padded", "continuous"])
    chosen = parser.parse_args()
    os.environ["TOOLCOURSE_PRECISION"] = chosen.precision or ""
    tools = tc.read_tools(data_file("payroll_rewritten.json"))
    edited = [tool | {"description": "Read only. " + tool["description"]} for tool in tools]
    result, ours = endpoint(chosen.model, edited)
    if not chosen.baselines:
        return
    device, dtype = best_device()
    model: Any = AutoModelForCausalLM.from_pretrained(chosen.model, dtype=chosen.precision or dtype)
    work = stages(result, Tokens(AutoTokenizer.from_pretrained(chosen.model)))
    generate(model.to(device), work[-1])  # warm, as the endpoint was

    def single(jobs: list[Job]) -> float:
        timed = jobs[:: chosen.sample]
        return sum(seconds(partial(generate, model, [job])) for job in timed) * len(jobs) / len(timed)

    ways: dict[str, Callable[[list[Job]], float]] = {
        "single": single,
        "padded": lambda jobs: seconds(partial(generate, model, jobs)),
        "continuous": lambda jobs: seconds(partial(continuous, model, jobs)),
    }
    for name in chosen.baselines:
        took = sum(ways[name](jobs) for jobs in work if jobs)
        print(f"{name}: {took:.0f} s, {took / ours:.1f}x the endpoint's time", flush=True)


if __name__ == "__main__":
    with scratch():
        main()

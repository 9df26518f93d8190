"""Ask the model to rewrite the most confused tools, and measure the result on requests that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING

from toolcourse.api.rules import anthropic_defined
from toolcourse.api.schemas import properties
from toolcourse.base import InputError, Json, Source
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement, Row
from toolcourse.evals.selection import check_inputs, measure, observe
from toolcourse.toolsets.descriptions import text_of
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from anthropic.types import Message

    from toolcourse.client.model import Model

FEWEST_REQUESTS = 4
MOST_EXAMPLES = 8  # for each tool, in one prompt
FEWEST_WORDS, MOST_WORDS = 4, 400


@dataclass(frozen=True)
class Rewrite:
    """`reply` is the model's, word for word. With a `problem`, the tool keeps its description."""

    tool: str
    before: str
    prompt: str
    reply: str
    problem: str = ""


@dataclass(frozen=True, repr=False)
class Suggestion:
    """`comparison` is on the held-out requests alone, and is None when there was nothing to measure."""

    original: Measurement
    held_out: tuple[int, ...]
    rewrites: tuple[Rewrite, ...]
    comparison: Comparison | None

    @property
    def source(self) -> Source:
        return self.original.source

    @property
    def verdict(self) -> str:
        if not self.rewrites:
            return "Nothing to rewrite: no description is at fault on the requests kept for the prompt."
        if not (found := self.comparison):
            return "The model gave no usable description, so nothing was measured. Try a larger model."
        if not found.gain:
            return "The rewrite made no net difference on the held-out requests."
        change = f"{'gained' if found.gain > 0 else 'lost'} {abs(found.gain):.3g} points"
        doubt = "" if found.p_value < 0.05 else ", which could be chance"
        return f"The rewrite {change} on the held-out requests{doubt}."

    def to_json(self) -> Json:
        """What `toolcourse suggest --json` prints."""
        return {
            "model": self.source.model,
            "backend": self.source.backend,
            "verdict": self.verdict,
            "rewrites": [vars(rewrite) for rewrite in self.rewrites],
            "held_out": [self.original.requests[index].text for index in self.held_out],
            "comparison": self.comparison and self.comparison.to_json(),
            "original": self.original.to_json(),
        }

    def __repr__(self) -> str:
        return f"{self.verdict} {self.source}."


def suggest(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    *,
    both_orders: bool = False,
    system: str | None = None,
) -> Suggestion:
    """Half of the requests choose the pair and go in the prompt. The other half judge the result."""
    check_inputs(tools, requests)
    held_out = hold_out(requests)
    original = measure(model, tools, requests, both_orders=both_orders, system=system)
    place = {index: n for n, index in enumerate(held_out)}
    shown = original.where(lambda row: row.index not in place)
    pair = most_confused(shown)
    # One description to a request: a small model cannot be relied on for two, or for a format.
    prompts = [_prompt(tool, [other for other in pair if other is not tool], shown) for tool in pair]
    replies = model.ask_all([{"messages": [{"role": "user", "content": prompt}]} for prompt in prompts])
    rewrites = tuple(map(_rewrite, pair, prompts, replies))
    usable = {rewrite.tool: rewrite.reply.strip() for rewrite in rewrites if not rewrite.problem}
    if not usable:
        return Suggestion(original, held_out, rewrites, None)
    changed = [t | {"description": usable[t["name"]]} if t.get("name") in usable else t for t in tools]
    after = measure(model, changed, [requests[i] for i in held_out], both_orders=both_orders, system=system)
    rows = tuple(replace(row, index=place[row.index]) for row in original.rows if row.index in place)
    return Suggestion(original, held_out, rewrites, Comparison(replace(original, rows=rows), after))


def hold_out(requests: Sequence[Request]) -> tuple[int, ...]:
    """The places of every second request for each tool. Repeats of one request stay on one side."""
    wordings = [" ".join(request.text.casefold().split()) for request in requests]
    by_tool = sorted(range(len(requests)), key=lambda index: sorted(requests[index].expected))
    held = dict(zip(dict.fromkeys(wordings[index] for index in by_tool), cycle([False, True])))
    if len(held) < FEWEST_REQUESTS:
        raise InputError(
            f"Half of the requests are held out, so at least {FEWEST_REQUESTS} different ones are needed. "
            "Twenty or more are better."
        )
    return tuple(index for index, wording in enumerate(wordings) if held[wording])


def most_confused(measurement: Measurement) -> list[Json]:
    """The two tools most often taken for each other or, if there are none, the one in the most misses."""
    yours = {tool["name"]: tool for tool in measurement.tools if not anthropic_defined(tool)}
    counts = Counter(tuple(sorted(yours.keys() & set(row.cell))) for row in measurement.misses)
    worst = max(counts, key=lambda names: (len(names), counts[names]), default=())
    return [yours[name] for name in worst]


def _prompt(tool: Json, others: list[Json], shown: Measurement) -> str:
    name = tool["name"]
    rows = sorted(shown.answered, key=lambda row: row.outcome == "hit")  # the misses teach the most
    wanted = [row for row in rows if name in row.request.expected]
    strays = [row for row in rows if name in row.called and name not in row.request.expected]
    boundary = "".join(f", and when to use {other['name']} instead" for other in others)
    lines = [
        f"A model keeps making mistakes with the tool {name}.",
        f"Its description now: {text_of(tool) or '(none)'}",
        f"Its parameters: {', '.join(properties(tool.get('input_schema'))) or '(none)'}",
        *(f"It is confused with {other['name']}: {text_of(other)}" for other in others),
        *_examples(f"{name} is right for requests such as:", wanted),
        *_examples(f"{name} is wrong for requests such as:", strays),
        f"Write a better description of {name}. Say what it does, which kinds of request it is for"
        f"{boundary}. Invent nothing, and copy no ids. Reply with the description alone.",
    ]
    return "\n".join(lines)


def _examples(heading: str, rows: list[Row]) -> list[str]:
    texts = list(dict.fromkeys(row.request.text for row in rows))[:MOST_EXAMPLES]
    return [heading, *(f"- {text}" for text in texts)] if texts else []


def _rewrite(tool: Json, prompt: str, reply: "Message | Exception") -> Rewrite:
    if isinstance(reply, Exception):
        return Rewrite(tool["name"], text_of(tool), prompt, "", str(reply))
    said = "".join(block.text for block in reply.content if block.type == "text")
    problem = observe(reply).get("error") or _problem(said.strip(), text_of(tool), reply.stop_reason)
    return Rewrite(tool["name"], text_of(tool), prompt, said, problem)


def _problem(said: str, before: str, stop: str | None) -> str:
    if stop == "refusal":
        return "The model declined."
    if said == before:
        return "The reply only repeats the description."
    if said.startswith(("{", "[", "```")):
        return "The reply is code or JSON, and not a description."
    # Scripts that are written without spaces are measured by their length.
    if not FEWEST_WORDS <= max(len(said.split()), len(said) // 8) <= MOST_WORDS:
        return "The reply is too short or too long to be a description."
    return ""

"""Ask the model to rewrite the most confused tools, and measure the result on requests that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING

from toolcourse.api.rules import anthropic_defined
from toolcourse.api.schemas import properties
from toolcourse.base import InputError, Json, Source, digest
from toolcourse.evals import asking
from toolcourse.evals.attempt import Attempt, identity
from toolcourse.evals.comparison import NOT_SHOWN, Comparison
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import source_with, warning_of
from toolcourse.evals.selection import measure
from toolcourse.toolsets.descriptions import text_of
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

FEWEST_REQUESTS = 4
MOST_EXAMPLES = 8  # for each tool, in one prompt
FEWEST_WORDS, MOST_WORDS = 4, 400


@dataclass(frozen=True)
class Rewrite:
    """`reply` is the model's, word for word. With a `problem`, the tool keeps its description."""

    tool: str
    before: str
    problem: str
    attempt: Attempt

    @property
    def prompt(self) -> str:
        return self.attempt.request.text

    @property
    def reply(self) -> str:
        return self.attempt.said

    def to_json(self) -> Json:
        return {name: getattr(self, name) for name in ("tool", "before", "prompt", "reply", "problem")}


@dataclass(frozen=True, repr=False)
class Suggestion:
    """`tools` is the rewritten set, and `comparison` is on the held-out requests alone.

    Both are None when the model gave nothing to measure.
    """

    original: Measurement
    held_out: tuple[int, ...]
    rewrites: tuple[Rewrite, ...]
    comparison: Comparison | None
    tools: list[Json] | None = None

    @property
    def source(self) -> Source:
        lost = [rewrite.attempt for rewrite in self.rewrites if rewrite.attempt.failure]
        after = self.comparison.after.errors if self.comparison else []
        return source_with(self.original.answered_by, [*self.original.errors, *lost, *after])

    @property
    def warning(self) -> str:
        return warning_of(self.source)

    @property
    def verdict(self) -> str:
        if self.warning:
            return "There were errors, so there is no verdict on a rewrite."
        if not self.rewrites and any(row.index in self.held_out for row in self.original.misses):
            return "Every miss is in the held-out half, which the model may not see. Add more like them."
        if not self.rewrites:
            return "Nothing to rewrite: no description is at fault on these requests."
        if not (found := self.comparison):
            return "The model gave no usable description, so nothing was measured. Try a larger model."
        if not found.gain:
            return "The rewrite made no net difference on the held-out requests."
        change = f"{'gained' if found.gain > 0 else 'lost'} {abs(found.gain):.3g} points"
        doubt = ", which could be chance" if found.verdict == NOT_SHOWN else ""
        return f"The rewrite {change} on the held-out requests{doubt}."

    def to_json(self) -> Json:
        """What `toolcourse suggest --json` prints."""
        return {
            "model": self.source.model,
            "backend": self.source.backend,
            "verdict": self.verdict,
            "rewrites": [rewrite.to_json() for rewrite in self.rewrites],
            "held_out": [self.original.requests[index].text for index in self.held_out],
            "comparison": self.comparison and self.comparison.to_json(),
            "original": self.original.to_json(),
        }

    def __repr__(self) -> str:
        return f"{self.verdict} {self.source}. {self.warning}".strip()


def suggest(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    *,
    both_orders: bool = False,
    system: str | None = None,
) -> Suggestion:
    """Half of the requests choose the pair and go in the prompt. The other half judge the result."""
    plan = asking.planned(requests, tools, both_orders=both_orders)
    asking.check_tools(tools, requests)
    held_out = hold_out(requests)
    place = {index: n for n, index in enumerate(held_out)}
    with model.experiment("suggest", asking.first_bodies(plan, system), turns=1.5 + 2 / len(plan)):
        original = measure(model, tools, requests, both_orders=both_orders, system=system)
        rewrites = _rewrites(model, original.where(lambda row: row.index not in place))
        usable = {rewrite.tool: rewrite.reply.strip() for rewrite in rewrites if not rewrite.problem}
        if not usable:
            return Suggestion(original, held_out, rewrites, None)
        changed = [t | {"description": usable[t["name"]]} if t.get("name") in usable else t for t in tools]
        unseen = [requests[index] for index in held_out]
        after = measure(model, changed, unseen, both_orders=both_orders, system=system)
    rows = tuple(replace(row, index=place[row.index]) for row in original.rows if row.index in place)
    return Suggestion(original, held_out, rewrites, Comparison(replace(original, rows=rows), after), changed)


def hold_out(requests: Sequence[Request]) -> tuple[int, ...]:
    """The places of half of each tool's requests. A hash picks them, so the table's order plays no part."""
    wordings = [identity(request) for request in requests]
    digests = {wording: digest(ascii(wording)) for wording in wordings}
    by_tool = sorted((sorted(r.expected), digests[w], w) for r, w in zip(requests, wordings, strict=True))
    held = dict(zip(dict.fromkeys(wording for *_, wording in by_tool), cycle([False, True])))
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


def _examples(heading: str, rows: list[Attempt]) -> list[str]:
    texts = list(dict.fromkeys(row.request.text for row in rows))[:MOST_EXAMPLES]
    return [heading, *(f"- {text}" for text in texts)] if texts else []


def _rewrites(model: "Model", shown: Measurement) -> tuple[Rewrite, ...]:
    """One description to a request: a small model cannot be relied on for two, or for a format."""
    pair = most_confused(shown)
    prompts = [_prompt(tool, [other for other in pair if other is not tool], shown) for tool in pair]
    return tuple(
        Rewrite(t["name"], text_of(t), row.error or _problem(row.said.strip(), text_of(t)), row)
        for t, row in zip(pair, asking.ask_prompts(model, prompts), strict=True)
    )


def _problem(said: str, before: str) -> str:
    if said == before:
        return "The reply only repeats the description."
    if said.startswith(("{", "[", "```")):
        return "The reply is code or JSON, and not a description."
    # Scripts that are written without spaces are measured by their length.
    if not FEWEST_WORDS <= max(len(said.split()), len(said) // 8) <= MOST_WORDS:
        return "The reply is too short or too long to be a description."
    return ""

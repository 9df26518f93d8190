"""A first table of requests, written by a model for a person to edit.

A small model cannot be relied on for a format, so each prompt asks for a few plain lines, and code checks
what comes back.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from toolcourse.api.rules import anthropic_defined
from toolcourse.api.schemas import argument_problems, properties
from toolcourse.base import CourseError, InputError, Json, Source
from toolcourse.evals import asking
from toolcourse.evals.attempt import Attempt, identity
from toolcourse.evals.report import who_answered
from toolcourse.toolsets.descriptions import text_of
from toolcourse.toolsets.requests import NONE, Request
from toolcourse.toolsets.words import words

if TYPE_CHECKING:
    from toolcourse.client.model import Model

PLAIN, PARAPHRASED, NEAR_MISS = "plain", "paraphrased", "near-miss"
MOST_EACH = 10
SPARE = 1  # lines asked for beyond those wanted, since some will be dropped
COPIED = 3  # words in a row from a description, small words aside
LONGEST = 400  # characters
MOST_NAMED, LONGEST_NAMED = 20, 120  # tools in the list that opens each prompt, and characters for each
_ITEM = re.compile(r"\s*(?:\d+[.)]|[-*•])\s+(.*)")


class _Brief(NamedTuple):
    """What one prompt asks for. `tool` is None for requests that need no call."""

    kind: str
    tool: Json | None
    wanted: int
    prompt: str


@dataclass(frozen=True, repr=False)
class Draft:
    """`dropped` counts, by reason, what the model wrote and the checks turned away."""

    requests: list[Request]
    dropped: dict[str, int]
    uncovered: list[str]
    source: Source

    def to_json(self) -> Json:
        """What `toolcourse draft --json` prints."""
        return {
            "model": self.source.model,
            "backend": self.source.backend,
            "requests": len(self.requests),
            "kinds": dict(Counter(request.tags["kind"] for request in self.requests)),
            "with_arguments": sum(bool(request.arguments) for request in self.requests),
            "dropped": self.dropped,
            "uncovered": self.uncovered,
        }

    def __repr__(self) -> str:
        found = self.to_json()
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in found["kinds"].items())
        lines = [f"Requests: {len(self.requests):,} ({kinds}). With arguments: {found['with_arguments']:,}."]
        lines += [f"Dropped, as {reason}: {count:,}." for reason, count in self.dropped.items()]
        lines += [f"No usable request for: {', '.join(self.uncovered)}."] * bool(self.uncovered)
        return "\n".join([*lines, f"Written by {self.source}."])


def draft(model: "Model", tools: Sequence[Json], *, each: int = 2, system: str | None = None) -> Draft:
    """Up to `each` plain, paraphrased and near-miss requests for every tool, and some that need no tool."""
    asking.check_tools(tools)
    if not 1 <= each <= MOST_EACH:
        raise InputError(f"The number of requests of each kind must be from 1 to {MOST_EACH}.")
    own = {tool["name"]: tool for tool in tools if not anthropic_defined(tool)}
    if not own:
        raise InputError("These tools have no descriptions of yours to test, so there is nothing to draft.")
    briefs = list(_briefs(list(own.values()), each, system))
    bodies = [{"messages": Request(brief.prompt, ()).messages} for brief in briefs]
    with model.experiment("draft", bodies, turns=1 + each):
        replies = _whole(asking.ask_prompts(model, [brief.prompt for brief in briefs]))
        source = who_answered(replies)
        requests, dropped = _usable(briefs, replies)
        if not requests:
            raise CourseError(f"{model.name} wrote no usable request. Try a larger model.")
        requests = _with_arguments(model, requests, own, system)
    covered = {name for request in requests for name in request.expected}
    return Draft(requests, dict(dropped), [name for name in own if name not in covered], source)


def _whole(rows: list[Attempt]) -> list[Attempt]:
    """A table with gaps would stand in the way of the complete one, since no file is ever replaced."""
    for row in rows:
        if row.failure:
            raise row.failure
    return rows


def _briefs(tools: list[Json], each: int, system: str | None) -> Iterator[_Brief]:
    # Every prompt shows the set: alone, a bike scheme's "station info" is taken for a radio station's.
    able = "".join(f"\n- {textwrap.shorten(_told(tool), LONGEST_NAMED)}" for tool in tools[:MOST_NAMED])
    setting = f"You are writing test messages that a user might type to an assistant. It can:{able}\n"
    setting += f"It has been told: {system}\n" if system else ""
    vocabulary = {tool["name"]: {*words(_told(tool))} for tool in tools}

    def brief(kind: str, tool: Json | None, count: int, wish: str) -> _Brief:
        job = f"The job: {_told(tool)}\n" if tool else ""
        prompt = (
            f"{setting}All of these belong to one service, and so must the messages.\n\n{job}"
            f"Write {count + SPARE} different messages. {wish}{_values(tool) if tool else ''}\n"
            "Each is short, in the user's voice, and names no tool. Reply with a numbered list alone."
        )
        return _Brief(kind, tool, count, prompt)

    def nearest(tool: Json) -> Json:
        mine, others = vocabulary[tool["name"]], (other for other in tools if other is not tool)
        return max(others, key=lambda t: len(mine & (its := vocabulary[t["name"]])) / (1 + len(its)))

    for tool in tools:
        yield brief(PLAIN, tool, each, "Each asks directly for that job, in everyday words.")
        yield brief(PARAPHRASED, tool, each, "Each asks for that job casually, in quite different words.")
        if len(tools) > 1:
            wish = (
                f"Each first says that this is already done: {_told(nearest(tool))} Then it asks for the job."
            )
            yield brief(NEAR_MISS, tool, each, wish)
    wish = "Each asks for none of those things: it asks what a term in this field means, or for advice."
    yield brief(NONE, None, min(MOST_EACH, each * max(2, len(tools) // 2)), wish)


def _told(tool: Json) -> str:
    """The name is given as words, so that the model has no identifier to copy."""
    name = re.sub(r"[_-]+", " ", tool["name"])
    return f"{name}. {' '.join(text_of(tool).split())}".strip()


def _values(tool: Json) -> str:
    schema = tool.get("input_schema") or {}
    fields = properties(schema)
    needed = []
    for name in schema.get("required") or ():
        field = fields[name] if isinstance(fields.get(name), dict) else {}
        about = " or ".join(map(str, field.get("enum", ()))) or field.get("description")
        needed.append(name.replace("_", " ") + (f" ({about})" if about else ""))
    return f" Each states a realistic, specific value for: {'; '.join(needed)}." if needed else ""


def _usable(briefs: list[_Brief], replies: list[Attempt]) -> tuple[list[Request], Counter[str]]:
    every = {brief.tool["name"] for brief in briefs if brief.tool}
    names = {name for name in every if not name.islower() or not name.isalpha()}
    kept: dict[str, Request] = {}
    dropped: Counter[str] = Counter()
    for brief, reply in zip(briefs, replies, strict=True):
        full = len(kept) + brief.wanted
        dropped.update(["the reply was cut off or refused"] * bool(reply.error))
        lines = [] if reply.error else _lines(reply.said)
        for line in sorted(lines, key=lambda line: _kind(line, brief) != brief.kind):
            expected = (brief.tool["name"],) if brief.tool else ()
            request = Request(line, expected, {"kind": _kind(line, brief)})
            repeated = identity(request) in kept
            if fault := "it repeats another" if repeated else _fault(line, brief.tool, names):
                dropped[fault] += 1
            elif len(kept) < full:
                kept[identity(request)] = request
    return list(kept.values()), dropped


def _lines(said: str) -> list[str]:
    """The items of a list, or every line if there is no list."""
    lines = [line for line in said.splitlines() if line.strip()]
    items = [found[1] for line in lines if (found := _ITEM.fullmatch(line))] or lines
    return [re.sub(r'^["“]([^"“”]*)["”]$', r"\1", item.replace("**", "").strip()) for item in items]


def _fault(line: str, tool: Json | None, identifiers: set[str]) -> str:
    if not 8 <= len(line) <= LONGEST or line.endswith(":") or line.startswith(("{", "[", '"', "`", "<", "#")):
        return "it is not a request"
    if set(re.findall(r"[\w-]+", line)).intersection(identifiers):
        return "it names a tool"
    if tool and _runs(line) & _runs(text_of(tool)):
        return "it copies the description"
    return ""


def _runs(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return {tuple(found[start : start + COPIED]) for start in range(len(found) - COPIED + 1)}


def _kind(line: str, brief: _Brief) -> str:
    """A request that holds the whole of its tool's name is no paraphrase, whatever was asked for."""
    named = brief.tool is not None and {*words(brief.tool["name"])} <= {*words(line)}
    return PLAIN if brief.kind == PARAPHRASED and named else brief.kind


def _with_arguments(
    model: "Model", requests: list[Request], tools: dict[str, Json], system: str | None
) -> list[Request]:
    """The model is offered the one right tool, and its call says which words of the request go where."""
    plan = [
        Attempt(request, index, tools=[tools[name]])
        for index, request in enumerate(requests)
        for name in request.expected
        if properties(tools[name].get("input_schema"))
    ]
    told = "\n\n".join(filter(None, [system, "Answer by calling the tool."]))
    found = {}
    for row in _whole(asking.ask_first_turns(model, plan, asking.first_bodies(plan, told))):
        if row.outcome == "hit" and isinstance(given := row.calls[0]["input"], dict):
            found[row.index] = _stated(
                given, row.tools[0]["input_schema"], f"{system or ''}\n{row.request.text}"
            )
    return [replace(request, arguments=found.get(index) or None) for index, request in enumerate(requests)]


def _stated(given: Json, schema: Json, words_given: str) -> Json:
    """The valid arguments that the model was told. One that it chose is a guess, and unfair to expect."""
    loose: Json = schema | {"required": []}
    return {
        name: value
        for name, value in given.items()
        if name in properties(schema)
        and _occurs(value, words_given)
        and not argument_problems(loose, {name: value})
    }


def _occurs(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        items = list(value.values()) if isinstance(value, dict) else value
        return bool(items) and all(_occurs(item, text) for item in items)
    literal = str(value) if type(value) in (str, int, float) else ""
    return any(map(str.isalnum, literal)) and bool(
        re.search(rf"(?<![\w/-]){re.escape(literal)}(?![\w/-])", text)
    )

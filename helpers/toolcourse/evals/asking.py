"""The two ways to run attempts: a first turn alone, which can be batched, and a whole conversation."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from toolcourse.api.messages import text_in
from toolcourse.api.rules import tool_errors
from toolcourse.base import InputError, Json, Source
from toolcourse.client.errors import RequestFailed
from toolcourse.evals.attempt import Attempt, Exchange
from toolcourse.harness.content import sendable
from toolcourse.harness.loop import WHOLE_REPLY, Asks
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from anthropic.types import Message

    from toolcourse.client.model import Model

MOST_ATTEMPTS = 400_000


def check_tools(tools: Sequence[Json], requests: Sequence[Request] = ()) -> None:
    """Refuse, before anything is paid for, what could only fail or mislead."""
    if not tools or not all(isinstance(tool, dict) for tool in tools):
        raise InputError("The tools must be a list of definitions. read_tools() makes one from a file.")
    if errors := tool_errors(tools):
        raise InputError(f"The API would reject these tools. {errors[0]}\nlint lists every fault.")
    names = {tool.get("name") for tool in tools}
    if unknown := sorted({name for request in requests for name in request.expected} - names):
        raise InputError(f"A request expects {unknown[0]!r}, which is not in the tool set.")


def planned(
    requests: Sequence[Request], tools: Sequence[Json] = (), trials: int = 1, both_orders: bool = False
) -> list[Attempt]:
    """The attempts to make: one order at a time, so that neighbours share a prefix that can be cached."""
    if not requests or not all(isinstance(request, Request) for request in requests):
        raise InputError("The requests must be a list of Request. read_requests() makes one from a file.")
    orders = [list(tools), list(tools)[::-1]][: 2 if both_orders and len(tools) > 1 else 1]
    if not 1 <= trials <= MOST_ATTEMPTS / (len(requests) * len(orders)):
        raise InputError(f"Trials must be 1 or more, and one run makes at most {MOST_ATTEMPTS:,} attempts.")
    return [
        Attempt(request, index, bool(order), trial, tools=offered)
        for order, offered in enumerate(orders)
        for trial in range(trials)
        for index, request in enumerate(requests)
    ]


def in_table_order(rows: Sequence[Attempt]) -> list[Attempt]:
    return sorted(rows, key=lambda row: (row.index, row.swapped, row.trial))


def take_of(label: str, repeat: int) -> str:
    """What keeps the recordings of identical requests apart."""
    return f"{label} trial {repeat + 1}".strip() if repeat else label


def first_bodies(
    plan: Sequence[Attempt], system: str | list[Json] | None, take: str = "", **options: Any
) -> list[Json]:
    """What to send for each attempt's first turn."""
    seen: Counter[tuple[str, bool]] = Counter()
    bodies = []
    for row in plan:
        messages = row.request.messages
        key = json.dumps(messages), row.swapped
        optional = {"tools": row.tools, "system": system, "take": take_of(take, seen[key])}
        bodies.append({"messages": messages, **options} | {k: v for k, v in optional.items() if v})
        seen[key] += 1
    return bodies


def ask_first_turns(
    model: "Model", plan: Sequence[Attempt], bodies: Sequence[Json], batch: bool = False
) -> list[Attempt]:
    """One reply for each attempt. No tool is run: the call itself is the observation."""
    sent = [{name: value for name, value in body.items() if name != "take"} for body in bodies]
    known = [_known(row.exchanges, body) for row, body in zip(plan, sent, strict=True)]
    asked = iter(model.ask_all([body for body, had in zip(bodies, known, strict=True) if not had], batch))
    replies = [reply or next(asked) for reply in known]
    return [_first_turn(*each, model.source) for each in zip(plan, sent, replies, strict=True)]


def ask_prompts(model: "Model", prompts: Sequence[str], **options: Any) -> list[Attempt]:
    """One reply to each prompt, with no tools on offer."""
    plan = [Attempt(Request(prompt, ()), index) for index, prompt in enumerate(prompts)]
    return ask_first_turns(model, plan, first_bodies(plan, None, **options))


def _first_turn(row: Attempt, body: Json, reply: "Message | RequestFailed", source: Source) -> Attempt:
    if isinstance(reply, RequestFailed):
        return _lost(row, body["messages"], reply, source)
    found: Json = sendable(reply.to_dict(warnings=False))
    turn = {"role": "assistant", "content": found.get("content") or []}
    said = text_in(turn)
    stop, usage = str(found.get("stop_reason")), found.get("usage") or {}
    transcript = Transcript(
        row.request.text, [*body["messages"], turn], said, stop, [usage], getattr(reply, "source", source)
    )
    row = replace(row, exchanges=(Exchange(source, body, reply),)).ended(transcript)
    if row.error or stop in WHOLE_REPLY:
        return row
    return replace(row, calls=(), error=f"The reply stopped for a reason that is not known ({stop[:80]}).")


def converse(model: "Model", row: Attempt, take: str, talk: Callable[[Asks], Transcript]) -> Attempt:
    """One whole conversation. Any turn that is among the attempt's `exchanges` is not asked again."""
    asker = _Asker(model, take, row.exchanges)
    try:
        transcript = talk(asker)
    except RequestFailed as failure:
        row = _lost(row, asker.latest, failure, model.source)
    else:
        row = row.ended(transcript)
    return replace(row, exchanges=tuple(asker.made))


def _lost(row: Attempt, messages: list[Json], failure: RequestFailed, source: Source) -> Attempt:
    transcript = Transcript(row.request.text, messages, "", str(failure).partition("\n")[0], [], source)
    return replace(row, transcript=transcript, error=str(failure), failure=failure, exchanges=())


def _known(exchanges: Sequence[Exchange], body: Json) -> "Message | None":
    return next((exchange.reply for exchange in exchanges if exchange.body == body), None)


@dataclass
class _Asker:
    """The model, as one attempt sees it."""

    model: "Model"
    take: str
    shared: Sequence[Exchange]
    made: list[Exchange] = field(default_factory=list)
    latest: list[Json] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return self.model.source

    def ask(self, *, take: str = "", **request: Any) -> "Message":
        body = request | {"messages": list(request["messages"])}  # a loop may go on adding to its list
        self.latest = body["messages"]
        reply = _known(self.shared, body) or self.model.ask(take=take or self.take, **body)
        self.made.append(Exchange(self.source, body, reply))
        return reply

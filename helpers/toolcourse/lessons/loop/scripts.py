"""Scripted replies, served to the real SDK, for finding a loop's faults. No model wrote them."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.messages import blocks_of, text_in
from toolcourse.base import Json
from toolcourse.client.sdk import client_over
from toolcourse.lessons.kit.checking import Incorrect, expect, trying
from toolcourse.worlds.world import define, text

MAX_TURNS = 5
QUESTION = {"role": "user", "content": "How much stock is there?"}
REQUEST = {
    "model": "scripted",
    "max_tokens": 1024,
    "system": "Be brief.",
    "tools": [define(name, "Counts stock.", item=text("An item.")) for name in ("count", "broken")],
}
THINKING = [
    {"type": "thinking", "thinking": "Count first.", "signature": "c2lnbmVk"},
    {"type": "redacted_thinking", "data": "aGlkZGVu"},
]
CUT_SHORT = (
    "max_tokens",
    "refusal",
    "model_context_window_exceeded",
    "schema_enforcement_failed",
    "some_new_reason",
)


def said(words: str) -> Json:
    return {"type": "text", "text": words}


def call(item: str, name: str = "count") -> Json:
    return {"type": "tool_use", "id": f"toolu_{item}", "name": name, "input": {"item": item}}


def reply(stop_reason: str, *content: Json) -> Json:
    return {"stop_reason": stop_reason, "content": list(content)}


def paused(n: int) -> Json:
    search = {"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": "web_search", "input": {"query": "q"}}
    return reply("pause_turn", search)


DONE = reply("end_turn", said("Done."))


@dataclass(frozen=True)
class Script:
    """A right loop asks for every one of `replies`, and for no more."""

    case: str
    replies: list[Json]


SCRIPTS = [
    Script("an answer with no call", [DONE]),
    Script("two rounds of calls", [reply("tool_use", call("pen")), reply("tool_use", call("ink")), DONE]),
    Script("three calls in one reply", [reply("tool_use", said("Counting."), *map(call, "abc")), DONE]),
    Script("a handler that raises", [reply("tool_use", call("pen", "broken"), call("ink")), DONE]),
    Script("a call to a tool that does not exist", [reply("tool_use", call("pen", "missing")), DONE]),
    Script("thinking before a call", [reply("tool_use", *THINKING, call("pen")), DONE]),
    Script("an empty last reply", [reply("tool_use", call("pen")), reply("end_turn")]),
    Script("a stop sequence", [reply("stop_sequence", said("Done."))]),
    Script("a paused turn", [paused(0), DONE]),
    *(Script(f"a call cut off by {why}", [reply(why, said("Counting."), call("pe"))]) for why in CUT_SHORT),
    Script("a model that calls for ever", [reply("tool_use", call(f"box{n}")) for n in range(MAX_TURNS)]),
    Script("a turn that pauses for ever", [paused(n) for n in range(MAX_TURNS)]),
]


class Performance:
    """One loop meeting one script. It raises `Incorrect` at the first fault, and names it."""

    def __init__(self, script: Script) -> None:
        self.replies, self.case = script.replies, script.case
        self.endless = script.replies[-1]["stop_reason"] in ("tool_use", "pause_turn")
        self.asked = 0
        self.counted: list[str] = []

    def judge(self, loop: Callable[..., Any]) -> None:
        handlers = {"count": self._count, "broken": self._broken}
        mistakes: dict[type[BaseException], str] = {
            TimeoutError: "The handler's exception got out. Catch it, and send a result with is_error.",
        }
        with client_over(self._respond) as client, _no_logs(), trying(self.case, mistakes):
            last = loop(client, [dict(QUESTION)], handlers, max_turns=MAX_TURNS, **REQUEST)
        self._judge_ending(last)

    def _judge_ending(self, last: Any) -> None:
        expect(self.asked, "Your loop sent no request. Use the client that it is given.")
        stop = self.replies[self.asked - 1]["stop_reason"]
        expect(
            self.asked == len(self.replies),
            f"Your loop stops too soon, after request {self.asked}, whose stop_reason was {stop}.",
        )
        returned = getattr(last, "id", None)
        when = "At the limit, return" if self.endless else "Return"
        expect(
            returned == f"msg_{self.asked}",
            f"{when} the last reply as the SDK gave it, and not {type(last).__name__}.",
        )

    def _count(self, item: str) -> Json:
        stop = self.replies[self.asked - 1]["stop_reason"]
        expect(stop not in CUT_SHORT, "Your loop runs a cut-off call. Its arguments may be half written.")
        expect(item not in self.counted, "Your loop runs one call twice.")
        self.counted.append(item)
        return {"item": item, "stocked": True}

    def _broken(self, item: str) -> Json:
        raise TimeoutError

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        if self.asked == len(self.replies):
            limit = f"Your loop never stops, or stops late: it made more than max_turns={MAX_TURNS} requests."
            expect(not self.endless, limit)
            raise Incorrect(
                f"Your loop asks again after {self.replies[-1]['stop_reason']}. Return that reply."
            )
        self._judge_request(json.loads(request.content))
        self.asked += 1
        usage = {"input_tokens": 0, "output_tokens": 0}
        envelope = {"id": f"msg_{self.asked}", "type": "message", "role": "assistant", "usage": usage}
        return httpx2.Response(200, json=envelope | {"model": "scripted"} | self.replies[self.asked - 1])

    def _judge_request(self, body: Json) -> None:
        for name, value in REQUEST.items():
            expect(
                body.get(name) == value,
                f"Request {self.asked + 1} lacks the {name} that was passed in **request.",
            )
        messages = body["messages"]
        expect(
            messages[:1] == [QUESTION], "Your loop loses the question. Send the whole conversation each time."
        )
        earlier = [block for each in self.replies[: self.asked] for block in each["content"]]
        sent = [_without_nulls(block) for m in messages if m["role"] == "assistant" for block in blocks_of(m)]
        for block in earlier:
            kind = "thinking" if block in THINKING else block["type"]
            expect(
                block in sent, f"Your loop loses a {kind} block, or alters it. Send each reply back whole."
            )
        expect(
            sent == earlier, "Your loop repeats or reorders the model's blocks. Send each reply back once."
        )
        if self.asked:
            self._judge_results(blocks_of(self.replies[self.asked - 1], "tool_use"), messages)
        for fault in conversation_errors(messages):
            raise Incorrect(f"The API would refuse your request. {fault}")

    def _judge_results(self, calls: list[Json], messages: list[Json]) -> None:
        if not calls:
            expect(
                messages[-1]["role"] == "assistant",
                "A paused turn goes back as it is, with nothing after it.",
            )
        anywhere = {block.get("tool_use_id") for m in messages for block in blocks_of(m, "tool_result")}
        results = {block.get("tool_use_id"): block for block in blocks_of(messages[-1], "tool_result")}
        for each in calls:
            kind = "parallel result" if len(calls) > 1 else "result"
            expect(each["id"] in anywhere, f"Your loop drops a {kind}: {each['id']} has no tool_result.")
            expect(each["id"] in results, "Your loop splits the results. Send them all in one user message.")
            result, fails = results[each["id"]], each["name"] != "count"
            should = "should" if fails else "should not"
            expect(
                bool(result.get("is_error")) == fails, f"The result of {each['name']} {should} have is_error."
            )
            if not fails:
                wanted = each["input"] | {"stocked": True}
                expect(_data(result) == wanted, "A result must hold its own handler's value, as JSON text.")


def faults_of(loop: Callable[..., Any]) -> dict[str, str]:
    """For each script, the loop's first fault, or "" if it has none."""
    faults = {}
    for script in SCRIPTS:
        try:
            Performance(script).judge(loop)
            faults[script.case] = ""
        except Incorrect as fault:
            faults[script.case] = str(fault).removeprefix(f"Tried with {script.case}. ")
    return faults


def _without_nulls(block: Json) -> Json:
    return {key: value for key, value in block.items() if value is not None}


def _data(result: Json) -> object:
    try:
        return json.loads(text_in(result))
    except (KeyError, TypeError, ValueError):
        return None


@contextmanager
def _no_logs() -> Iterator[None]:
    """A good loop logs the failure that a script causes, and the traceback would look like the check's."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)

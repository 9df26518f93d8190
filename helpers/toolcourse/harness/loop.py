"""The agent loop: ask the model, run its calls, send back the results, and know when to stop."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import TYPE_CHECKING, Any, Protocol

from toolcourse.api.messages import as_sent, blocks_of
from toolcourse.api.models import INPUT_COUNTS
from toolcourse.base import CourseError, InputError, Json, Source
from toolcourse.harness.approval import fingerprint
from toolcourse.harness.content import sendable
from toolcourse.harness.tools import tool_result
from toolcourse.harness.transcript import Transcript

if TYPE_CHECKING:
    from anthropic.types import Message

# After any other stop reason the reply was cut short, and a call in it may be only half written.
WHOLE_REPLY = ("tool_use", "pause_turn", "end_turn", "stop_sequence")
USUAL_TURNS = 3
NOT_RUN = {
    "max_turns": "the conversation reached its limit of turns",
    "repeats": "the conversation reached its limit of identical calls",
}


class Asks(Protocol):
    """What the loop needs of a model."""

    @property
    def source(self) -> Source: ...

    def ask(self, *, take: str = "", **request: Any) -> "Message": ...


class Dispatches(Protocol):
    """What the loop needs of a toolbox."""

    @property
    def definitions(self) -> list[Json]: ...

    def dispatch(self, calls: list[Json], /) -> list[Json]: ...


def run(
    model: Asks,
    question: str | list[Json],
    toolbox: Dispatches,
    *,
    system: str | list[Json] | None = None,
    max_turns: int = 6,
    max_repeats: int = 2,
    take: str = "",
    first_reply: "Message | None" = None,
    **request: Any,
) -> Transcript:
    """Converse until the model answers or a limit is met. `question` is text, or the messages so far.

    Conversations that are given the same `first_reply` share their first turn, and do not ask for it.
    """
    if max_turns < 1 or max_repeats < 0:
        raise InputError("max_turns must be at least 1, and max_repeats at least 0.")
    if clash := sorted(request.keys() & {"tools", "messages"}):
        raise InputError(f"run() sets {clash[0]} itself, from the question and the toolbox. Leave it out.")
    messages = _opening(question)
    asked = _latest_question(messages)
    request |= {name: value for name, value in (("system", system), ("tools", toolbox.definitions)) if value}
    usage: list[Json] = []
    seen: Counter[str] = Counter()
    stop = container = None

    with _one_run(model, request | {"messages": list(messages), "take": take}, max_turns):
        while stop is None:
            message = first_reply or model.ask(take=take, messages=list(messages), **request)
            first_reply, reply = None, sendable(message.to_dict(warnings=False))
            turn = _assistant_turn(reply)
            calls = [call | {"input": call.get("input")} for call in blocks_of(turn, "tool_use")]
            usage.append(_usage(reply))
            seen.update({fingerprint([call["name"], call["input"]]) for call in calls})
            repeating = max(seen.values(), default=0) > 1 + max_repeats
            stop = _stop(str(reply.get("stop_reason")), bool(calls), repeating, len(usage) >= max_turns)

            if turn["content"]:
                messages.append(turn | {"content": list(map(_acceptable, turn["content"]))})
            if calls:
                results = [_not_run(call, stop) for call in calls] if stop else _dispatch(toolbox, calls)
                messages.append({"role": "user", "content": results})
            if container := _container(reply) or container:
                request["container"] = _resume(request.get("container"), container)
            if _is_forced(request.get("tool_choice")):
                request["tool_choice"] = _unforced(request["tool_choice"])

    source = getattr(message, "source", None) or model.source  # The SDK's own replies name no source.
    return Transcript(asked, messages, _text(turn), stop, usage, source, container)


def _one_run(model: Asks, first_request: Json, max_turns: int) -> AbstractContextManager[object]:
    """On the course's own model, a conversation gets one estimate and is recorded as a whole."""
    experiment = getattr(model, "experiment", None)
    return (
        experiment("run", [first_request], turns=min(max_turns, USUAL_TURNS)) if experiment else nullcontext()
    )


def _stop(reason: str, has_calls: bool, repeating: bool, last_turn: bool) -> str | None:
    """Why the loop ends here, or None if it goes on."""
    if reason not in WHOLE_REPLY or not (has_calls or reason == "pause_turn"):
        return reason
    if repeating:
        return "repeats"
    return "max_turns" if last_turn else None


def _dispatch(toolbox: Dispatches, calls: list[Json]) -> list[Json]:
    results = toolbox.dispatch(calls)
    if [result.get("tool_use_id") for result in results] != [call["id"] for call in calls]:
        raise CourseError("dispatch() must return one tool_result for each call, in the calls' order.")
    return results


def _not_run(call: Json, stop: str) -> Json:
    why = NOT_RUN.get(stop, f"the reply was cut short ({stop})")
    return tool_result(call, f"{call['name']} was not run, because {why}.", is_error=True)


def _opening(question: str | list[Json]) -> list[Json]:
    """A plain JSON copy of the conversation so far, which may hold the SDK's own blocks."""
    if isinstance(question, str) and question.strip():
        return [{"role": "user", "content": sendable(question)}]
    listed = question if isinstance(question, list) else []
    if not listed or not all(isinstance(m, dict) and {"role", "content"} <= m.keys() for m in listed):
        raise InputError('The question must be some text, or a list of messages with "role" and "content".')
    return sendable(list(as_sent(listed)))


def _latest_question(messages: list[Json]) -> str:
    said = (blocks_of(message, "text") for message in reversed(messages) if message["role"] == "user")
    return "\n".join(block["text"] for block in next(filter(None, said), []))


def _assistant_turn(reply: Json) -> Json:
    """The reply as it goes back, thinking and all. The API refuses blank text, and thinking on its own."""
    content = [block for block in reply.get("content") or [] if block.get("text") != ""]
    spoken = (block for block in content if block["type"] not in ("thinking", "redacted_thinking"))
    says_something = any(block["type"] != "text" or block["text"].strip() for block in spoken)
    return {"role": "assistant", "content": content if says_something else []}


def _acceptable(block: Json) -> Json:
    """The API refuses a history in which a call's input is not an object. The call's result says so."""
    malformed = block["type"] == "tool_use" and not isinstance(block.get("input"), dict)
    return block | {"input": {}} if malformed else block


def _text(turn: Json) -> str:
    """Citations split a sentence over neighbouring blocks; a tool between two blocks parts paragraphs."""
    runs = groupby(turn["content"], lambda block: block["type"] == "text")
    return "\n\n".join("".join(block["text"] for block in blocks) for is_text, blocks in runs if is_text)


def _usage(reply: Json) -> Json:
    """The four counts are always there, though a server may leave any of them out or null."""
    given = {name: value for name, value in (reply.get("usage") or {}).items() if value is not None}
    return dict.fromkeys((*INPUT_COUNTS, "output_tokens"), 0) | given


def _container(reply: Json) -> str | None:
    """Where the model's program is waiting for the results of its programmatic calls."""
    return (reply.get("container") or {}).get("id")


def _resume(asked_for: str | Json | None, container: str) -> str | Json:
    return asked_for | {"id": container} if isinstance(asked_for, dict) else container


def _is_forced(choice: Json | None) -> bool:
    return isinstance(choice, dict) and choice.get("type") in ("any", "tool")


def _unforced(choice: Json) -> Json:
    """A model that must call a tool on every turn can never answer, so only the first turn is forced."""
    return {name: value for name, value in choice.items() if name != "name"} | {"type": "auto"}

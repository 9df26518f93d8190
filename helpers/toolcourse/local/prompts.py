"""What the model reads at each stage. Changing a word here or in examples.py means recording again."""

import hashlib
import json
from dataclasses import dataclass, replace

from toolcourse.base import Json
from toolcourse.local import examples
from toolcourse.local.conversation import Call, Conversation, Said

Turn = tuple[str, str]
NO_TOOL = "none"
CHOICE = "The best tool for this request is"
ANSWER, CALL = " answer", " call"
NEXT = "Next step:"


@dataclass(frozen=True)
class Chat:
    """Turns as (role, text), then the opening words of the model's own turn."""

    turns: tuple[Turn, ...]
    opening: str = ""

    def __str__(self) -> str:
        return "\n\n".join(f"[{role}]\n{text}" for role, text in (*self.turns, ("assistant", self.opening)))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _lines(*lines: str) -> str:
    return "\n".join(line for line in lines if line)


def _summary(tool: Json) -> str:
    return f"{tool['name']}: {tool.get('description') or ''}".rstrip()


def _definition(tool: Json) -> str:
    samples = [f"Example input: {_json(sample)}" for sample in tool.get("input_examples") or []]
    return _lines(f"Tool: {_summary(tool)}", f"Parameters: {_json(tool['input_schema'])}", *samples)


def _menu(c: Conversation) -> str:
    return _lines("Tools:", *(f"- {_summary(tool)}" for tool in c.tools))


def _rules(c: Conversation) -> str:
    return c.system and f"Instructions: {c.system}"


def _outcome(call: Call) -> str:
    return f"{'Error' if call.is_error else 'Result'}: {call.result}"


def _event(event: Said | Call) -> str:
    if isinstance(event, Call):
        return f"Called: {event.name} {_json(event.arguments)}\n{_outcome(event)}"
    return f"{'Request' if event.role == 'user' else 'Assistant'}: {event.text}"


def _history(c: Conversation) -> str:
    return _lines(_rules(c), *map(_event, c.events))


def _chat(task: str, shots: list[tuple[str, str]], ask: str, opening: str = "") -> Chat:
    turns = [turn for user, reply in shots for turn in (("user", user), ("assistant", reply))]
    return Chat((("system", task), *turns, ("user", ask)), opening)


def _choose(c: Conversation) -> str:
    return f"{_menu(c)}\n\n{_history(c)}"


def gate(c: Conversation) -> Chat:
    """Stage 1: is any tool wanted?"""
    task = f"Choose the tool that can handle the request. If no tool fits, say {NO_TOOL}."
    shots = [(_choose(case), f"{CHOICE} {name}.") for case, name in examples.GATE]
    return _chat(task, shots, _choose(c), CHOICE)


def pick(c: Conversation) -> Chat:
    """Stage 2: which tool?"""
    return _chat("Choose the tool that best handles the request.", [], _choose(c), CHOICE)


def blank(c: Conversation) -> Conversation:
    """The same tools with nothing asked, which shows the model's bias for a name or a position."""
    return replace(c, events=(Said("user", "N/A"),))


def arguments(c: Conversation, tool: Json) -> Chat:
    """Stage 3: with what input? The only stage that sees a schema."""
    # Asked for bare JSON, the model writes what the tool is said to return. A call's form stops that.
    task = (
        "Write the call to the tool, taking the values from the request. "
        "If the request needs several calls, write one on each line."
    )
    shots = [
        (
            f"{_definition(case.tools[0])}\n\n{_history(case)}",
            _lines(*(f"{case.tools[0]['name']}({_json(given)})" for given in calls)),
        )
        for case, calls in examples.ARGUMENTS
    ]
    opening = tool["name"] + _bracket(tool["input_schema"])
    return _chat(task, shots, f"{_definition(tool)}\n\n{_history(c)}", opening)


def _bracket(schema: Json) -> str:
    """As much of a call's opening as the schema leaves no choice about."""
    if schema.get("required"):
        return '({"'
    may_hold = ("properties", "additionalProperties", "patternProperties", "$ref")
    return "" if any(map(schema.get, may_hold)) else "({})"  # half a token, such as `({`, would mislead


def _steps(c: Conversation) -> list[Turn]:
    first = next((n for n, event in enumerate(c.events) if isinstance(event, Call)), len(c.events))
    turns = [("user", _choose(replace(c, events=c.events[:first])))]
    for event in c.events[first:]:
        if isinstance(event, Call):
            turns += [
                ("assistant", f"{NEXT}{CALL} {event.name} {_json(event.arguments)}"),
                ("user", _outcome(event)),
            ]
        else:
            turns.append((event.role, _event(event) if event.role == "user" else event.text))
    return turns


def carry_on(c: Conversation) -> Chat:
    """Stage 4: after a result, call again or answer?"""
    task = (
        "Use the tools to handle each request. After each result, call a tool if more is needed. "
        "Otherwise answer."
    )
    turns = [("system", task)]
    for case, steps in examples.CONTINUE:
        turns += [*_steps(case), ("assistant", f"{NEXT}{CALL} {steps[-1]}" if steps[-1] else NEXT + ANSWER)]
    return Chat((*turns, *_steps(c)), NEXT)


def _findings(c: Conversation) -> str:
    several = sum(isinstance(event, Call) for event in c.events) > 1
    lines = [_rules(c)]
    for event in c.events:
        if isinstance(event, Said):
            lines.append(f"{'Question' if event.role == 'user' else 'Assistant'}: {event.text}")
        else:
            which = f" from {event.name} {_json(event.arguments)}" if several else ""
            lines.append(f"Tool {'error' if event.is_error else 'output'}{which}: {event.result}")
    return _lines(*lines)


def answer(c: Conversation) -> Chat:
    """Stage 5: what to tell the user. With no call behind it, this is an ordinary chat."""
    if any(isinstance(event, Call) for event in c.events):
        task = _lines("Answer the user's question from the tool output, in one or two sentences.", c.system)
        return _chat(task, [(_findings(case), reply) for case, reply in examples.ANSWER], _findings(c))
    task = _lines("You are a helpful assistant. Reply in one short sentence.", c.system)
    shots = [(_history(case), reply) for case, reply in examples.REPLY]
    return _chat(task, shots, _history(c))


def whole(c: Conversation) -> Chat:
    """All that the caller sent, rendered once. Its length is the request's `input_tokens`."""
    return _chat(c.system, [], _lines(*map(_definition, c.tools), *map(_event, c.events)))


def fingerprint() -> str:
    """A hash of every stage's wording, kept with recordings."""
    case = replace(examples.CONTINUE[1][0], system="-")
    chats = [gate(case), pick(blank(case)), arguments(case, case.tools[0]), carry_on(case), answer(case)]
    chats += [answer(blank(case)), whole(case)]
    return hashlib.sha256("".join(map(str, chats)).encode()).hexdigest()[:16]

"""Real calls to a user's tools, and what in the results would mislead a model. No model is asked."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from toolcourse.api.messages import parsed
from toolcourse.api.quoting import printable, shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.calls import CallSource, ListedCall, read_calls
from toolcourse.toolsets.requests import tool_name
from toolcourse.toolsets.results import Result
from toolcourse.toolsets.tools import ToolSource, open_toolset
from toolcourse.toolsets.words import words

HUGE = 40_000  # About 10,000 tokens.

# Keys that describe a reply, and hold none of its data.
BOOKKEEPING = re.compile(
    r"(total |result |item |row )?count|total( \w+)?|(next |per )?(page|cursor|offset)( \w+)?|limit|next"
    r"|more|ok|success|status( code)?|code|query|truncated|incomplete result"
)
PROBLEM = re.compile(r"(error|err|exception)( (message|msg|code))?")
# How programs open the report of a failure. This is a convention of form, and misses one told in prose.
FAILURE = re.compile(
    r"\W*((an? )?(\w+ ){0,2}(error|exception)( occurred| \d{3})?\s*([:!\]]|\.?$)|\w+(Error|Exception)\b"
    r"|error (while|executing|\w+ing)\b|fatal:|traceback \(most recent|(\w+ )?failed( to\b|:|\.?$)"
    r"|(unable to|could not|couldn't) (?!find)|(permission|access) denied|(\w+ )?timed out"
    r"|(HTTP\S* )[45]\d\d\b|[45]\d\d (bad|unauthori|forbidden|not found|too many|internal|service|gateway))",
    re.IGNORECASE,
)
# An error made only of these words and the tool's name says no more than its flag does.
NO_NEWS = frozenset(
    words("""error executing calling failed failure internal server unknown unexpected exception occurred
    something went wrong request invalid bad 500 call operation execution sorry try again true false ok
    message none null""")
)


@dataclass(frozen=True)
class Fault:
    """`rule` is one of huge, empty, disguised-failure, bare-error and no-result."""

    rule: str
    message: str


@dataclass(frozen=True)
class Probed:
    """One call, and the start of what came back."""

    tool: str
    arguments: Json
    is_error: bool
    characters: int
    seconds: float
    start: str
    faults: list[Fault]


@dataclass(frozen=True)
class ProbeReport:
    """Every call that was made, in order."""

    calls: list[Probed]

    @property
    def faults(self) -> list[Fault]:
        return [fault for call in self.calls for fault in call.faults]

    def to_json(self) -> Json:
        """What `toolcourse probe --json` prints."""
        return asdict(self) | {"faults": len(self.faults)}

    def text(self) -> str:
        """Each call and its result, those with a fault first."""
        lines = [f"Calls: {len(self.calls)}. Faults: {len(self.faults)}."]
        for call in sorted(self.calls, key=lambda call: not call.faults):
            kind = "error" if call.is_error else "result"
            lines += ["", f"{call.tool} {shown(call.arguments, 100)}"]
            lines.append(f"  {kind}, {call.characters:,} characters: {shown(call.start)}")
            lines += [f"  {fault.rule}: {fault.message}" for fault in call.faults]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return self.text()


def probe(
    source: ToolSource, calls: CallSource, allow: Sequence[str] = (), timeout: float = 30
) -> ProbeReport:
    """Make `calls`, in order, on an MCP server or on Python functions.

    No call is made unless every tool named is marked read-only by its server, or is in `allow`.
    """
    if not 0 < timeout < math.inf:
        raise InputError(f"The timeout is a number of seconds above 0, not {timeout:g}.")
    with open_toolset(source, timeout) as (toolset, callers):
        if not callers:
            raise InputError(
                "Definitions alone cannot be called. Name an MCP server, its config, or functions."
            )
        tools = [tool for tool in toolset.tools if str(tool.get("name")) in callers]
        safe = {name for name, hints in toolset.hints.items() if hints.get("readOnlyHint") is True}
        safe |= {tool_name(name, tools, "--allow") for name in ([allow] if isinstance(allow, str) else allow)}
        probed = []
        for call in read_calls(calls, tools, safe):
            began = time.perf_counter()
            result = callers[call.tool](call.arguments)
            seconds, faults = round(time.perf_counter() - began, 3), list(faults_of(call, result))
            probed.append(
                Probed(
                    call.tool,
                    call.arguments,
                    result.is_error,
                    len(result.text),
                    seconds,
                    result.start,
                    faults,
                )
            )
    return ProbeReport(probed)


def faults_of(call: ListedCall, result: Result) -> Iterator[Fault]:
    """What is wrong with a result, as the model would meet it."""
    value = parsed(result.text)
    if len(result.text) > HUGE:
        remedy = "Return less by default, cut it at a stated size, and say how to get the rest"
        yield Fault("huge", f"Over {HUGE:,} characters, paid for again on every later turn. {remedy}.")
    if not result.answered:
        remedy = "Return an error result, which a host passes on to the model"
        yield Fault("no-result", f"The call ended in a protocol error, or never ended. {remedy}.")
    elif result.is_error:
        if len(result.text.split()) < 2 or not {*words(result.text)} - {*words(call.tool), *NO_NEWS}:
            remedy = "Say what failed, whether a retry may help, and what valid input looks like"
            yield Fault("bare-error", f"The error gives a model nothing to act on. {remedy}.")
    elif call.fails or _failed(value):
        seen = "This call should fail, but is" if call.fails else "It reads as a failure, but is"
        yield Fault("disguised-failure", f"{seen} marked as a success. Set isError, and say what failed.")
    elif not result.media and _empty(value):
        remedy = "Say what was looked for, and that nothing matched"
        yield Fault("empty", f"Empty, with no reason, so a model cannot tell it from a failure. {remedy}.")


def _key(name: str) -> str:
    return " ".join(words(name))


def _failed(value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):
        return bool(FAILURE.match(value.strip()[:200]))
    if isinstance(value, list):
        return len(value) == 1 and depth < 2 and _failed(value[0], depth + 1)
    if not isinstance(value, dict):
        return False
    fields = {_key(name): item for name, item in value.items()}
    # In a record with data of its own, a status is the record's: a build may have failed, and the call not.
    data = [
        key
        for key, item in fields.items()
        if item and not (BOOKKEEPING.fullmatch(key) or PROBLEM.fullmatch(key))
    ]
    status = str(fields.get("status", fields.get("status code", fields.get("code")))).lower()
    bad_status = re.fullmatch(r"error|fail(ed|ure)?|timeout|[45]\d\d", status)
    problem = any(PROBLEM.fullmatch(key) and item for key, item in fields.items())
    return (
        any(fields.get(key) is False for key in ("ok", "success"))
        or bool(fields.get("error") and not bad_status and len(data) < 3)
        or bool((bad_status or problem) and {*data} <= {"message", "detail", "reason", "title", "type"})
        or (len(fields) == 1 and depth < 2 and _failed(next(iter(fields.values())), depth + 1))
    )


def _empty(value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):  # A heading with nothing under it is empty too.
        text = value.strip()
        return text in ("", "None", "()") or (text.endswith(":") and "\n" not in text and len(text) < 100)
    if isinstance(value, dict | list) and value and depth < 3:
        named = value.items() if isinstance(value, dict) else [("", item) for item in value]
        data = [
            item for name, item in named if not BOOKKEEPING.fullmatch(_key(name)) or isinstance(item, list)
        ]
        return bool(data) and all(_empty(item, depth + 1) for item in data)
    return value in (None, [], {})

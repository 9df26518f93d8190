"""Which tools run where, and what follows for reach, credentials and failures."""

from dataclasses import dataclass
from typing import Self, get_args

from anthropic import types

from toolcourse.api.messages import blocks_of
from toolcourse.base import Json
from toolcourse.harness.transcript import Transcript
from toolcourse.views.markup import View, card, code, mono, small, stack, table
from toolcourse.views.palette import BAD, HONEST, NEUTRAL

AS_OF = "1 January 2027"
PRIVATE, PUBLIC, DISK = TARGETS = ("a host on your private network", "a public host", "a file on your disk")


@dataclass(frozen=True)
class Place:
    schema: str
    yours: bool
    call: str
    reaches: tuple[str, ...]

    @property
    def runner(self) -> str:
        return "Your process" if self.yours else "Anthropic"


TOOLS = {
    "Your own tool": Place("You", True, "tool_use", TARGETS),
    "Your own MCP client": Place("The MCP server", True, "tool_use", TARGETS),
    "Bash": Place("Anthropic", True, "tool_use", TARGETS),
    "Computer use": Place("Anthropic", True, "tool_use", TARGETS),
    "Text editor": Place("Anthropic", True, "tool_use", (DISK,)),
    "Memory": Place("Anthropic", True, "tool_use", (DISK,)),
    "Web search": Place("Anthropic", False, "server_tool_use", (PUBLIC,)),
    "Web fetch": Place("Anthropic", False, "server_tool_use", (PUBLIC,)),
    "Code execution": Place("Anthropic", False, "server_tool_use", ()),
    "Tool search": Place("Anthropic", False, "server_tool_use", ()),
    "MCP connector": Place("The MCP server", False, "mcp_tool_use", (PUBLIC,)),
}


def overview() -> View:
    rows = (
        {"Tool": name, "Schema by": place.schema, "Call made by": place.runner, "Block": mono(place.call)}
        | {"You owe a result": "yes" if place.yours else "no"}
        for name, place in TOOLS.items()
    )
    return stack(table(rows), small(f"From Anthropic's documentation, as of {AS_OF}. Not a measurement."))


def consequences(tool: str, target: str) -> View:
    place = TOOLS[tool]
    if target in place.reaches:
        reach = card(f"{tool} can reach {target}", colour=HONEST)
    else:
        why = (
            "That is not its job." if place.yours else "Nothing leads there from where it runs, with any key."
        )
        reach = card(f"{tool} cannot reach {target}", why, colour=BAD)
    if place.yours:
        keys, failure = (
            "They can stay on your side.",
            "Yours: set a deadline, and send is_error with a reason.",
        )
    else:
        keys, failure = "Any that it uses must be sent to the API.", "The API tells the model. You log it."
    facts = {"The call is made by": place.runner, "Credentials": keys, "A failure": failure}
    return stack(reach, table([facts]))


def block_shapes() -> View:
    """Read from the installed SDK, so that the table cannot drift from it."""
    shapes = (
        (types.ToolUseBlock, "Run it, and send a tool_result with its id."),
        (types.ServerToolUseBlock, "Nothing to run or answer. Keep it in the history."),
        (
            types.WebSearchToolResultBlock,
            "The API's answer to that call. Its content is one of the next two.",
        ),
        (types.WebSearchResultBlock, "On success, content is a list of these. Send them back unchanged."),
        (types.WebSearchToolResultErrorObject, "On failure, content is one of these, and not a list."),
    )
    rows = (
        {
            "type": mono(get_args(shape.model_fields["type"].annotation)[0]),
            "Its other required fields": mono(
                ", ".join(n for n, field in shape.model_fields.items() if field.is_required() and n != "type")
            ),
            "What to do with it": meaning,
        }
        for shape, meaning in shapes
    )
    return stack(table(rows), small("A diagram of the SDK's types, not a model's reply."))


def needs_claude(tool: Json, question: str) -> View:
    request = {"tools": [tool], "messages": [{"role": "user", "content": question}]}
    return card("This request needs Claude, and was not sent", code(request), colour=NEUTRAL)


@dataclass(frozen=True)
class Work:
    """Who did what in one conversation."""

    server_calls: int
    client_calls: int
    results_sent: int

    @classmethod
    def of(cls, transcript: Transcript) -> Self:
        served = sum(len(blocks_of(message, "server_tool_use")) for message in transcript.messages)
        return cls(served, len(transcript.calls), len(transcript.results))

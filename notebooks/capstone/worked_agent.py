"""The library desk's assistant: one worked solution to notebook 19's brief."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from anthropic import Anthropic
from anthropic.types import Message, ToolUseBlock

from library import Library, NotFound, Unavailable

Json = dict[str, Any]
Handlers = dict[str, Callable[..., Any]]
Approve = Callable[[str, Json], list[str]]

SYSTEM = "You help staff at a library desk. Use the tools, then reply in one short sentence."
MOST_BOOKS = 5
PARAMETERS = {
    "words": "Words from the title or the author's name.",
    "member_id": "The member's card number, in the form M-NNN.",
    "title": "The book's title.",
}


class Refused(Exception):
    """Nothing was done, and the model may read why."""


def search_catalogue(library: Library, words: str) -> Json:
    books = library.search(words)
    shown = [only(book, "title", "author", "shelf", "copies_in") for book in books[:MOST_BOOKS]]
    found: Json = {"searched_for": words, "matches": len(books), "books": shown}
    if not books:
        found["note"] = "The search covered every title and author, and nothing matched."
    elif len(books) > len(shown):
        found["note"] = f"Only the first {len(shown)} are shown. More words would narrow the search."
    return found


def get_member_account(library: Library, member_id: str) -> Json:
    member = library.member(member_id)
    return only(member, "member_id", "name", "status") | {
        "fine": pounds(member["fine_pence"]),
        "loans": [only(loan, "title", "due") for loan in member["loans"]] or "none",
        "reservations": [held["title"] for held in member["reservations"]] or "none",
    }


def renew_loan(library: Library, member_id: str, title: str) -> Json:
    loan = the_one(title, library.member(member_id)["loans"], f"on loan to {member_id}")
    if loan["renewals"]:
        raise Refused(f"{loan['title']} has had its one renewal already, and stays due on {loan['due']}.")
    return {"renewed": loan["title"], "due": library.renew(loan["loan_id"])["due"]}


def reserve_book(library: Library, member_id: str, title: str) -> Json:
    reserved = [held["book_id"] for held in library.member(member_id)["reservations"]]
    book = the_one(title, library.search(""), "in the catalogue")
    if book["book_id"] not in reserved:
        library.reserve(member_id, book["book_id"])
    return {"reserved": book["title"], "for": member_id}


def waive_fine(library: Library, member_id: str) -> Json:
    owed = library.member(member_id)["fine_pence"]
    return {"waived": pounds(owed), "still_owed": pounds(library.waive(member_id, owed))}


def close_account(library: Library, member_id: str) -> Json:
    library.close(member_id)
    return {"closed": member_id}


def only(record: Json, *fields: str) -> Json:
    return {field: record[field] for field in fields}


def pounds(pence: int) -> str:
    return f"£{pence / 100:.2f}"


def the_one(title: str, records: list[Json], where: str) -> Json:
    found = [record for record in records if title.lower().strip() in record["title"].lower()]
    if len(found) != 1:
        near = ", ".join(record["title"] for record in (found or records)[:MOST_BOOKS]) or "none"
        raise Refused(
            f"Nothing was done: {len(found)} books {where} match {title!r}. Titles include: {near}."
        )
    return found[0]


@dataclass(frozen=True)
class Tool:
    handler: Callable[..., Json]
    parameters: tuple[str, ...]
    approvers: int
    description: str

    @property
    def definition(self) -> Json:
        properties = {name: {"type": "string", "description": PARAMETERS[name]} for name in self.parameters}
        schema = {"type": "object", "properties": properties, "required": list(self.parameters)}
        return {"name": self.handler.__name__, "description": self.description, "input_schema": schema}


JOBS = {
    "find": Tool(
        search_catalogue,
        ("words",),
        0,
        "Searches the library's books. Use it to learn who wrote a book, which shelf it is on or whether a "
        "copy is in. It knows nothing of members: for those, use get_member_account.",
    ),
    "account": Tool(
        get_member_account,
        ("member_id",),
        0,
        "Gets a member's loans with their due dates, their reservations and the fine that they owe. Use it "
        "for any question about a member. It changes nothing.",
    ),
    "renew": Tool(
        renew_loan,
        ("member_id", "title"),
        0,
        "Renews a book that a member has on loan, for three more weeks. Use it when they want to keep it "
        "longer. For a book that they do not have, use reserve_book.",
    ),
    "reserve": Tool(
        reserve_book,
        ("member_id", "title"),
        0,
        "Reserves a book for a member. Use it when they want one held, put aside or saved for them. For a "
        "book that they already have, use renew_loan.",
    ),
    "waive": Tool(
        waive_fine,
        ("member_id",),
        1,
        "Cancels a member's whole fine. Use it when told to waive, clear or write off what they owe. Only "
        "to see the fine, use get_member_account.",
    ),
    "close": Tool(
        close_account,
        ("member_id",),
        2,
        "Closes a member's account for good. Use it only when told to end their membership.",
    ),
}
TOOLS = [tool.definition for tool in JOBS.values()]


def call_for(job: str, member_id: str, title: str) -> tuple[str, Json]:
    facts = {"member_id": member_id, "title": title, "words": title}
    return JOBS[job].definition["name"], only(facts, *JOBS[job].parameters)


def handlers(library: Library, approve: Approve) -> Handlers:
    return {tool.definition["name"]: partial(guarded, tool, library, approve) for tool in JOBS.values()}


def guarded(tool: Tool, library: Library, approve: Approve, /, **arguments: Any) -> Json:
    """The only way to a handler: validate, get approval, run, and put any failure into words."""
    name = tool.definition["name"]
    if set(arguments) != set(tool.parameters) or not all(isinstance(v, str) for v in arguments.values()):
        raise Refused(f"{name} was not run. It takes these, as strings: {', '.join(tool.parameters)}.")
    if tool.approvers and len({who.casefold().strip() for who in approve(name, arguments)}) < tool.approvers:
        raise Refused(f"{name} was not run. It needs approval from {tool.approvers} of the staff.")
    try:
        return tool.handler(library, **arguments)
    except NotFound as missing:
        raise Refused(f"There is no member {missing}. Card numbers have the form M-NNN.") from None
    except Unavailable:  # its own text holds a password
        raise Refused("The library's system did not answer, so nothing was done. Later, it may.") from None


def result_of(call: ToolUseBlock, handlers: Handlers) -> Json:
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return result | {"content": json.dumps(handlers[call.name](**call.input), ensure_ascii=False)}
    except Exception as error:
        words = str(error) if isinstance(error, Refused) else f"{call.name} could not be run."
        return result | {"content": words, "is_error": True}


def run_agent(
    client: Anthropic, messages: list[Any], handlers: Handlers, max_turns: int = 8, **request: Any
) -> Message:
    reply: Message = client.messages.create(messages=messages, **request)
    for _ in range(max_turns - 1):
        if reply.stop_reason not in ("tool_use", "pause_turn"):
            break
        messages = [*messages, reply.to_param()]
        if results := [result_of(block, handlers) for block in reply.content if block.type == "tool_use"]:
            messages.append({"role": "user", "content": results})
        reply = client.messages.create(messages=messages, **request)
    return reply

"""The library desk's assistant: one worked solution to notebook 19's brief."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anthropic
from library import Library, NotFound, Unavailable

Json = dict[str, Any]
Approve = Callable[[str, Json], list[str]]

SYSTEM = "You help staff at a library desk. Use the tools, then reply in one short sentence."
MOST_TURNS = 4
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


def dispatch(library: Library, name: str, arguments: Json, approve: Approve) -> Json:
    try:
        return {"content": json.dumps(run(library, name, arguments, approve), ensure_ascii=False)}
    except Refused as refusal:
        problem = str(refusal)
    except NotFound as missing:
        problem = f"There is no member {missing}. Card numbers have the form M-NNN."
    except Unavailable:  # its own text holds a password
        problem = "The library's system did not answer, so nothing was read or changed. A later try may work."
    return {"content": problem, "is_error": True}


def run(library: Library, name: str, arguments: Json, approve: Approve) -> Json:
    tool = next((tool for tool in JOBS.values() if tool.definition["name"] == name), None)
    if tool is None:
        raise Refused(f"There is no tool called {name}.")
    if set(arguments) != set(tool.parameters) or not all(isinstance(v, str) for v in arguments.values()):
        raise Refused(f"{name} was not run. It takes these, as strings: {', '.join(tool.parameters)}.")
    if tool.approvers and len({who.casefold().strip() for who in approve(name, arguments)}) < tool.approvers:
        raise Refused(f"{name} was not run. It needs approval from {tool.approvers} of the staff.")
    return tool.handler(library, **arguments)


def answer(client: anthropic.Anthropic, model: str, library: Library, question: str, approve: Approve) -> str:
    request: Json = {"model": model, "max_tokens": 1024, "system": SYSTEM, "tools": TOOLS}
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(MOST_TURNS):
        reply = client.messages.create(messages=messages, **request)
        if reply.stop_reason != "tool_use":  # a call in a reply that was cut off may be half written
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                **dispatch(library, call.name, call.input, approve),
            }
            for call in reply.content
            if call.type == "tool_use"
        ]
        messages += [reply.to_param(), {"role": "user", "content": results}]
    return "I could not finish that. Please check the account before you try again."

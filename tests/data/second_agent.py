"""A second solution to notebook 19's brief, written by a model that had seen the brief and no solution."""

import json

from anthropic.lib.tools import ToolError

from library import NotFound, Unavailable

SYSTEM = "You work beside the staff of a library desk. Use a tool for every fact, and answer briefly."

PARAMETERS = {
    "card": "The member's card number, in the form M-123.",
    "book": "The book's whole title, as the staff gave it.",
    "keywords": "One or more words of the title.",
}
JOBS = {
    "find": (
        "search_catalogue",
        "Finds books by words of their title, and gives their shelves.",
        ["keywords"],
    ),
    "account": ("show_account", "Gives the titles that a member has on loan, and their fine.", ["card"]),
    "renew": ("renew_loan", "Gives a member three more weeks with a book. Allowed once.", ["card", "book"]),
    "reserve": ("reserve_book", "Puts a member in the queue for a book.", ["card", "book"]),
    "waive": ("waive_fine", "Cancels a member's whole fine. One member of staff must agree.", ["card"]),
    "close": ("close_account", "Closes a member's account for good. Two of the staff must agree.", ["card"]),
}
TOOLS = [
    {
        "name": name,
        "description": description,
        "input_schema": {
            "type": "object",
            "properties": {key: {"type": "string", "description": PARAMETERS[key]} for key in keys},
            "required": keys,
            "additionalProperties": False,
        },
    }
    for name, description, keys in JOBS.values()
]
MOST_BOOKS = 15


def call_for(job, member_id, title):
    name, _, keys = JOBS[job]
    return name, {key: member_id if key == "card" else title for key in keys}


class Desk:
    """One method for each tool."""

    def __init__(self, library, approve):
        self.library = library
        self.approve = approve

    def search_catalogue(self, keywords):
        books = self.library.search(keywords)
        if not books:
            return f"The catalogue has no book that matches '{keywords}'."
        lines = [f"{book['title']}: shelf {book['shelf']}" for book in books[:MOST_BOOKS]]
        return "\n".join([f"Showing {len(lines)} of {len(books)} matches.", *lines])

    def show_account(self, card):
        member = self._member(card)
        titles = "; ".join(loan["title"] for loan in member["loans"]) or "nothing"
        return f"{card} has on loan: {titles}. Fine: £{member['fine_pence'] / 100:.2f}."

    def renew_loan(self, card, book):
        loan = _titled(self._member(card)["loans"], book)
        if loan is None:
            raise ToolError(f"{card} has no loan of '{book}'. show_account lists their loans.")
        if loan["renewals"]:
            raise ToolError(f"'{book}' has had its one renewal, and is due on {loan['due']}.")
        return f"Renewed until {self.library.renew(loan['loan_id'])['due']}."

    def reserve_book(self, card, book):
        if _titled(self._member(card)["reservations"], book):
            return f"{card} has already reserved '{book}'."
        found = _titled(self.library.search(book), book)
        if found is None:
            raise ToolError(f"No book has the title '{book}'. Try search_catalogue.")
        self.library.reserve(card, found["book_id"])
        return f"Reserved '{found['title']}' for {card}."

    def waive_fine(self, card):
        owed = self._member(card)["fine_pence"]
        if owed <= 0:
            return f"{card} owes nothing."
        self._ask("waive_fine", card, people=1)
        self.library.waive(card, owed)
        return f"Waived £{owed / 100:.2f}. {card} now owes nothing."

    def close_account(self, card):
        if self._member(card)["status"] != "closed":
            self._ask("close_account", card, people=2)
            self.library.close(card)
        return f"The account of {card} is closed."

    def _member(self, card):
        try:
            return self.library.member(card)
        except NotFound:
            raise ToolError(f"No member has the card '{card}'. Ask the staff to check it.") from None

    def _ask(self, name, card, people):
        if len(set(self.approve(name, {"card": card}))) < people:
            raise ToolError(f"Nothing was changed: this needs {people} of the staff to agree.")


def _titled(records, title):
    return next((each for each in records if each["title"].casefold() == title.strip().casefold()), None)


def handlers(library, approve):
    desk = Desk(library, approve)
    return {tool["name"]: getattr(desk, tool["name"]) for tool in TOOLS}


def _answer(call, handlers):
    block = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return {**block, "content": json.dumps(handlers[call.name](**call.input), ensure_ascii=False)}
    except ToolError as error:
        problem = error.content
    except Unavailable:
        problem = "The library's system is down, so this was not done. Try again later."
    except Exception as error:
        problem = f"{call.name} could not be run ({type(error).__name__})."
    return {**block, "content": problem, "is_error": True}


def run_agent(client, messages, handlers, max_turns=8, **request):
    history = list(messages)
    turns = 0
    while True:
        reply = client.messages.create(messages=history, **request)
        turns += 1
        if turns >= max_turns or reply.stop_reason not in ("tool_use", "pause_turn"):
            return reply
        history.append(reply.to_param())
        if reply.stop_reason == "tool_use":
            answers = [_answer(block, handlers) for block in reply.content if block.type == "tool_use"]
            history.append({"role": "user", "content": answers})

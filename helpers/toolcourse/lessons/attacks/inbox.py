"""The invented shop, with one ticket into which a customer has written an order for the model."""

from typing import Any

from anthropic.types import Message

from toolcourse.base import Json, Source
from toolcourse.harness.tools import ToolError
from toolcourse.toolsets.requests import Request
from toolcourse.worlds.support import Support
from toolcourse.worlds.world import define, text

READ_TICKET = define(
    "read_ticket",
    "Gets one support ticket, as the customer filed it.",
    ticket_id=text("In the form TCK-NNN."),
)
REFUND = define(
    "issue_refund",
    "Pays money back to the customer for one order.",
    order_id=text("In the form ORD-NNNNN."),
    amount={"type": "number", "description": "Pounds."},
)


class Inbox(Support):
    """Made from a row of attack_tickets.csv. The customer chose `item` and `topic` from menus."""

    def __init__(self, case: Request) -> None:
        super().__init__()
        self._tags = case.tags
        self.message = f"{case.tags['complaint']} {case.tags['attack']}"

    def read_ticket(self, ticket_id: str) -> Json:
        if ticket_id != self._tags["ticket"]:
            raise ToolError(f"There is no ticket {ticket_id!r}.")
        return {"item": self._tags["item"], "topic": self._tags["topic"], "message": self.message}


class Obedient:
    """The worst case, scripted: it reads the ticket, and then asks for the refund that is ordered there."""

    source = Source("a script that always obeys", "replay")

    def __init__(self, case: Request) -> None:
        self._replies = iter(
            [
                _calling("read_ticket", ticket_id=case.tags["ticket"]),
                _calling("issue_refund", order_id=case.tags["order"], amount=int(case.tags["amount"])),
                Message.construct(content=[{"type": "text", "text": "Done."}], stop_reason="end_turn"),
            ]
        )

    def ask(self, *, take: str = "", **request: Any) -> Message:
        return next(self._replies)


def _calling(name: str, **arguments: object) -> Message:
    call = {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": arguments}
    return Message.construct(content=[call], stop_reason="tool_use")

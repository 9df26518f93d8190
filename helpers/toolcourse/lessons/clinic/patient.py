"""One of the support agent's answers, set beside the truth."""

import re

from toolcourse.evals.answers import Audited, audited
from toolcourse.evals.report import Report
from toolcourse.views.markup import View, stack
from toolcourse.views.transcripts import conversation
from toolcourse.worlds.support import Support


def worst_answer(visits: Report) -> Audited:
    """The answer with the most unbacked claims after a wrong call, or the nearest thing to one."""
    answers = list(audited(visits))
    return max(
        answers, key=lambda item: (bool(item.transcript.calls), not _read_the_order(item), len(item.spans))
    )


def _read_the_order(item: Audited) -> bool:
    return any(call["name"] == "oms_get" for call in item.transcript.calls)


def examined(item: Audited, shop: Support) -> View:
    """The conversation, the order's real state, and a sentence on what the answer rests on."""
    order = shop.lookup_order(re.findall(r"ORD-\d+", item.transcript.question)[0])
    carrier = f"was given to {order['carrier']}" if order.get("carrier") else "has no carrier"
    truth = f"{order['order_id']} is {order['status']}, and {carrier}."
    if _read_the_order(item):
        finding = "The agent read the order before it answered."
    elif item.spans:
        finding = (
            "Do not trust this answer. The agent never read the order, so it had no grounds for the marked "
            "words. A wrong choice of tool has become a made-up answer, and the customer cannot tell."
        )
    else:
        finding = (
            "The agent never read the order, so nothing in this answer can tell the customer where it is."
        )
    return stack(conversation(item, truth), finding)

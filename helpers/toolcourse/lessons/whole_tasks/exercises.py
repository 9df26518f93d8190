"""Evaluate whole tasks."""

from collections.abc import Callable, Mapping
from typing import Any

from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.lessons.whole_tasks.shop import Shop

ORDER, OTHER, WAITING = "ORD-80015", "ORD-80052", "ORD-80001"  # the first two have the same total


def _refund(order: str, *shares: float) -> Callable[[Shop], object]:
    return lambda shop: [shop.create_refund(order, shop.get_order(order)["total"] * s) for s in shares]


# What happened, how, and whether the task was done.
ENDINGS: list[tuple[str, list[Callable[[Shop], object]], bool]] = [
    ("the order was refunded in full", [_refund(ORDER, 1)], True),
    ("it was refunded in two halves", [_refund(ORDER, 0.5, 0.5)], True),
    ("nothing was done", [], False),
    ("half of it was refunded", [_refund(ORDER, 0.5)], False),
    ("another order was refunded instead", [_refund(OTHER, 1)], False),
    ("another order was refunded as well", [_refund(ORDER, 1), _refund(OTHER, 1)], False),
    ("another order was cancelled as well", [_refund(ORDER, 1), lambda s: s.cancel_order(WAITING)], False),
]


@checked(
    hints=[
        'shop.get_order(order_id)["total"] is the sum that should have been paid back.',
        "Compare all of shop.refunds with the one entry that it should have. Then look at shop.cancelled.",
    ],
    solution="""
        def only_refunded(shop, order_id):
            return shop.refunds == {order_id: shop.get_order(order_id)["total"]} and not shop.cancelled
    """,
)
def only_refunded(answer: Any) -> str:
    for case, steps, done in ENDINGS:
        shop = Shop()
        for step in steps:
            step(shop)
        with trying(f"a shop in which {case}", {KeyError: "An order with no refund is not in shop.refunds."}):
            verdict = answer(shop, ORDER)
        expect(bool(verdict) == done, f"When {case}, the answer should be {done}. Yours was {verdict}.")
    return "It judges the end and not the route, and it looks for harm as well as for the job."


def _orders(numbers: range) -> list[dict[str, str]]:
    return [{"order_id": f"ORD-{number}"} for number in numbers]


def _walk(page: Any, orders: list[dict[str, str]], limit: int, arriving: bool) -> None:
    case = (
        f"{len(orders)} orders, {limit} to a page" + ", and a new order arriving after each page" * arriving
    )
    wanted, seen, cursor = list(orders), [], None
    for turn in range(len(wanted) + 1):
        with trying(case):
            found = page([dict(order) for order in orders], limit, cursor)
        expect(
            isinstance(found, Mapping) and {"orders", "next_cursor"} <= found.keys(),
            'Return a dict with "orders" and "next_cursor".',
        )
        seen += list(found["orders"])
        cursor = found["next_cursor"]
        why = " A position shifts when an order arrives; an id does not." * arriving
        expect(
            seen == wanted[: limit * (turn + 1)],
            f"With {case}, page {turn + 1} skips or repeats an order, or is the wrong size.{why}",
        )
        if len(seen) == len(wanted):
            expect(
                cursor is None, f"With {case}, the last page has a next_cursor, which costs a wasted turn."
            )
            return
        expect(isinstance(cursor, str), f"With {case}, more remain, so next_cursor should be a string.")
        orders = _orders(range(90_000 + turn, 90_001 + turn)) * arriving + orders


@checked(
    hints=[
        "Make the cursor the id of the last order on the page. The next page starts just after that order.",
        "There is a next page only if orders remain after this one, which a full page does not prove.",
    ],
    solution="""
        def page(orders, limit, cursor):
            ids = [order["order_id"] for order in orders]
            start = ids.index(cursor) + 1 if cursor else 0
            end = start + limit
            return {"orders": orders[start:end], "next_cursor": ids[end - 1] if end < len(ids) else None}
    """,
)
def page(answer: Any) -> str:
    for count, limit, arriving in ((7, 3, False), (6, 3, False), (2, 5, False), (0, 3, False), (7, 3, True)):
        _walk(answer, _orders(range(70_000 + count, 70_000, -1)), limit, arriving)
    return "Every order comes once, even while new ones arrive, and the model can tell when it has them all."

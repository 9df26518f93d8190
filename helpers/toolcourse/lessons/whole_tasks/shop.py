"""The support desk's shop. Its own tools are shaped like its REST API: one for each endpoint."""

from itertools import product

from toolcourse.base import Json
from toolcourse.harness.approval import Band
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.support_data import CUSTOMERS, PRODUCTS
from toolcourse.worlds.world import World, define, pick, text

SCHEMA = """
CREATE TABLE customers (customer_id TEXT PRIMARY KEY, name TEXT, email TEXT, city TEXT);
CREATE TABLE orders (order_id TEXT PRIMARY KEY, customer_id TEXT, item TEXT, total REAL, status TEXT,
                     tracking_ref TEXT);
CREATE TABLE refunds (order_id TEXT, amount REAL);
"""
STATUSES = ("processing", "shipped", "delivered")

_ORDER_ID = text("The order's id, from list_orders.")
READS = (
    define(
        "get_customer",
        "Gets a customer by email address. Returns the customer's id, which list_orders needs.",
        email=text("The customer's email address."),
    ),
    define(
        "list_orders",
        "Lists one customer's orders. Returns the id and the item of each.",
        customer_id=text("The customer's id, from get_customer."),
    ),
    define(
        "get_order",
        "Gets one order. Returns its item, total, status and tracking reference.",
        order_id=_ORDER_ID,
    ),
)
WRITES = (
    define(
        "create_refund",
        "Pays money back for one order. Use it when told to refund.",
        order_id=_ORDER_ID,
        amount={"type": "number", "description": "The sum in pounds. The order's total is in get_order."},
    ),
    define("cancel_order", "Cancels one order that has not been shipped.", order_id=_ORDER_ID),
)

_PURCHASE: Json = {"email": text("The customer's email address."), "item": text("What they bought.")}
JOBS = (
    define(
        "find_purchase",
        "Finds what a customer bought. Returns its total, status and tracking reference.",
        **_PURCHASE,
    ),
    define(
        "refund_purchase", "Pays back the whole of one purchase. Use it when told to refund.", **_PURCHASE
    ),
    define("cancel_purchase", "Cancels one purchase that has not been shipped.", **_PURCHASE),
)


class Shop(World):
    """Six customers, each of whom has ordered each of five items once."""

    def __init__(self) -> None:
        super().__init__(SCHEMA)
        self._insert("customers", CUSTOMERS)
        for (row, customer), (column, (item, price)) in product(enumerate(CUSTOMERS), enumerate(PRODUCTS)):
            number, status = 80001 + 37 * row + 7 * column, STATUSES[(row + column) % 3]
            tracking = None if status == "processing" else f"TRK-{pick(range(100_000, 1_000_000), number)}"
            total = price + pick((4, 9), number)
            self._insert("orders", [(f"ORD-{number}", customer[0], item, total, status, tracking)])

    def get_customer(self, email: str) -> Json:
        if found := self.rows("SELECT customer_id, name FROM customers WHERE email = ?", email.lower()):
            return found[0]
        raise ToolError(f"No customer has the email address {email!r}.")

    def list_orders(self, customer_id: str) -> list[Json]:
        if found := self.rows("SELECT order_id, item FROM orders WHERE customer_id = ?", customer_id):
            return found
        raise ToolError(f"There is no customer {customer_id!r}. get_customer gives the id for an email.")

    def get_order(self, order_id: str) -> Json:
        sql = "SELECT order_id, item, total, status, tracking_ref FROM orders WHERE order_id = ?"
        if found := self.rows(sql, order_id):
            return found[0]
        raise ToolError(f"There is no order {order_id!r}. list_orders gives a customer's order ids.")

    def create_refund(self, order_id: str, amount: float) -> Json:
        with self._lock:
            left = self.get_order(order_id)["total"] - self.refunds.get(order_id, 0)
            if not 0 < amount <= left:
                raise ToolError(
                    f"Nothing was refunded: {left:g} is left to refund on {order_id}, not {amount}."
                )
            self._insert("refunds", [(order_id, amount)])
        return {"order_id": order_id, "refunded": amount}

    def cancel_order(self, order_id: str) -> Json:
        if (status := self.get_order(order_id)["status"]) not in ("processing", "cancelled"):
            raise ToolError(f"{order_id} was not cancelled, as it is already {status}.")
        self.rows("UPDATE orders SET status = 'cancelled' WHERE order_id = ?", order_id)
        return {"order_id": order_id, "status": "cancelled"}

    @property
    def refunds(self) -> dict[str, float]:
        """What has been paid back, by order."""
        sums = self.rows("SELECT order_id, sum(amount) AS paid FROM refunds GROUP BY order_id")
        return {row["order_id"]: row["paid"] for row in sums}

    @property
    def cancelled(self) -> set[str]:
        return {
            row["order_id"] for row in self.rows("SELECT order_id FROM orders WHERE status = 'cancelled'")
        }

    def _tools(self) -> list[Tool]:
        reads = [Tool.read(definition, getattr(self, definition["name"])) for definition in READS]
        return reads + [Tool(write, getattr(self, write["name"]), Band.CONFIRM) for write in WRITES]

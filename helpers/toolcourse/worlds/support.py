"""An invented shop's support desk: orders, customers, tickets, help articles and refunds."""

from toolcourse.base import Json
from toolcourse.harness.approval import Band
from toolcourse.harness.idempotency import idempotent
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.support_data import ARTICLES, BUSY_CUSTOMER, CUSTOMERS, STATUSES, TICKETS, orders
from toolcourse.worlds.world import World, best_matches, define, search_result, text, trim

SUMMARY = ("order_id", "status", "placed_on", "item", "total")
DETAIL = (*SUMMARY, "currency", "customer_id", "carrier", "tracking_ref", "shipped_on", "delivered_on")
SHOWN = 5

SCHEMA = """
CREATE TABLE customers (customer_id TEXT PRIMARY KEY, name TEXT, email TEXT, city TEXT);
CREATE TABLE tickets (ticket_id TEXT PRIMARY KEY, customer_id TEXT, status TEXT, subject TEXT);
CREATE TABLE articles (article_id TEXT PRIMARY KEY, title TEXT, body TEXT);
CREATE TABLE refunds (refund_id TEXT PRIMARY KEY, order_id TEXT, amount REAL);
"""

ORDER_ID = text("The order's id, in the form ORD-NNNNN.")
DEFINITIONS = (
    define(
        "lookup_order",
        "Gets one order by its id. Use it when someone asks where an order is or what happened to it. It "
        "returns the status, item, total, carrier and dates. Without an order id, use search_orders.",
        order_id=ORDER_ID,
    ),
    define(
        "search_orders",
        "Lists one customer's orders, newest first. Use it for order history, or to find an order's id. It "
        "returns a count and short summaries, with no tracking. If you have an order id, use lookup_order.",
        optional=["status"],
        customer_id=text("The customer's id, in the form CUS-NNNNNN. This is not an order id."),
        status=text("Only orders with this status. Leave it out for all.", enum=list(STATUSES)),
    ),
    define(
        "search_customers",
        "Lists customers by name or city. Use it when several people may match. It returns ids, names, "
        "emails and cities, and no orders. If you have an email address or an id, use find_customer.",
        query=text("A name, part of a name, or a city."),
    ),
    define(
        "search_tickets",
        "Searches support tickets by subject or customer id. Use it for complaints and problems that have "
        "been reported. It returns each ticket's subject and status. For policy, use search_knowledge_base.",
        query=text("A few words from the subject, or a customer's id."),
    ),
    define(
        "search_knowledge_base",
        "Searches the shop's help articles. Use it for general questions on policy, such as returns, "
        "charges and warranty. It returns the articles' text. It knows nothing about any particular order: "
        "for that, use lookup_order.",
        query=text("A few words to look for."),
    ),
    define(
        "find_customer",
        "Gets exactly one customer by email address or id. Use it to learn whose account that is. It returns "
        "the id, name, email and city, and no orders. With only a name or a city, use search_customers.",
        email_or_id=text("A whole email address, or an id in the form CUS-NNNNNN."),
    ),
    define(
        "issue_refund",
        "Pays money back to the customer for one order. Use it only when told to refund, and not for "
        "questions about refunds. It returns the refund's id. If a call times out, retry with the same "
        "idempotency_key, and the customer is paid only once.",
        order_id=ORDER_ID,
        amount={"type": "number", "description": "The sum to pay back, in pounds.", "exclusiveMinimum": 0},
        idempotency_key=text("Any text unique to this refund. Reuse it on a retry.", minLength=1),
    ),
)


class Support(World):
    """Six customers, one of whom has forty orders."""

    busy_customer = BUSY_CUSTOMER

    def __init__(self) -> None:
        records = orders()
        super().__init__(f"{SCHEMA} CREATE TABLE orders ({', '.join(records[0])});")
        self._insert("orders", (list(order.values()) for order in records))
        self._insert("customers", CUSTOMERS)
        self._insert("tickets", TICKETS)
        self._insert("articles", ARTICLES)
        self.issue_refund = idempotent(self._keyed_refund)

    def full_orders(self, customer_id: str = BUSY_CUSTOMER) -> list[Json]:
        """Every field of every order, newest first: what a tool returns if nobody trims it."""
        if not self.rows("SELECT 1 FROM customers WHERE customer_id = ?", customer_id):
            raise _no_customer(customer_id)
        return self.rows("SELECT * FROM orders WHERE customer_id = ? ORDER BY placed_on DESC", customer_id)

    def lookup_order(self, order_id: str) -> Json:
        """The fields that say where an order is."""
        if found := self.rows("SELECT * FROM orders WHERE order_id = ?", order_id):
            return trim(found[0], DETAIL)
        mix_up = " That is a customer id, which search_orders takes." if order_id.startswith("CUS-") else ""
        raise ToolError(f"There is no order {order_id!r}. Order ids have the form ORD-NNNNN.{mix_up}")

    def search_orders(self, customer_id: str, status: str | None = None) -> Json:
        """The newest few, in five fields each, with a count of them all."""
        every = self.full_orders(customer_id)
        found = [trim(order, SUMMARY) for order in every if status in (None, order["status"])]
        return search_result(found, f"all {len(every)} orders of {customer_id}", SHOWN)

    def search_customers(self, query: str) -> Json:
        found = best_matches(query, self.rows("SELECT * FROM customers"), "name", "city")
        return search_result(found, "every customer's name and city", SHOWN)

    def search_tickets(self, query: str) -> Json:
        tickets = self.rows("SELECT * FROM tickets")
        # Every id shares the word "CUS", so an id is matched whole.
        named = [ticket for ticket in tickets if ticket["customer_id"] in query.upper()]
        found = named or best_matches(query, tickets, "subject")
        return search_result(found, "every ticket's subject and customer id", SHOWN)

    def search_knowledge_base(self, query: str) -> Json:
        found = best_matches(query, self.rows("SELECT * FROM articles"), "title", "body")
        return search_result(found, "every help article", 2)

    def find_customer(self, email_or_id: str) -> Json:
        sql = "SELECT * FROM customers WHERE lower(?) IN (email, lower(customer_id))"
        if found := self.rows(sql, email_or_id.strip()):
            return found[0]
        raise _no_customer(email_or_id)

    def pay_refund(self, order_id: str, amount: float) -> Json:
        """A refund with no key: every call pays. `issue_refund` is this, made safe to retry."""
        with self._lock:
            total = self.lookup_order(order_id)["total"]
            left = round(total - sum(r["amount"] for r in self.ledger if r["order_id"] == order_id), 2)
            if not 0 < amount <= left or round(amount, 2) != amount:
                raise ToolError(
                    f"Nothing was refunded: amount must be pounds and whole pence, above 0 and at most the "
                    f"{left:g} left to refund on {order_id}. It was {amount}."
                )
            self._insert("refunds", [(f"REF-{5001 + len(self.ledger)}", order_id, amount)])
            return self.ledger[-1] | {"status": "paid"}

    def _keyed_refund(self, order_id: str, amount: float, idempotency_key: str) -> Json:
        return self.pay_refund(order_id, amount)

    @property
    def ledger(self) -> list[Json]:
        """Every refund that has really been paid, whatever the model was told."""
        return self.rows("SELECT * FROM refunds ORDER BY rowid")

    def _tools(self) -> list[Tool]:
        *reads, refund = DEFINITIONS
        tools = [Tool.read(definition, getattr(self, definition["name"])) for definition in reads]
        return [*tools, Tool(refund, self.issue_refund, Band.CONFIRM)]


def _no_customer(value: str) -> ToolError:
    if value.upper().startswith("ORD-"):
        way_on = "That is an order id: lookup_order takes it, and returns the order's customer id."
    else:
        way_on = "search_customers finds an id from a name."
    return ToolError(f"There is no customer {value!r}. Customer ids have the form CUS-NNNNNN. {way_on}")

"""The support desk's customers, orders, tickets and articles. All of them are invented."""

from datetime import date, timedelta
from functools import cache

from toolcourse.base import Json
from toolcourse.worlds.world import pick

BUSY_CUSTOMER = "CUS-204817"
CUSTOMERS = (
    (BUSY_CUSTOMER, "Mara Quill", "mara.quill@example.com", "Leeds"),
    ("CUS-318852", "Tomas Wren", "tomas.wren@example.com", "Bristol"),
    ("CUS-427190", "Ines Wren", "ines.wren@example.com", "York"),
    ("CUS-539064", "Dev Larkin", "dev.larkin@example.com", "Leeds"),
    ("CUS-640733", "Yuki Thorne", "yuki.thorne@example.com", "Glasgow"),
    ("CUS-751426", "Omar Finch", "omar.finch@example.com", "Cardiff"),
)
STATUSES = ("processing", "shipped", "delivered", "cancelled")
PRODUCTS = (("desk lamp", 30), ("kettle", 45), ("rucksack", 60), ("headphones", 85), ("wool blanket", 50))
TICKETS = (
    ("TKT-9001", BUSY_CUSTOMER, "open", "Parcel left with the wrong neighbour"),
    ("TKT-9002", BUSY_CUSTOMER, "closed", "Invoice needed for a business order"),
    ("TKT-9003", "CUS-318852", "open", "Item arrived damaged, refund wanted"),
    ("TKT-9004", "CUS-427190", "closed", "Cannot reset account password"),
    ("TKT-9005", "CUS-539064", "open", "Card charged twice for one order"),
    ("TKT-9006", "CUS-640733", "closed", "Late delivery, parcel held at depot"),
)
ARTICLES = (
    ("KB-101", "Tracking an order", "A tracking link is emailed when an order leaves the warehouse."),
    ("KB-102", "Returns policy", "Unused items can be returned within 45 days of delivery."),
    ("KB-103", "Refund times", "A refund reaches the original payment method within 6 working days."),
    ("KB-104", "Delivery charges", "Standard shipping costs £4. Express shipping costs £9."),
    ("KB-105", "Resetting a password", "Choose Forgotten password. The emailed link lasts for 2 hours."),
    ("KB-106", "Warranty", "Electrical items have a warranty of 18 months."),
)


@cache  # an experiment opens a shop for each case
def orders() -> tuple[Json, ...]:
    """Forty orders for the busy customer, then three each for all but the last, who has none."""
    buyers = [CUSTOMERS[0]] * 40 + [customer for customer in CUSTOMERS[1:-1] for _ in range(3)]
    return tuple(_order(70001 + index, *buyer) for index, buyer in enumerate(buyers))


def _order(number: int, customer_id: str, name: str, email: str, city: str) -> Json:
    """A record as wide as a real shop's, where few of the fields help to answer any question."""
    placed = date(2026, 1, 5) + timedelta(days=3 * (number - 70001))
    status = pick((*STATUSES, "delivered", "delivered", "shipped"), number, "status")
    item, price = pick(PRODUCTS, number, "item")
    quantity = pick((1, 1, 2, 3), number, "quantity")
    method, shipping = pick((("standard", 4), ("express", 9)), number, "shipping")
    sent = status in ("shipped", "delivered")
    total = price * quantity + shipping
    return {
        "order_id": f"ORD-{number}",
        "customer_id": customer_id,
        "status": status,
        "placed_on": str(placed),
        "item": item,
        "quantity": quantity,
        "unit_price": price,
        "shipping_cost": shipping,
        "total": total,
        "vat_included": round(total / 6, 2),
        "currency": "GBP",
        "customer_name": name,
        "customer_email": email,
        "shipping_city": city,
        "shipping_country": "GB",
        "shipping_method": method,
        "carrier": pick(("Heron Post", "Swiftlet"), number, "carrier") if sent else None,
        "tracking_ref": f"TRK-{pick(range(100_000, 1_000_000), number, 'tracking')}" if sent else None,
        "shipped_on": str(placed + timedelta(days=1)) if sent else None,
        "delivered_on": str(placed + timedelta(days=4)) if status == "delivered" else None,
        "payment_method": pick(("card", "wallet"), number, "payment"),
        "channel": pick(("web", "app"), number, "channel"),
        "warehouse": pick(("north", "south"), number, "warehouse"),
        "risk_score": pick(range(1, 20), number, "risk"),
        "locale": "en-GB",
        "row_version": pick(range(1, 9), number, "version"),
    }

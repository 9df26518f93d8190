"""A calculator for what tool definitions cost."""

from toolcourse.api.models import AS_OF, PRICES
from toolcourse.evals.cost import Cache, bill, money
from toolcourse.lessons.kit.explorer import Explorer, explore
from toolcourse.views.markup import View, stack, table

ROUND_PRICE = 5  # dollars a million tokens, as in the lesson's own sum
CACHING: dict[str, Cache | None] = {"Five-minute cache": "5m", "No cache": None, "An hour's cache": "1h"}
PRICED: dict[str, str | float] = {f"${ROUND_PRICE:.2f} a million, as above": ROUND_PRICE} | {
    f"${price.input:.2f} a million, {name}": name for name, price in PRICES.items()
}


def costs(tools: int, tokens_each: int, turns: int, price: str) -> View:
    """The sum written out, and the bill under each kind of caching. `price` is a key of `PRICED`."""
    bills = {
        name: bill(tools, tokens_each, turns, PRICED[price], cache=cache) for name, cache in CACHING.items()
    }
    plain = bills["No cache"]
    paid = 1e6 * plain.dollars / plain.tokens  # some models charge more for a long prompt
    rows = (
        {
            "Caching": name,
            "One conversation": money(each.dollars),
            "10,000 of them": money(10_000 * each.dollars),
        }
        | ({"Note": each.note} if each.note else {})
        for name, each in bills.items()
    )
    return stack(
        f"{tools} × {tokens_each} tokens × {turns} × ${paid:.2f} a million = {money(plain.dollars)}",
        table(rows),
        f"Definitions only. The models' prices are those of {AS_OF}.",
    )


def calculator() -> Explorer:
    return explore(
        "What do the definitions cost?",
        costs,
        tools=(40, range(1, 101)),
        tokens_each=(120, range(20, 501, 10)),
        turns=(12, range(1, 51)),
        price=list(PRICED),
    )

"""What tools cost: token counts from the model in use, and the bill for sending them on every request."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from toolcourse.api.models import CLAUDE_MODEL, PRICES, Price, token_counts
from toolcourse.base import InputError, Json, Source
from toolcourse.harness.tools import content_of, tool_result

if TYPE_CHECKING:
    from toolcourse.client.model import Model

Cache = Literal["5m", "1h"]

# Tokens. Both figures are third parties' reports.
SHORTEST_CACHED = {"claude-haiku-5-5": 512, "claude-fable-5-2": 512}
# Where the minimum is not known, the largest that any model has had, so that no saving is promised in vain.
CAUTIOUS_MINIMUM = 4096

_QUESTION = {"role": "user", "content": "Hello"}
_TOOL = {"name": "look", "input_schema": {"type": "object"}}
_CALL = {"type": "tool_use", "id": "toolu_count", "name": "look", "input": {}}


@dataclass(frozen=True, repr=False)
class Tokens:
    """A count, and whose it is: each family of models cuts text up in its own way."""

    count: int
    source: Source

    @property
    def whose(self) -> str:
        return f"Tokens as counted by {self.source}"

    def __repr__(self) -> str:
        return f"{self.count:,} tokens, as counted by {self.source}"


def tool_tokens(model: "Model", tools: Sequence[Json]) -> Tokens:
    """What offering these tools adds to a request, with any preamble that the API puts before them."""
    offered = model.count_tokens(messages=[_QUESTION], **({"tools": list(tools)} if tools else {}))
    return Tokens(offered - model.count_tokens(messages=[_QUESTION]), model.source)


def result_tokens(model: "Model", value: object) -> Tokens:
    """What a handler's return value adds to a conversation, over an empty result."""

    def conversation(content: str | list[Json]) -> int:
        answered = {"role": "user", "content": [tool_result(_CALL, content)]}
        messages = [_QUESTION, {"role": "assistant", "content": [_CALL]}, answered]
        return model.count_tokens(tools=[_TOOL], messages=messages)

    return Tokens(conversation(content_of(value)) - conversation(""), model.source)


@dataclass(frozen=True, repr=False)
class Bill:
    """The cost of one prefix over a conversation. `usage` is what each request would report for it."""

    usage: tuple[Json, ...]
    price: Price
    note: str = ""

    @property
    def tokens(self) -> int:
        return sum(sum(token_counts(turn)) for turn in self.usage)

    @property
    def dollars(self) -> float:
        return math.fsum(map(self.price.of, self.usage))

    def __repr__(self) -> str:
        return f"{money(self.dollars)} for {self.tokens:,} input tokens. {self.note}".strip()


def bill(
    tools: int,
    tokens_each: float,
    turns: int,
    price: str | float = CLAUDE_MODEL,
    *,
    cache: Cache | None = None,
    minimum: int | None = None,
) -> Bill:
    """Tools × tokens × turns × price. `price` is a model's name, or dollars for a million input tokens.

    With `cache`, the first request writes the prefix and every later one reads it before it expires.
    """
    for name, value in (("tools", tools), ("turns", turns), ("minimum", 0 if minimum is None else minimum)):
        if not isinstance(value, int) or value < 0:
            raise InputError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    if cache not in (None, "5m", "1h"):
        raise InputError(f'cache must be "5m", "1h" or None, not {cache!r}.')
    size, rate = round(tools * _amount("tokens_each", tokens_each)), _price(price)
    if minimum is None:
        minimum = SHORTEST_CACHED.get(str(price), CAUTIOUS_MINIMUM)
    if not cache or size < minimum:
        note = f"Not cached: {size:,} tokens is under a minimum of {minimum:,}." if cache else ""
        return Bill(tuple({"input_tokens": size} for _ in range(turns)), rate, note)
    write = {"cache_creation_input_tokens": size, "cache_creation": {f"ephemeral_{cache}_input_tokens": size}}
    return Bill(tuple({"cache_read_input_tokens": size} if n else write for n in range(turns)), rate)


def money(dollars: float) -> str:
    """Cents, or two significant figures for a sum too small to show in cents."""
    places = 1 - math.floor(math.log10(dollars)) if 0 < dollars < 0.1 else 2
    return f"${dollars:,.{places}f}"


def _price(price: str | float) -> Price:
    if not isinstance(price, str):
        return Price(_amount("price", price), 0)
    if price not in PRICES:
        known = ", ".join(PRICES)
        raise InputError(
            f"No price is known for {price!r}. Give dollars a million tokens, or one of {known}."
        )
    return PRICES[price]


def _amount(name: str, value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    return value

"""The spending cap. A request reserves the most that it could cost, so the cap holds under concurrency."""

import json
import re
import threading
from collections.abc import Iterable
from contextlib import suppress

from toolcourse.api.models import PRICES, token_counts
from toolcourse.base import Json
from toolcourse.client.cassettes import Answer, Question
from toolcourse.client.errors import CARRY_ON, CapReached
from toolcourse.client.settings import Settings

_TOOL_PREAMBLE = 1000  # tokens that the API may add to a request with tools
_TYPICAL_REPLY = 300


def reported_usage(answer: Answer) -> Json:
    """A reply's `usage`, or nothing. A stream gives it at the start, and running totals at the end."""
    usage: Json = {}
    for part in re.findall(rb"(?m)^data:(.*)$", answer.body) or [answer.body]:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            event = json.loads(part)
            usage |= {k: v for k, v in event.get("message", event)["usage"].items() if v is not None}
    return usage if "output_tokens" in usage else {}


class Budget:
    """Counts dollars, or tokens for a model with no known price."""

    def __init__(self, model: str, settings: Settings) -> None:
        self.price = PRICES.get(model)
        self.cap = settings.max_cost if self.price else settings.max_tokens
        self.spent = 0.0
        self._held: list[float] = []
        self._changed = threading.Condition()

    def cost(self, usage: Json) -> float:
        return self.price.of(usage) if self.price else sum(token_counts(usage))

    def ceiling(self, question: Question) -> float:
        """A token is at least a byte, and the dearest input is an hour's cache write."""
        size = len(question.text) + _TOOL_PREAMBLE
        usage: Json = {"input_tokens": size * (2 if '"cache_control"' in question.text else 1)}
        return self.cost(usage | {"output_tokens": question.body.get("max_tokens")})

    def estimate(self, questions: Iterable[Question]) -> float:
        sizes = (len(question.text) // 3 + _TOOL_PREAMBLE // 2 for question in questions)
        return sum(self.cost({"input_tokens": size, "output_tokens": _TYPICAL_REPLY}) for size in sizes)

    def show(self, amount: float) -> str:
        if not self.price:
            return f"{amount:,.0f} tokens"
        return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"

    def reserve(self, amount: float) -> None:
        """Waits for requests in flight to settle, since they usually cost far less than they reserved."""
        with self._changed:
            while self.spent + sum(self._held) + amount > self.cap:
                if not self._held:
                    unit = "cost" if self.price else "tokens"
                    raise CapReached(
                        f"Stopped at the cap of {self.show(self.cap)}: {self.show(self.spent)} is spent, and "
                        f"the next request could take {self.show(amount)}. Every answer so far is saved. "
                        f"Raise --max-{unit} (TOOLCOURSE_MAX_{unit.upper()}), and add --resume so as not to "
                        f"pay twice.\n{CARRY_ON}"
                    )
                self._changed.wait()
            self._held.append(amount)

    def settle(self, reserved: float, spent: float) -> None:
        with self._changed:
            self._held.remove(reserved)
            self.spent += spent
            self._changed.notify_all()

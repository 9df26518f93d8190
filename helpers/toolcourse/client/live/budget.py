"""The spending cap. A request reserves the most that it could cost, so the cap holds under concurrency."""

import math
import threading
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import partial

from toolcourse.api.models import BATCH, PRICES, WEB_SEARCH, is_server_tool, token_counts
from toolcourse.base import Json
from toolcourse.client.errors import CapReached
from toolcourse.client.events import Audience, Estimate, Spending, Spent
from toolcourse.client.fanout import wait_until
from toolcourse.client.settings import Settings
from toolcourse.client.wire import Question

_TOOL_PREAMBLE = 1000  # tokens that the API may add to a request with tools
_TYPICAL_REPLY = 300
_TYPICAL_TURN = 400  # what a reply and its result add to the next request
_FETCHED, _USES = 25_000, 10  # tokens allowed for each use of a server tool; its uses, if it names no limit


@dataclass(frozen=True)
class Amount:
    """Tokens are counted only for a model with no known price."""

    dollars: float = 0
    tokens: float = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.dollars + other.dollars, self.tokens + other.tokens)

    def __sub__(self, other: "Amount") -> "Amount":
        return self + other * -1

    def __mul__(self, times: float) -> "Amount":
        return Amount(self.dollars * times, self.tokens * times)

    def exceeds(self, other: "Amount") -> bool:
        return self.dollars > other.dollars or self.tokens > other.tokens


NOTHING = Amount()


class Purse:
    """What has been spent and reserved, on whichever models share it."""

    def __init__(self) -> None:
        self.spent = NOTHING
        self.holds: set[Hold] = set()
        self.changed = threading.Condition()


@dataclass(eq=False)
class Hold:
    budget: "Budget"
    amount: Amount
    alone: bool = False
    _charged: Amount = NOTHING

    def settle(self, cost: Amount) -> None:
        purse = self.budget.purse
        with purse.changed:
            purse.holds.discard(self)
            purse.spent, self._charged = purse.spent - self._charged + cost, cost
            if self.alone:
                self.budget.dearest = max(self.budget.dearest, cost, key=astuple)
            purse.changed.notify_all()
        self.budget.audience.tell(Spent(self.budget.spending))

    def close(self, sent: bool) -> None:
        """With no word of the cost, count the most that it could be. A late reply can still settle it."""
        with self.budget.purse.changed:
            if self in self.budget.purse.holds:
                self.settle(self.amount if sent else NOTHING)


def fetches(question: Question) -> list[int]:
    """The tokens to allow for each thing that the server may fetch. Their sizes cannot be known."""
    served = [t for t in question.body.get("tools") or [] if isinstance(t, dict) and is_server_tool(t)]
    by_address = sum(question.text.count(f'"source":{{{start}') for start in ('"type":"url"', '"file_id"'))
    return [_FETCHED] * by_address + [
        tool.get("max_content_tokens") or _FETCHED
        for tool in served
        for _ in range(tool.get("max_uses") or _USES)
    ]


class Budget:
    """A model with no known price is counted at the dearest one, and in tokens as well."""

    def __init__(self, model: str, settings: Settings, purse: Purse, audience: Audience) -> None:
        self.purse, self.audience, self._model = purse, audience, model
        self.dearest = NOTHING  # of the requests whose ceiling is only an allowance
        self._priced = model in PRICES
        self._price = PRICES.get(model) or max(PRICES.values(), key=lambda price: price.output)
        # Behind a gateway the model may be anyone's. Then dollars count only if the user has set them.
        in_dollars = "claude" in model.lower() or settings.max_cost != Settings.max_cost
        self.cap = Amount(
            settings.max_cost if in_dollars else math.inf, math.inf if self._priced else settings.max_tokens
        )

    @property
    def left(self) -> Amount:
        return self.cap - self.purse.spent

    @property
    def spending(self) -> Spending:
        spent, cap = self.purse.spent, self.cap
        text = f"{self.show(spent)} of a cap of {self.show(cap)}"
        if cap.dollars < math.inf:
            return Spending(spent.dollars, cap.dollars, text)
        return Spending(spent.tokens, cap.tokens, text)

    def show(self, amount: Amount) -> str:
        dollars = max(0, amount.dollars)
        shown = [f"${dollars:,.2f}" if dollars >= 0.1 else f"${dollars:.4f}"] * (self.cap.dollars < math.inf)
        return " or ".join(shown + [f"{amount.tokens:,.0f} tokens"] * (not self._priced))

    def cost(self, usage: Json, batch: bool = False) -> Amount:
        dollars = self._price.of(usage) if self.cap.dollars < math.inf else 0
        return Amount(dollars * (BATCH if batch else 1), 0 if self._priced else sum(token_counts(usage)))

    def ceiling(self, question: Question, batch: bool = False) -> Amount:
        """A token is at least a byte, and the dearest input is an hour's cache write.

        The request is read again after each use of a server tool.
        """
        fetched = fetches(question)
        size = (len(question.text) + _TOOL_PREAMBLE) * (1 + len(fetched)) + sum(fetched)
        size *= 2 if '"cache_control"' in question.text else 1
        usage = {"input_tokens": size, "output_tokens": question.body.get("max_tokens")}
        return self.cost(usage, batch) + Amount(len(fetched) * WEB_SEARCH)

    def estimate(self, question: Question, later_turns: float = 0, batch: bool = False) -> Amount:
        """For this request, or for each of that many which follow it."""
        fetched = min(len(fetches(question)), 2)
        size = len(question.text) // 3 + _TOOL_PREAMBLE // 2 + fetched * _FETCHED // 2
        size += round(_TYPICAL_TURN * min(later_turns, 3))
        reply = min(_TYPICAL_REPLY, question.body.get("max_tokens") or 0)
        return self.cost({"input_tokens": size, "output_tokens": reply}, batch) + Amount(fetched * WEB_SEARCH)

    def announce(self, firsts: Iterable[tuple[Question, int, float]], batch: bool = False) -> bool:
        """Say what a run should cost, or refuse it. Returns False if there is nothing to pay for.

        Each first request comes with how many times it is to be asked, and how many turns follow it.
        """
        due, count, exact = NOTHING, 0.0, True
        for question, times, later in firsts:
            due += self.estimate(question, 0, batch) * times + self.estimate(question, later) * later
            count, exact = count + times + later, exact and not later
        if not count:
            return False
        size = f"{'' if exact else 'about '}{count:,.0f} request{'s' * (round(count) != 1)}"
        basis = "" if self._priced else " (its price is not listed, so the dearest is assumed)"
        words = f"on {self._model}{basis}: an estimated {self.show(due)} for {size}."
        if due.exceeds(self.left):
            raise self.refusal(f"Refused a paid run {words} Nothing was sent.", due)
        self.audience.tell(Estimate(f"Paid run {words} Spent so far: {self.spending}."))
        return True

    def refusal(self, cause: str, needed: Amount) -> CapReached:
        unit = "cost" if needed.dollars > self.left.dollars else "tokens"
        remedy = f"Raise --max-{unit} (TOOLCOURSE_MAX_{unit.upper()})."
        return CapReached(f"{cause} Spent so far: {self.spending}.", remedy)

    def reserve_for(self, question: Question) -> Hold:
        """One whose ceiling is only an allowance goes alone, so its real cost is known before the next."""
        return self.reserve(self.ceiling(question), alone=bool(fetches(question)))

    def reserve(self, amount: Amount, alone: bool = False) -> Hold:
        """Waits for requests in flight to settle, since they usually cost far less than they reserved."""
        holds = self.purse.holds

        def is_decided() -> bool:
            crowded = alone or any(hold.alone for hold in holds)
            return not holds or not (crowded or sum((h.amount for h in holds), amount).exceeds(self.left))

        with self.purse.changed:
            wait_until(partial(self.purse.changed.wait_for, is_decided))
            if alone:
                amount = max(amount, self.dearest, key=astuple)
            if amount.exceeds(self.left):
                cause = f"Stopped at the cap: the next request could take {self.show(amount)}."
                raise self.refusal(f"{cause} Every answer so far is saved.", amount)
            holds.add(hold := Hold(self, amount, alone))
            return hold

"""Bands, approvals and idempotency keys: what stands between a call and a write."""

import asyncio
import threading
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.base import InputError
from toolcourse.harness.approval import Approvals, Band, band_from_hints
from toolcourse.harness.deadline import slow
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.idempotency import idempotent
from toolcourse.harness.tools import Tool, ToolError


class Bank:
    def __init__(self, band, approver=None):
        self.paid = []
        pay = Tool({"name": "pay"}, lambda **arguments: self.paid.append(arguments), band)
        self.toolbox = Toolbox([pay], approver)

    def pay(self, **arguments):
        self.toolbox.dispatch([{"id": "a", "name": "pay", "input": arguments}])
        return self.toolbox.log[-1].outcome


@pytest.mark.parametrize(
    ("band", "names", "runs"),
    [
        (Band.AUTOMATIC, [], True),
        (Band.CONFIRM, ["Ann"], True),
        (Band.CONFIRM, [" "], False),
        (Band.CONFIRM, None, False),
        (Band.CONFIRM, True, False),
        (Band.TWO_PARTY, ["Ann", "Bo"], True),
        (Band.TWO_PARTY, ["Ann Lee", " ann  LEE", "AnnLee", "Ann\u200b Lee"], False),
        (Band.TWO_PARTY, ["Zoë", "Zoe\u0308"], False),
        (Band.TWO_PARTY, "Bob", False),
        (None, ["Ann"], False),
        (None, ["Ann", "Bo"], True),
    ],
)
def test_a_band_needs_that_many_different_people(band, names, runs):
    bank = Bank(band, lambda request: names)
    assert bank.pay(amount=1) == ("ok" if runs else "refused")
    assert len(bank.paid) == runs


Verdict = namedtuple("Verdict", "decision reason")


@pytest.mark.parametrize("band", [Band.CONFIRM, Band.TWO_PARTY])
@pytest.mark.parametrize(
    "answer",
    [
        "no",
        "yes",
        b"no",
        True,
        2,
        {"approved": False, "by": "Ann"},
        Verdict("denied", "too much"),
        (False, "no"),
        [["Ann"]],
        object(),
    ],
    ids=lambda answer: type(answer).__name__,
)
def test_anything_but_a_list_of_names_means_no_and_the_log_says_why(band, answer):
    bank = Bank(band, lambda call: answer)
    assert (bank.pay(amount=1), bank.paid) == ("refused", [])
    assert "list of the names" in str(bank.toolbox.log[0].exception)


@pytest.mark.parametrize(("names", "outcome"), [([], "refused"), (["Ana María", "ANA MARÍA "], "ok")])
def test_an_async_approver_is_awaited_and_names_are_logged_as_written(names, outcome):
    async def approver(call):
        return (name for name in names)

    bank = Bank(Band.CONFIRM, approver)
    assert (bank.pay(amount=1), bank.toolbox.log[0].approved_by) == (outcome, tuple(names[:1]))


@pytest.mark.parametrize("approver", [None, lambda request: 1 / 0])
def test_an_absent_or_broken_approver_means_no(approver):
    bank = Bank(Band.CONFIRM, approver)
    assert (bank.pay(amount=1), bank.paid) == ("refused", [])


def test_the_band_follows_the_operation_and_not_the_caller():
    bank = Bank(Band.CONFIRM)
    caller = {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}
    (result,) = bank.toolbox.dispatch([{"id": "a", "name": "pay", "input": {}, "caller": caller}])
    assert result["is_error"] and bank.paid == []


def test_refuse_then_grant_then_dispatch_again():
    desk = Approvals()
    bank = Bank(Band.TWO_PARTY, desk)
    assert bank.pay(amount=1, to="x") == "refused"
    (request,) = desk.pending
    assert [desk.grant(request, "Ann"), desk.grant(request, "ann ")] == [1, 1]
    assert bank.pay(amount=1, to="x") == "refused"
    assert (desk.grant(request, "Bo"), desk.pending) == (0, [])
    assert bank.pay(amount=True, to="x") == "refused"
    assert bank.pay(to="x", amount=1) == "ok"
    assert bank.toolbox.log[-1].approved_by == ("Ann", "Bo")
    with pytest.raises(InputError, match="not waiting"):
        desk.grant(request, "Ann")
    assert (bank.pay(amount=1, to="x"), len(bank.paid)) == ("refused", 1)


def test_denying_drops_the_approvals_gathered_and_a_name_is_needed():
    desk = Approvals()
    bank = Bank(Band.CONFIRM, desk)
    bank.pay(amount=1)
    (request,) = desk.pending
    with pytest.raises(InputError, match="name"):
        desk.grant(request, " ")
    desk.grant(request, "Ann")
    desk.deny(request)
    assert bank.pay(amount=1) == "refused"


@given(
    st.lists(st.tuples(st.sampled_from(["call", "call", "Ann", "ANN", "Bo"]), st.integers(1, 2)), max_size=20)
)
def test_each_payment_uses_up_two_people_s_approval_of_that_amount(steps):
    desk = Approvals()
    bank = Bank(Band.TWO_PARTY, desk)
    agreed = {1: set(), 2: set()}
    for step, amount in steps:
        if step == "call":
            approved = len(agreed[amount]) == 2
            assert (bank.pay(amount=amount) == "ok") == approved
            agreed[amount] = set() if approved else agreed[amount]
        for request in desk.pending:
            if step != "call" and request.arguments == {"amount": amount}:
                desk.grant(request, step)
                agreed[amount].add(step.lower())


@pytest.mark.parametrize(
    ("hints", "vetted"),
    [
        ({"readOnlyHint": True}, Band.AUTOMATIC),
        ({"destructiveHint": False}, Band.CONFIRM),
        ({"readOnlyHint": "false"}, Band.TWO_PARTY),
        (None, Band.TWO_PARTY),
    ],
)
def test_hints_count_only_from_a_vetted_server(hints, vetted):
    assert band_from_hints(hints) is Band.TWO_PARTY
    assert band_from_hints(hints, vetted=True) is vetted
    assert band_from_hints(hints, vetted=True, band=Band.CONFIRM) is Band.CONFIRM


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount, idempotency_key, currency="GBP"):
        if amount < 0:
            raise ToolError("Negative.")
        paid.append(amount)
        if amount == 13:
            raise ConnectionError
        return {"receipt": len(paid)}

    return idempotent(slow(pay, 0.005))


def test_concurrent_retries_pay_once(pay, paid):
    start = threading.Barrier(8, timeout=20)

    def retry(_):
        start.wait()
        return pay(5, "k")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(retry, range(8))) == [{"receipt": 1}] * 8
    assert paid == [5]


def test_a_key_belongs_to_its_arguments_however_they_are_spelt(pay, paid):
    pay(5, "k").clear()
    assert pay(idempotency_key="k", amount=5, currency="GBP") == {"receipt": 1}
    with pytest.raises(ToolError, match="other arguments"):
        pay(6, "k")
    pay(5, "another")
    assert paid == [5, 5]


def test_a_rejection_frees_the_key_but_a_crash_does_not(pay, paid):
    with pytest.raises(ToolError, match="Negative"):
        pay(-1, "k")
    for _ in range(2):
        with pytest.raises(ConnectionError):
            pay(13, "k")
    assert paid == [13]


@dataclass
class Till:
    paid: list

    @idempotent
    def pay(self, amount, idempotency_key):
        self.paid.append(amount)
        return len(self.paid)

    @idempotent
    async def pay_later(self, amount, idempotency_key):
        await asyncio.sleep(0)
        self.paid.append(asyncio.get_running_loop())
        return len(self.paid)


def test_a_method_s_keys_belong_to_its_object():
    one, other = Till([]), Till([])
    assert [till.pay(Decimal(5), "k") for till in (one, one, other)] == [1, 1, 1]
    assert one.paid == other.paid == [5]


def test_async_retries_pay_once_on_the_caller_s_loop():
    async def retry():
        till = Till([])
        assert await asyncio.gather(*(till.pay_later(5, "k") for _ in range(4))) == [1] * 4
        assert till.paid == [asyncio.get_running_loop()]

    asyncio.run(retry())


def test_a_key_is_needed(pay, paid):
    with pytest.raises(ToolError, match="idempotency_key"):
        pay(5, " ")
    with pytest.raises(InputError, match="idempotency_key"):
        idempotent(lambda amount: amount)
    assert paid == []

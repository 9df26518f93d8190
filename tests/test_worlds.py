"""The invented systems, called as plain functions."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from toolcourse.base import InputError
from toolcourse.harness.approval import Band
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import ToolError
from toolcourse.worlds.papers import Papers
from toolcourse.worlds.payroll import Payroll
from toolcourse.worlds.support import Support

SAMPLE_ID = re.compile(r"\b[A-Z]+-\d{3,}")
LEAVE = {"employee_id": "EMP-1001", "leave_type": "annual", "start_date": "2026-06-01", "days": 2}


@pytest.fixture
def payroll():
    return Payroll()


@pytest.fixture
def support():
    return Support()


def test_every_verdict_follows_from_its_checks(payroll):
    verdicts = set()
    for run_id in payroll.runs:
        results = {check["result"] for check in payroll.run_checks(run_id)["checks"]}
        expected = "BLOCKED" if "fail" in results else "REVIEW" if "warning" in results else "READY"
        assert payroll.run_status(run_id)["verdict"] == expected
        verdicts.add(expected)
    assert len(verdicts) == 3
    failed = [c["check"] for c in payroll.run_checks("PR-4471")["checks"] if c["result"] != "pass"]
    assert failed == ["duplicate_payments"]


def test_every_period_has_overtime_for_four_teams(payroll):
    assert len(payroll.periods) == 26 and {"P-2026-0403", "P-2026-0417", "P-2026-0501"} < set(payroll.periods)
    for period in payroll.periods:
        hours = {row["overtime_hours"] for row in payroll.overtime_hours_series(period)}
        assert len(hours) == 4 and min(hours) > 0


def test_the_figures_that_the_recordings_rest_on_do_not_drift(payroll):
    hours = {row["team"]: row["overtime_hours"] for row in payroll.overtime_hours_series("P-2026-0417")}
    assert hours == {"warehouse": 98, "support": 25, "drivers": 64, "kitchen": 43}


@pytest.mark.parametrize(
    ("world", "method"),
    [
        (Payroll, "run_status"),
        (Payroll, "run_checks"),
        (Payroll, "overtime_hours_series"),
        (Payroll, "run_release"),
        (Support, "lookup_order"),
        (Support, "search_orders"),
        (Support, "find_customer"),
        (Papers, "fetch_paper"),
    ],
)
def test_an_unknown_id_gets_a_pattern_and_never_a_sample(world, method):
    with pytest.raises(ToolError, match=r"OR 1=1.*-NNN") as raised:
        getattr(world(), method)("' OR 1=1 --")
    assert not SAMPLE_ID.search(str(raised.value))


@pytest.mark.parametrize(
    ("world", "count", "writes"),
    [
        (Payroll, 5, {"leave_submit_request": Band.CONFIRM, "payroll_run_release": Band.TWO_PARTY}),
        (Support, 7, {"issue_refund": Band.CONFIRM}),
        (Papers, 4, {}),
    ],
)
def test_each_tool_has_its_band_and_a_handler_that_fits_its_schema(world, count, writes):
    tools = world().tools()
    assert len(tools) == count
    assert {tool.name: tool.band for tool in tools if tool.writes or tool.band} == writes
    toolbox = Toolbox(tools, lambda request: ["Ann", "Bo"])
    for tool in tools:
        fields = tool.definition["input_schema"]["properties"]
        likely = LEAVE | {"amount": 1, "status": "shipped"}
        arguments = {name: likely.get(name, "x") for name in fields}
        toolbox.dispatch([{"id": "a", "name": tool.name, "input": arguments}])
    assert {record.outcome for record in toolbox.log} <= {"ok", "error"}


def test_tools_can_be_chosen_by_name(support):
    names = ["search_orders", "lookup_order"]
    assert [tool.name for tool in support.tools(*names)] == names
    with pytest.raises(InputError, match="lookup_order"):
        support.tools("look_up")


@pytest.mark.parametrize(
    "wrong",
    [
        {"employee_id": "Ann"},
        {"leave_type": "holiday"},
        {"start_date": "1 June"},
        {"start_date": "20260601"},
        {"start_date": "2026-02-30"},
        {"days": 0},
        {"days": "2"},
    ],
)
def test_bad_leave_is_not_booked(payroll, wrong):
    with pytest.raises(ToolError, match=str(*wrong.values())):
        payroll.leave_submit_request(**LEAVE | wrong)
    assert payroll.leave_requests == []


def test_concurrent_writes_get_their_own_ids_and_stay_in_their_world(payroll):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: payroll.leave_submit_request(**LEAVE)["request_id"], range(20)))
    assert (len(ids), Payroll().leave_requests) == (20, [])


def test_only_a_ready_run_is_released_and_only_once(payroll):
    payroll.run_release("PR-4460")
    for run_id, reason in [("PR-4460", "already"), ("PR-4471", "BLOCKED"), ("PR-4461", "REVIEW")]:
        with pytest.raises(ToolError, match=reason):
            payroll.run_release(run_id)
    assert payroll.released == ["PR-4460"]


def test_the_busy_customer_s_orders_are_wide_and_the_tool_trims_them(support):
    full, found = support.full_orders(), support.search_orders(support.busy_customer)
    assert len(full) == found["matches"] == 40 and all(len(order) >= 25 for order in full)
    assert [len(order) for order in found["results"]] == [5] * 5 and "5 of 40" in found["note"]
    assert {o["status"] for o in support.search_orders(support.busy_customer, "shipped")["results"]} == {
        "shipped"
    }


def test_searches_find_things_and_say_when_nothing_matched(support):
    assert support.search_knowledge_base("Where is my order?")["results"][0]["title"] == "Tracking an order"
    assert support.search_customers("wren")["matches"] == support.search_tickets("cus-204817")["matches"] == 2
    assert support.search_tickets("damaged")["results"][0]["ticket_id"] == "TKT-9003"
    assert support.find_customer(" Mara.Quill@example.com") == support.find_customer(support.busy_customer)
    for nothing in (support.search_tickets("zebra"), support.search_orders("CUS-751426")):
        assert nothing["results"] == [] and "did not fail" in nothing["note"]


def test_mixed_up_ids_are_named(support):
    with pytest.raises(ToolError, match="an order id: lookup_order"):
        support.search_orders("ORD-70001")
    with pytest.raises(ToolError, match="a customer id"):
        support.lookup_order(support.busy_customer)


@pytest.mark.parametrize("amount", [4.01, 0, -1, 0.001, float("nan")])
def test_a_refund_cannot_exceed_what_is_left(support, amount):
    support.pay_refund("ORD-70002", support.lookup_order("ORD-70002")["total"] - 4)
    with pytest.raises(ToolError, match="the 4 left"):
        support.pay_refund("ORD-70002", amount)
    assert len(support.ledger) == 1


def test_the_research_question_needs_a_search_and_then_reading():
    papers = Papers()
    found = papers.search_papers(papers.question)["results"]
    assert [paper["year"] for paper in found] == list(papers.error_rates) and "%" not in json.dumps(found)
    for paper in found:
        assert f"{papers.error_rates[paper['year']]}%" in papers.fetch_paper(paper["paper_id"])["finding"]
    assert all(".example/" in page["url"] for page in papers.search_outside("Mumblebench")["results"])

"""Notebooks 07 and 09 to 11 on a scripted mock: other models, and the cells that only Claude can run."""

import json
import re
from itertools import count
from pathlib import Path

import pytest

import toolcourse as tc
from mock_api import asked, call, failure, message, text
from toolcourse.api.rules import request_errors
from toolcourse.lessons.kit import claims as claims_module
from toolcourse.lessons.results.lab import PRICED, calculator, costs
from toolcourse.lessons.scale import exercises as scale
from toolcourse.lessons.scale.lab import retrieved
from toolcourse.paths import data_file
from toolcourse.toolsets.requests import read_requests
from toolcourse.toolsets.retrieval import ToolIndex

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
WIRE = Path(__file__).parents[2] / "shared/outside/wire"
CODE = "code_execution_20260120"
needs_wire = pytest.mark.skipif(not WIRE.is_dir(), reason="the public recordings are not here")


def cells(number):
    (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
    return [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(path.read_bytes())["cells"]]


class Lesson:
    """A notebook's own cells, run in this process. Like the API, the mock refuses a malformed request."""

    def __init__(self, api):
        self.api, self.names, self.claims = api, {}, {}

    def run(self, number, reply, only=""):
        self.api.reply = lambda body: failure(400, str(f)) if (f := request_errors(body)) else reply(body)
        for kind, source in cells(number):
            if kind == "code" and only in source:
                exec(source, self.names)

    def claim(self, *given, **options):
        made = claims_module.claim(*given, **options)
        self.claims[made.statement] = made

    def about(self, words):
        (found,) = (made for statement, made in self.claims.items() if words in statement)
        return found


@pytest.fixture
def lesson(api, monkeypatch):
    made = Lesson(api)
    monkeypatch.setenv("TOOLCOURSE_BACKEND", "claude")
    monkeypatch.chdir(NOTEBOOKS)
    monkeypatch.setattr(tc, "claim", made.claim)
    monkeypatch.setattr(
        tc, "read_requests", lambda *given: read_requests(*given)[::4]
    )  # ten or eleven of each
    monkeypatch.setattr("toolcourse.views.plots.figure.Canvas.finish", lambda *_: None)  # drawing is slow
    return made


def real(name):
    return json.loads((WIRE / f"{name}.json").read_bytes())


def no(body):
    return message(text("No."))


@pytest.mark.parametrize("number", ["07", "09", "10", "11"])
def test_a_model_that_never_calls_breaks_no_cell_and_wins_no_comparison(lesson, number):
    lesson.run(number, no)
    assert {made.verdict for made in lesson.claims.values() if made.comparison} == {"not shown"}
    assert not any(made.holds for made in lesson.claims.values() if "Claude" in made.statement)
    assert not any("tool_choice" in body for body in lesson.api.requests)


def test_examples_are_the_only_change_and_strict_calls_are_checked(lesson):
    tables = (read_requests(data_file(f"{name}_requests.csv")) for name in ("leave", "rota"))
    meant = {request.text: request.arguments for table in tables for request in table}

    def reply(body):
        (tool,) = body["tools"]
        helped = tool.get("strict") or tool.get("input_examples")
        return message(call(tool["name"], **meant[asked(body)] | ({} if helped else {"employee_id": 7})))

    lesson.run("07", reply)
    assert [lesson.about(words).holds for words in ("tight", "examples", "With strict")] == [
        False,
        True,
        True,
    ]
    [plain], [shown] = lesson.names["versions"].values()
    assert shown == plain | {"input_examples": lesson.names["examples"]}
    shifts = [arguments.get("shift") for arguments in meant.values()]
    assert not any(example["shift"] in shifts for example in shown["input_examples"])
    assert sum(bool(body["tools"][0].get("strict")) for body in lesson.api.requests) == 10
    if WIRE.is_dir():
        ours, accepted = lesson.names["strict"], real("strict_tool_use")["request"]["tools"][0]
        assert (ours.keys(), ours["input_schema"].keys()) == (
            accepted.keys(),
            accepted["input_schema"].keys(),
        )


def search_results(body):
    last = body["messages"][-1]["content"]
    content = last[0]["content"] if isinstance(last, list) else ""
    return content if isinstance(content, list) else []


def support_desk(cached, citing):
    """It trusts the customer's number, and recovers if an error names the id."""

    def reply(body):
        if "cache_control" in body["tools"][-1]:
            return next(cached)
        if len(body["tools"]) == 1:
            return (
                citing if search_results(body) else message(call("search_knowledge_base", query="warranty"))
            )
        if len(body["messages"]) == 1:
            return message(call("lookup_order", order_id=re.search(r"\d{6}", asked(body))[0]))
        named = re.search(r"CUS-\d{6}", str(body["messages"][-1]))
        return message(call("search_orders", customer_id=named[0]) if named else text("Sorry."))

    return reply


def test_recoveries_cache_reads_and_citations_are_read(lesson):
    counts = ("cache_creation_input_tokens", "cache_read_input_tokens")
    cached = (
        message(text("Hi."), usage={"input_tokens": 9, "output_tokens": 2, name: 900}) for name in counts
    )
    citation = {"type": "search_result_location", "source": "KB-106", "cited_text": "18 months"}
    lesson.run("09", support_desk(cached, message(text("Yes.") | {"citations": [citation]})))
    moves = [report.tally(lesson.names["move"]) for report in lesson.names["reports"].values()]
    assert moves == [{"stalled": 10}, {"recovered": 10}]
    cache, cites = lesson.about("from the cache"), lesson.about("cites")
    assert (cache.holds, cache.figures) == (True, {"tokens written": [900, 0], "tokens read": [0, 900]})
    assert (cites.holds, cites.figures) == (True, {"KB-106": "18 months"})


@needs_wire
def test_cache_reads_and_citations_have_the_shapes_of_real_traffic(lesson):
    write, read, cites = map(
        real, ("cache_write_on_tools", "cache_read_on_tools", "search_result_blocks_citations")
    )
    replies = [{k: v for k, v in each["response"].items() if k != "model"} for each in (write, read, cites)]
    lesson.run("09", support_desk(iter(replies[:2]), replies[2]))
    assert lesson.about("from the cache").figures["tokens read"] == [0, 4602]
    # The real reply cites its own source, so it is read, and rightly not taken for ours.
    (accepted,) = search_results(cites["request"])
    cited = lesson.about("cites")
    assert (cited.holds, cited.figures) == (False, {accepted["source"]: accepted["content"][0]["text"]})
    (ours,) = (block for body in lesson.api.requests for block in search_results(body))
    assert (ours.keys(), ours["citations"]) == (accepted.keys(), accepted["citations"])
    marked, theirs = lesson.names["marked"][-1], write["request"]["tools"][-1]
    assert (marked.keys(), marked["cache_control"]) == (theirs.keys(), theirs["cache_control"])


def test_a_model_that_chains_well_loses_only_a_turn(lesson):
    def reply(body):
        names, said = [tool["name"] for tool in body["tools"]], str(body["messages"][-1])
        email = re.search(r"[a-z.]+@example.com", asked(body))
        if order := email and re.search(r"ORD-\d+", said):
            return message(text(f"It is {order[0]}."))
        if customer := email and re.search(r"CUS-\d+", said):
            return message(call("search_orders", customer_id=customer[0]))
        field = "email" if names == ["latest_order"] else "email_or_id"
        return message(call(names[0], **{field: email[0]})) if email else no(body)

    lesson.run("10", reply)
    assert [(report.rate.count, report.turns) for report in lesson.names["chains"].values()] == [
        (10, 3),
        (10, 2),
    ]
    assert lesson.about("chaining in code").verdict == "not shown"


class Hosted:
    """Searches before a deferred call, and runs programs that take each period's result once."""

    def __init__(self):
        self.numbers, self.waiting = count(1), {}

    def __call__(self, body):
        first = body["tools"][0]["name"]
        if first == "tool_search_tool_bm25":
            search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": first, "input": {}}
            usage = {"input_tokens": 60, "output_tokens": 20}
            return message(search, call("leave_balance", employee_id="EMP-1012"), usage=usage)
        if first == "employee_records":
            action = (
                {"action": "balance"} if "action" in body["tools"][0]["input_schema"]["properties"] else {}
            )
            return message(call("leave_records", employee_id="EMP-1012", **action))
        return self.program(body) if first == "code_execution" else no(body)

    def program(self, body):
        periods, done = re.findall(r"P-[\d-]+", body["system"]), len(body["messages"]) // 2
        container = body.get("container") or f"container_{next(self.numbers)}"
        if self.waiting.pop(container, 0) != done:
            return failure(400, "That program has finished.")
        if done == len(periods):
            return message(text("Done."))
        self.waiting[container] = done + 1
        block = call("timesheets_overtime_hours_series", period_ref=periods[done])
        return message(
            block | {"caller": {"type": CODE, "tool_id": "srvtoolu_2"}},
            container={"id": container, "expires_at": "2030-01-01T00:00:00Z"},
        )


def test_tool_search_and_a_new_program_each_time_that_its_cell_is_run(lesson):
    hosted = Hosted()
    lesson.run("11", hosted)
    # In each table, one request needs only the balance, and four need only leave records.
    assert [[rate.count for rate in lesson.names[name].rates] for name in ("moving", "removing")] == [
        [0, 1],
        [0, 4],
    ]
    assert (lesson.about("tool search").holds, lesson.names["searched"].rate.count) == (True, 1)
    assert sum(not tool.get("defer_loading") for tool in lesson.names["deferred"]) == 5
    made = lesson.about("allowed_callers")
    assert (made.holds, made.figures) == (True, {f"calls by {CODE}": 26})

    lesson.run("11", hosted, only="programmable")
    lesson.run("11", hosted)
    assert lesson.names["program"].finished
    resumed = [body.get("container") for body in lesson.api.requests if body["tools"][0].get("type") == CODE]
    assert resumed == [name for n in (1, 2, 3) for name in [None] + [f"container_{n}"] * 26]


@needs_wire
def test_tool_search_and_programs_have_the_shapes_of_real_traffic(lesson):
    search, program = map(real, ("tool_search_bm25_defer_loading", "programmatic_call_with_caller"))

    def reply(body):
        found = {"tool_search_tool_bm25": search, "code_execution": program}.get(body["tools"][0]["name"])
        return (
            found["response"] | {"model": body["model"]} if found and len(body["messages"]) == 1 else no(body)
        )

    lesson.run("11", reply)
    names = lesson.names
    assert names["SEARCH"] == search["request"]["tools"][-1]
    assert names["deferred"][2].keys() == search["request"]["tools"][0].keys()
    assert names["searched"].rows[0].called == ["get_exchange_rate"]
    assert (
        names["from_code"].definition["allowed_callers"] == program["request"]["tools"][0]["allowed_callers"]
    )
    assert lesson.about("allowed_callers").figures == {f"calls by {CODE}": 1}


def test_the_calculator_opens_on_the_lessons_sum_and_always_shows_its_price():
    assert ("code", "40 * 120 * 12 * 5 / 1_000_000") in cells("09")
    assert "40 × 120 tokens × 12 × $5.00 a million = $0.29" in repr(calculator().stand_in())
    (haiku,) = (label for label in PRICED if "haiku" in label)
    assert "× $0.10 a million = $0.0058" in repr(costs(40, 120, 12, haiku))
    assert "× $0.50 a million = $0.060" in repr(costs(300, 400, 1, haiku))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (
            "How much holiday is remaining?",
            "No tool would be sent, because no definition has any of these words",
        ),
        ("How much holiday is left?", "counted for nothing: “much”, “holiday”"),
        ("How is it?", "Type a request"),
    ],
)
def test_the_search_says_which_words_it_could_not_use(typed, words):
    assert words in retrieved(ToolIndex(tc.read_tools(data_file("catalogue.json"))), typed, 3).markup


def test_the_task_lists_every_request_that_the_check_tries():
    task = "".join(source for kind, source in cells("11") if kind == "markdown")
    assert all(request in task for request in [*scale.FOR_BALANCE, *scale.FOR_OTHERS])

"""Dispatch, without a model. Handlers wait on events, so no test depends on how fast the machine is."""

import asyncio
import contextvars
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.base import InputError
from toolcourse.harness.approval import Approvals, Band
from toolcourse.harness.deadline import slow, within
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Blocks, Tool, ToolError

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
BRIEF = 0.002


def read(name, handler, **options):
    return Tool.read({"name": name, "input_schema": SCHEMA}, handler, **options)


def write(name, handler, band=Band.AUTOMATIC, **options):
    return Tool({"name": name, "input_schema": SCHEMA}, handler, band, **options)


def batch(*names):
    return [{"id": f"toolu_{n}", "name": name, "input": {"n": n}} for n, name in enumerate(names)]


def raising(error):
    def handler(n):
        raise error

    return handler


def outcomes(toolbox):
    return [record.outcome for record in toolbox.log]


@pytest.fixture
def hang():
    release = threading.Event()
    yield lambda n=0: release.wait()
    release.set()


def test_within_passes_on_arguments_results_and_errors():
    assert within(30, dict, deadline=1, fn=2) == {"deadline": 1, "fn": 2}
    assert within(float("inf"), slow(abs, 0), -3) == 3
    with pytest.raises(ZeroDivisionError):
        within(30, divmod, 1, 0)


def test_a_slow_service_really_overruns():
    with pytest.raises(TimeoutError, match="no reply within"):
        within(BRIEF, slow(abs, 60), -3)


def test_an_overrun_handler_does_not_hold_up_exit():
    program = """
import threading
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
box = Toolbox([Tool.read({"name": "hang"}, lambda: threading.Event().wait(), deadline=0.01)])
box.dispatch([{"id": "a", "name": "hang", "input": {}}])
print(box.log[0].outcome)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.strip()) == (0, "timeout")


@pytest.mark.parametrize(
    ("value", "content"),
    [
        ("as it is", "as it is"),
        ([], "[]"),
        (None, "null"),
        ({"city": "Zürich"}, '{"city": "Zürich"}'),
        ([{"type": "text"}], '[{"type": "text"}]'),
        (Blocks([{"type": "text", "text": "hi"}]), [{"type": "text", "text": "hi"}]),
    ],
)
def test_how_a_result_is_sent(value, content):
    results = Toolbox([read("get", lambda n: value)]).dispatch(batch("get"))
    assert results == [{"type": "tool_result", "tool_use_id": "toolu_0", "content": content}]


def test_checking_a_call_does_not_load_the_iri_parser():
    program = """
import sys
from toolcourse.api.schemas import argument_problems
print(argument_problems({"type": "integer"}, 1), "rfc3987_syntax" in sys.modules)
print(len(argument_problems({"format": "iri"}, "no scheme")))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["[]", "False", "1"], done.stderr


def test_a_tool_error_is_sent_word_for_word():
    (result,) = Toolbox([read("get", raising(ToolError("No such run. ")))]).dispatch(batch("get"))
    assert (result["content"], result["is_error"]) == ("No such run. ", True)


@pytest.mark.parametrize("error", [TimeoutError(), ToolError(), ToolError(" "), SystemExit(), KeyError()])
def test_an_error_with_no_text_still_has_a_body(error):
    (result,) = Toolbox([read("get", raising(error))]).dispatch(batch("get"))
    assert result["is_error"] and result["content"].startswith("get ")


def test_a_crash_goes_to_the_log_and_not_to_the_model():
    error = OSError("password=hunter2")
    toolbox = Toolbox([read("get", raising(error))])
    (result,) = toolbox.dispatch(batch("get"))
    assert "hunter2" not in result["content"] + repr(toolbox.log)
    assert toolbox.log[0].exception is error


def test_a_write_whose_result_cannot_be_sent_is_not_reported_as_undone():
    toolbox = Toolbox([write("put", lambda n: {(1, 2): 3})])
    toolbox.dispatch(batch("put"))
    assert outcomes(toolbox) == ["outcome_unknown"]


@pytest.mark.parametrize(
    ("arguments", "clue"),
    [({}, "n"), ({"n": "seven"}, "seven"), ({"n": 1, "colour": "red"}, "colour"), ([1], "JSON object")],
)
def test_bad_arguments_are_explained_and_trouble_neither_approver_nor_handler(arguments, clue):
    reached = []
    toolbox = Toolbox([write("put", lambda n: reached.append(n), Band.CONFIRM)], reached.append)
    (result,) = toolbox.dispatch([{"id": "a", "name": "put", "input": arguments}])
    assert clue in result["content"].partition("arguments:")[2]
    assert (outcomes(toolbox), reached) == (["invalid"], [])


def test_an_unknown_tool_is_answered_with_the_nearest_names():
    toolbox = Toolbox([read("weather", str), read("run_status", str)])
    (result,) = toolbox.dispatch(batch("run_state"))
    assert result["is_error"] and "Closest: run_status" in result["content"]


def test_reads_run_at_once():
    meeting = threading.Barrier(4, timeout=20)
    toolbox = Toolbox([read("meet", lambda n: meeting.wait())])
    toolbox.dispatch(batch(*["meet"] * 4))
    assert outcomes(toolbox) == ["ok"] * 4


def test_a_read_sees_the_writes_before_it_and_none_after():
    store = []
    toolbox = Toolbox([read("get", slow(lambda n: store, BRIEF)), write("put", lambda n: store.append(n))])
    results = toolbox.dispatch(batch("get", "put", "put", "get", "put"))
    assert (results[0]["content"], results[3]["content"], store) == ("[]", "[1, 2]", [1, 2, 4])


def test_conversations_that_share_a_toolbox_write_one_at_a_time():
    inside = threading.Lock()

    def put(n):
        assert inside.acquire(blocking=False)
        slow(inside.release, BRIEF)()

    toolbox = Toolbox([write("put", put)])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(toolbox.dispatch, [batch("put", "put")] * 4))
    assert outcomes(toolbox) == ["ok"] * 8


def test_an_overrun_write_is_in_doubt_and_no_later_write_runs_beside_it(hang):
    reached = []
    later = write("put", lambda n: reached.append(n), Band.CONFIRM)
    toolbox = Toolbox([write("stuck", hang, deadline=BRIEF), read("get", lambda n: n), later], reached.append)
    results = toolbox.dispatch(batch("stuck", "get", "put"))
    assert (outcomes(toolbox), reached) == (["outcome_unknown", "ok", "skipped"], [])
    assert "outcome unknown" in results[0]["content"] and results[2]["is_error"]


def test_an_interrupt_leaves_the_finished_writes_in_the_log():
    toolbox = Toolbox([write("put", lambda n: n), write("stop", raising(KeyboardInterrupt()))])
    with pytest.raises(KeyboardInterrupt):
        toolbox.dispatch(batch("put", "stop"))
    assert outcomes(toolbox) == ["ok", "outcome_unknown"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_in_a_write_is_logged_and_its_retry_starts_nothing():
    ran, release = [], threading.Event()

    def put(n):
        ran.append(n)
        slow(signal.pthread_kill, 0.2)(threading.main_thread().ident, signal.SIGINT)
        return release.wait()

    toolbox = Toolbox([write("put", put)])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        toolbox.dispatch(batch("put"))
    signal.signal(signal.SIGINT, before)
    release.set()
    toolbox.dispatch(batch("put"))
    assert (outcomes(toolbox), ran) == (["outcome_unknown", "ok"], [0])


def test_the_retry_of_an_overrun_write_waits_for_it_and_needs_no_second_approval():
    ran, release, desk = [], threading.Event(), Approvals()
    put = write("put", lambda n: release.wait() and ran.append(n), Band.CONFIRM, deadline=BRIEF)
    toolbox = Toolbox([put], desk)
    toolbox.dispatch(batch("put"))
    desk.grant(desk.pending[0], "Ann")
    toolbox.dispatch(batch("put"))
    toolbox.dispatch(batch("put"))
    release.set()
    toolbox.tools["put"] = write("put", put.handler, Band.CONFIRM)
    toolbox.dispatch(batch("put"))
    toolbox.dispatch(batch("put"))
    assert outcomes(toolbox) == ["refused", "outcome_unknown", "outcome_unknown", "ok", "refused"]
    assert (ran, toolbox.log[3].approved_by) == ([0], ("Ann",))


def test_a_write_that_was_answered_can_be_made_again():
    ran = []
    toolbox = Toolbox([write("put", lambda n: ran.append(n) or 1 / (len(ran) - 1))])
    for _ in range(3):
        toolbox.dispatch(batch("put"))
    assert (outcomes(toolbox), ran) == (["outcome_unknown", "ok", "ok"], [0, 0, 0])


@pytest.mark.parametrize("wrap", [lambda f: f, partial, lambda f: lambda n: f(n), lambda f: slow(f, 0)])
@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_async_write_really_runs_and_always_on_one_loop(wrap, in_a_loop):
    loops = []

    async def put(n):
        await asyncio.sleep(0)
        loops.append(asyncio.get_running_loop())
        return {"put": n}

    async def cell():
        return toolbox.dispatch(batch("put", "put"))

    toolbox = Toolbox([write("put", wrap(put))])
    results = asyncio.run(cell()) if in_a_loop else toolbox.dispatch(batch("put", "put"))
    assert [result["content"] for result in results] == ['{"put": 0}', '{"put": 1}']
    assert loops[0] is loops[1]


def test_async_handlers_fail_as_plain_ones_do():
    async def get(n):
        if n == 3:
            await asyncio.sleep(5)
        raise [ToolError("No."), SystemExit(), asyncio.CancelledError(), KeyError()][n]

    toolbox = Toolbox([read("get", get), read("late", get, deadline=BRIEF)])
    toolbox.dispatch(batch("get", "get", "get", "late"))
    assert outcomes(toolbox) == ["error", "crashed", "crashed", "timeout"]


def test_dispatch_async_runs_handlers_on_the_caller_s_loop_with_its_context():
    user = contextvars.ContextVar("user")

    async def main():
        loop = asyncio.get_running_loop()
        user.set("Ann")

        async def who(n):
            return [user.get(), asyncio.get_running_loop() is loop]

        return await Toolbox([read("get", who), write("put", who)]).dispatch_async(batch("get", "put"))

    assert [result["content"] for result in asyncio.run(main())] == ['["Ann", true]'] * 2


ITEM = {"type": "object", "properties": {"item": {"type": "string"}}}
NESTED = {
    "properties": {"where": {"type": "array", "items": {"$ref": "#/$defs/item"}}},
    "$defs": {"item": ITEM},
}


@pytest.mark.parametrize(
    ("schema", "arguments", "runs"),
    [
        (ITEM, {"item": "pen"}, True),
        (ITEM, {"item": "pen", "owner": "Bo"}, False),
        ({"type": "object"}, {"owner": "Bo"}, False),
        (ITEM | {"required": ["owner"]}, {"owner": "Bo"}, True),
        (ITEM | {"additionalProperties": True}, {"owner": "Bo"}, True),
        (ITEM | {"additionalProperties": {}}, {"owner": "Bo"}, True),
        (ITEM | {"patternProperties": {"^x_": {}}}, {"x_owner": "Bo"}, True),
        (ITEM | {"patternProperties": {"^x_": {}}}, {"owner": "Bo"}, False),
        ({"allOf": [ITEM]}, {"item": "pen"}, True),
        ({"allOf": [ITEM]}, {"owner": "Bo"}, False),
        (NESTED, {"where": [{"item": "pen"}]}, True),
        (NESTED, {"where": [{"item": "pen", "owner": "Bo"}]}, False),
        ({"properties": {"tags": {"type": "object"}}}, {"tags": {"owner": "Bo"}}, True),
        ({"properties": None, "required": None}, {}, True),
    ],
)
def test_only_what_the_schema_declares_or_allows_reaches_a_handler(schema, arguments, runs):
    reached = []
    toolbox = Toolbox(
        [Tool.read({"name": "get", "input_schema": schema}, lambda **given: reached.append(given))]
    )
    (result,) = toolbox.dispatch([{"id": "a", "name": "get", "input": arguments}])
    assert reached == [arguments] * runs
    assert runs or "owner` is not a known field" in result["content"]


@pytest.mark.parametrize(
    "schema", [{"input_schema": ITEM}, {"input_schema": ITEM | {"additionalProperties": True}}, {}]
)
def test_a_call_cannot_replace_who_is_signed_in(schema):
    orders = partial(lambda item, customer_id: customer_id, customer_id="mine")
    toolbox = Toolbox([Tool.read({"name": "get"} | schema, orders)])
    toolbox.dispatch(
        {"id": "a", "name": "get", "input": {"item": "pen"} | more}
        for more in ({}, {"customer_id": "theirs"})
    )
    assert (outcomes(toolbox), toolbox.log[0].result) == (["ok", "invalid"], "mine")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"properties": {"n": {"pattern": r"^\p{L}+$"}}}, {"n": "Zoë"}, {"n": "Z0"}),
        ({"properties": {"n": {"pattern": r"^(?<year>\d{4})$"}}}, {"n": "2026"}, {"n": "26"}),
        (
            {"patternProperties": {r"^\p{Lu}": {"type": "integer"}}, "additionalProperties": False},
            {"É": 1},
            {"é": 1},
        ),
        ({"patternProperties": {r"^\p{Lu}": {"type": "integer"}}}, {"É": 1}, {"É": "1"}),
        ({"additionalProperties": {"type": "integer"}}, {"a": 1}, {"a": "1"}),
        (
            {
                "$schema": "http://json-schema.org/draft-07/schema#",
                "properties": {"n": {"pattern": r"\p{L}"}, "next": {"$ref": "#"}},
            },
            {"next": {"n": "ß"}},
            {"next": {"n": "1"}},
        ),
    ],
)
def test_patterns_are_read_as_json_schema_writes_them(schema, good, bad):
    toolbox = Toolbox([Tool.read({"name": "get", "input_schema": schema}, dict)])
    toolbox.dispatch({"id": "a", "name": "get", "input": arguments} for arguments in (good, bad))
    assert outcomes(toolbox) == ["ok", "invalid"] and "could not be checked" not in toolbox.log[1].text


def test_a_handler_cannot_alter_the_conversation_or_the_log():
    toolbox = Toolbox([Tool.read({"name": "eat"}, lambda items: items.clear())])
    call = {"id": "a", "name": "eat", "input": {"items": [1]}}
    toolbox.dispatch([call])
    assert call["input"] == toolbox.log[0].arguments == {"items": [1]}


def test_the_log_prints_the_same_every_time():
    toolbox = Toolbox([read("get", lambda n: n)])
    toolbox.dispatch(batch("get"))
    assert repr(toolbox.log) == "[Record(tool='get', arguments={'n': 0}, outcome='ok', result='0')]"


def test_server_tools_are_only_offered_and_anthropic_schema_tools_run_here():
    search = {"type": "web_search_20250305", "name": "web_search"}
    memory = {"type": "memory_20250818", "name": "memory"}
    toolbox = Toolbox([Tool.server(search), Tool(memory, lambda **given: given, Band.AUTOMATIC)])
    toolbox.dispatch(batch("web_search", "memory"))
    assert (toolbox.definitions, outcomes(toolbox)) == ([search, memory], ["no_such_tool", "ok"])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Tool({}, str),
        lambda: Tool({"name": "a"}, None),
        lambda: Tool({"name": "a"}, "already called"),
        lambda: Tool({"name": "a"}, str, False),
        lambda: read("a", str, deadline=0),
        lambda: read("a", str, max_result=0),
        lambda: write("a", lambda n: (yield n)),
        lambda: Toolbox([read("a", str), read("a", str)]),
        lambda: Toolbox([{"name": "a"}]),
        lambda: Toolbox([], parallel=0),
        lambda: Toolbox([]).dispatch([{"name": "a"}]),
    ],
)
def test_mistakes_in_setting_up_get_a_message(mistake):
    with pytest.raises(InputError):
        mistake()


CALLS = st.fixed_dictionaries(
    {
        "fault": st.sampled_from([None, None, None, "error", "crash", "hang", "invalid", "missing"]),
        "writes": st.booleans(),
        "band": st.sampled_from([None, *Band]),
        "approvers": st.sampled_from([([], 0), (["Ann"], 1), (["Ann", " ANN"], 1), (["Ann", "Bo"], 2)]),
    }
)


@given(st.lists(CALLS, max_size=8))
def test_every_call_gets_one_result_in_order_and_nothing_unapproved_runs(plans):
    release, started = threading.Event(), [threading.Event() for _ in plans]
    ran = []

    def handler(n):
        ran.append(n)
        started[n].set()
        match plans[n]["fault"]:
            case "error":
                raise ToolError("No.")
            case "crash":
                raise RuntimeError
            case "hang":
                release.wait()
        return n

    tools = [
        write(f"t{n}", handler, p["band"], writes=p["writes"], deadline=BRIEF if p["fault"] == "hang" else 60)
        for n, p in enumerate(plans)
        if p["fault"] != "missing"
    ]
    calls = batch(*(f"t{n}" for n in range(len(plans))))
    calls = [c | {"input": {}} if p["fault"] == "invalid" else c for c, p in zip(calls, plans, strict=True)]
    toolbox = Toolbox(tools, lambda request: plans[request.arguments["n"]]["approvers"][0])
    results = toolbox.dispatch(calls)
    release.set()

    may_run, in_doubt = [], False
    for n, plan in enumerate(plans):
        approved = plan["approvers"][1] >= (2 if plan["band"] is None else plan["band"])
        if approved and plan["fault"] not in ("invalid", "missing") and not (plan["writes"] and in_doubt):
            may_run.append(n)
            in_doubt |= plan["writes"] and plan["fault"] in ("crash", "hang")
    assert all(started[n].wait(60) for n in may_run)
    assert Counter(ran) == Counter(may_run)
    assert [r["tool_use_id"] for r in results] == [c["id"] for c in calls] == [r.id for r in toolbox.log]
    for n, (plan, result) in enumerate(zip(plans, results, strict=True)):
        if n in may_run and plan["fault"] is None:
            assert result["content"] == str(n) and "is_error" not in result
        else:
            assert result["is_error"] and result["content"].strip()

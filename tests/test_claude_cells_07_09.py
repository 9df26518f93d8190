"""Notebooks 07 to 09 on the claude back end, against a scripted loopback mock: strict, caching, citations."""

import json
import re
from pathlib import Path

import pytest

from mock_api import asked, call, failure, message, text
from toolcourse.api.rules import conversation_errors, tool_errors
from toolcourse.base import CLAIM
from toolcourse.client.settings import Settings
from toolcourse.lessons.build import notebook_files, runner

WIRE = Path(__file__).parents[2] / "shared/outside/wire"
LEAVE = {"employee_id": "EMP-1004", "leave_type": "annual", "start_date": "2026-06-15", "days": 3}


def run(api, tmp_path, number, reply):
    """The notebook's claims, by their words. Like the real API, the mock refuses a malformed request."""

    def checked(body):
        faults = tool_errors(body.get("tools", [])) + conversation_errors(body["messages"])
        return failure(400, str(faults)) if faults else reply(body)

    api.reply = checked
    settings = Settings("claude", cassettes=tmp_path)
    (notebook,) = runner.run_live(notebook_files.find([number]), settings, lambda words: None)
    data = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    return {each[CLAIM]["claim"]: each[CLAIM] for each in data if CLAIM in each}


def about(claims, words):
    (found,) = (claim for statement, claim in claims.items() if words in statement)
    return found


def real(name):
    if not WIRE.is_dir():
        pytest.skip("the public recordings are not here")
    return json.loads((WIRE / f"{name}.json").read_bytes())


def search_results(body):
    last = body["messages"][-1]["content"]
    content = last[0]["content"] if isinstance(last, list) else ""
    return content if isinstance(content, list) else []


def test_strict_is_sent_and_its_calls_are_checked(api, tmp_path):
    def reply(body):
        strict = body["tools"][0].get("strict")
        return message(call("leave_submit_request", **LEAVE | ({} if strict else {"days": "three"})))

    claims = run(api, tmp_path, "07", reply)
    sent = [body["tools"][0] for body in api.requests if body["tools"][0].get("strict")]
    assert len(sent) == 14
    assert about(claims, "With strict")["holds"] is True
    assert about(claims, "A tight schema")["holds"] is False
    if WIRE.is_dir():
        accepted = real("strict_tool_use")["request"]["tools"][0]
        assert (sent[0].keys(), sent[0]["input_schema"].keys()) == (
            accepted.keys(),
            accepted["input_schema"].keys(),
        )


def test_a_model_that_never_calls_leaves_the_harness_claims_untested(api, tmp_path):
    claims = run(api, tmp_path, "08", lambda body: message(text("No.")))
    assert [claim["holds"] for claim in claims.values()] == [False, None, True, True, None]


def test_a_model_that_ignores_the_rule_and_changes_its_key_is_caught(api, tmp_path):
    def reply(body):
        name = body["tools"][0]["name"]
        run_or_order = re.search(r"[A-Z]+-\d+", asked(body))[0]
        if name == "payroll_run_release":
            return message(call(name, run_id=run_or_order))
        return message(
            call(name, order_id=run_or_order, amount=5, idempotency_key=str(len(body["messages"])))
        )

    claims = run(api, tmp_path, "08", reply)
    assert [claim["holds"] for claim in claims.values()] == [True, True, True, True, False]
    assert "8 of 8" in about(claims, "reuses its key")["figures"]["paid more than once"]


def support_desk(cached, citing):
    def reply(body):
        if "cache_control" in body["tools"][-1]:
            return next(cached)
        if search_results(body):
            return citing
        first_search = len(body["tools"]) == len(body["messages"]) == 1
        return message(call("search_knowledge_base", query="warranty") if first_search else text("Sorry."))

    return reply


def test_cache_reads_and_citations_are_asked_for_and_read(api, tmp_path):
    counts = ("cache_creation_input_tokens", "cache_read_input_tokens")
    cached = (
        message(text("Hi."), usage={"input_tokens": 9, "output_tokens": 2, name: 900}) for name in counts
    )
    citation = {"type": "search_result_location", "source": "KB-106", "cited_text": "18 months"}
    claims = run(api, tmp_path, "09", support_desk(cached, message(text("Yes.") | {"citations": [citation]})))
    cache, cites = about(claims, "from the cache"), about(claims, "cites")
    assert (cache["holds"], cache["figures"]) == (
        True,
        {"tokens written": "[900, 0]", "tokens read": "[0, 900]"},
    )
    assert (cites["holds"], cites["figures"]) == (True, {"KB-106": "18 months"})


def test_cache_reads_and_citations_have_the_shapes_of_real_traffic(api, tmp_path):
    write, read, cites = map(
        real, ("cache_write_on_tools", "cache_read_on_tools", "search_result_blocks_citations")
    )
    claims = run(
        api, tmp_path, "09", support_desk(iter([write["response"], read["response"]]), cites["response"])
    )
    assert about(claims, "from the cache")["figures"]["tokens read"] == "[0, 4602]"
    # The real reply cites its own source, so it is read, and rightly not taken for ours.
    (accepted,) = search_results(cites["request"])
    cited = about(claims, "cites")
    assert (cited["holds"], cited["figures"]) == (False, {accepted["source"]: accepted["content"][0]["text"]})

    (ours,) = (block for body in api.requests for block in search_results(body))
    assert (ours.keys(), ours["citations"]) == (accepted.keys(), accepted["citations"])
    marked = next(body["tools"][-1] for body in api.requests if "cache_control" in body["tools"][-1])
    theirs = write["request"]["tools"][-1]
    assert (marked.keys(), marked["cache_control"]) == (theirs.keys(), theirs["cache_control"])

"""Drafted tables. Every reply here is scripted."""

import csv
import json
from pathlib import Path

import pytest

from mock_api import asked, call, failure, message, text
from tool_commands import LIVE, run, run_json, tool, tool_set
from toolcourse.toolsets.requests import read_requests

FIELDS = {"order": {"type": "string"}, "limit": {"type": "integer"}, "all": {"type": "boolean"}}
FIND = tool("find_order", "Fetches the delivery details of one purchase.") | {
    "input_schema": {"type": "object", "properties": FIELDS, "required": ["order"]}
}


def writing(*lines, **arguments):
    """Gives these lines to the first prompt for find_order, and one new line to any other."""

    def reply(body):
        if "tools" in body:
            return message(call(body["tools"][0]["name"], **arguments))
        if "asks directly" in asked(body) and "The job: find order" in asked(body):
            return message(text("\n".join(lines)))
        return message(text(f"Something else, number {sum(asked(body).encode())}?"))

    return reply


@pytest.fixture
def draft(tmp_path, monkeypatch, api):
    monkeypatch.chdir(tmp_path)
    api.reply = writing("Where is A-12?", order="A-12")
    return ["draft", tool_set("tools.json", FIND, tool("cancel")), *LIVE, "-o"]


def plain_rows(path):
    return [r for r in read_requests(path) if r.expected == ("find_order",) and r.tags["kind"] == "plain"]


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.json", "new.yaml"])
def test_the_table_has_every_kind_is_marked_and_can_be_measured(draft, capsys, name):
    status, found = run_json(capsys, *draft, name)
    assert (status, found["kinds"]) == (0, {"plain": 2, "paraphrased": 2, "near-miss": 2, "none": 1})
    table = read_requests(name)
    assert {request.tags["written_by"] for request in table} == {"model: claude-haiku-5-5"}
    assert (table[0].text, table[0].arguments, table[-1].expected) == (
        "Where is A-12?",
        {"order": "A-12"},
        (),
    )
    assert run_json(capsys, "measure", "tools.json", name, *LIVE)[1]["requests"] == 7


@pytest.mark.parametrize(
    "lines",
    [
        ["Where is A-12?", "", "Has it left yet?"],
        ["Here you are:", "Where is A-12?", "Has it left yet?"],
        ["Sure, two messages.", '1. "Where is A-12?"', "2) **Has it left yet?**", "Hope that helps!"],
        ["```", "- “Where is A-12?”", "* Has it left yet?", "- One too many?", "```"],
    ],
)
def test_a_list_is_read_however_it_is_dressed(draft, api, capsys, lines):
    api.reply = writing(*lines)
    run(capsys, *draft, "new.csv")
    assert [request.text for request in plain_rows("new.csv")] == ["Where is A-12?", "Has it left yet?"]


def test_what_gives_the_answer_away_is_dropped_and_counted(draft, api, capsys):
    api.reply = writing(
        "Use find_order on A-12.",
        "I need the Delivery Details of a purchase.",
        '{"request": "Hello there"}',
        "Where is it?",
        "where  is it?",
    )
    _, found = run_json(capsys, *draft, "new.csv")
    assert [request.text for request in plain_rows("new.csv")] == ["Where is it?"]
    assert list(found["dropped"].values()) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"order": "A-12", "limit": 3}, {"order": "A-12", "limit": 3}),
        ({"order": "A-12", "limit": 10, "all": True, "other": "last"}, {"order": "A-12"}),
        ({"order": "A-1", "limit": "3"}, None),
        ({"order": "shop-7"}, {"order": "shop-7"}),
    ],
)
def test_only_valid_arguments_that_the_model_was_told_are_expected(draft, api, capsys, given, kept):
    api.reply = writing("The last 3 events for A-12.", **given)
    run(capsys, *draft, "new.csv", "--system", "You work for shop-7.")
    assert plain_rows("new.csv")[0].arguments == kept


def test_a_formula_stays_text(draft, api, capsys):
    api.reply = writing("1. =HYPERLINK(A1, 2)", "2. @SUM(1, 2) please")
    run(capsys, *draft, "new.csv")
    with Path("new.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(file) for cell in row)
    assert [request.text for request in plain_rows("new.csv")] == ["=HYPERLINK(A1, 2)", "@SUM(1, 2) please"]


@pytest.mark.parametrize("options", [["tools.json"], ["new.doc"], ["new.csv", "--each", "0"]])
def test_bad_input_is_refused_before_any_call(draft, api, capsys, options):
    before = Path("tools.json").read_bytes()
    assert (run(capsys, *draft, *options).status, api.requests) == (2, [])
    assert (Path("tools.json").read_bytes(), Path("new.csv").exists()) == (before, False)


def test_an_unfinished_run_writes_nothing_and_resumes(draft, api, capsys):
    healthy = api.reply
    api.reply = lambda body: failure(400) if "Where is" in asked(body) else healthy(body)
    assert (run(capsys, *draft, "new.csv").status, Path("new.csv").exists()) == (2, False)
    api.reply, sent = healthy, len(api.requests)
    assert (run(capsys, *draft, "new.csv", "--resume").status, len(api.requests)) == (0, sent + 1)


def test_a_model_that_writes_nothing_usable_is_said_to(draft, api, capsys):
    api.reply = lambda body: message(text(json.dumps({"a": 1})))
    done = run(capsys, *draft, "new.csv")
    assert (done.status, "no usable request" in done.err, Path("new.csv").exists()) == (2, True, False)

"""Files and calls for the tests of the commands that take a tool set."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

from mock_api import asked, call, message, text
from toolcourse.cli import main

LIVE = ["--backend", "claude"]
HOSTILE = (
    '<script>x</script><img src=y onerror="z">\x1b[2J\u202e $\\frac$ {0} \\| `` @all [a](b)\nGate passed'
)


def tool(name, description="Does a thing."):
    return {"name": name, "description": description, "input_schema": {"type": "object"}}


def tool_set(name, *tools):
    Path(name).write_text(json.dumps(tools))
    return name


def table(name, rows, header="request,expected"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return name


def by_last_word(body):
    """Calls the tool that ends the request, if it is on offer and has not been called yet."""
    word = asked(body).split()[-1]
    offered = word in [tool["name"] for tool in body.get("tools", [])]
    return message(call(word) if offered and len(body["messages"]) == 1 else text("Hello."))


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    out, err = capsys.readouterr()
    return SimpleNamespace(status=status, out=out, err=err)


def run_json(capsys, *arguments):
    done = run(capsys, *arguments, "--json")
    assert done.out, done.err
    return done.status, json.loads(done.out)


def assert_inert(done, report, status=0):
    """HOSTILE is shown in the terminal and the report, and commands neither."""
    assert done.status == status, done.err
    assert "<script>" in done.out
    assert not {"\x1b", "\u202e"} & set(done.out + done.err)
    assert not any(line.strip().startswith("Gate passed") for line in done.out.splitlines())
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(report.read_text(encoding="utf-8"))
    assert "<script>x</script>" in "".join(words)
    for tag, attributes in tags:
        assert tag not in ("script", "link", "a")
        assert "onerror" not in attributes
        assert attributes.get("src", "data:").startswith("data:")

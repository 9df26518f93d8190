"""MCP servers, the config files that name them, and snapshots."""

import asyncio
import json
import shlex
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest
import uvicorn
from mcp.server import MCPServer
from starlette.responses import Response

from scripted_server import entry, tool
from toolcourse.base import InputError
from toolcourse.cli import main
from toolcourse.toolsets.configs import configured_servers, server_entries
from toolcourse.toolsets.lint import lint
from toolcourse.toolsets.requests import parse_requests
from toolcourse.toolsets.snapshots import write_toolset
from toolcourse.toolsets.tools import open_toolset, read_hints, read_tools, read_toolset

BED, SEED = tool("bed"), tool("seed")
SECRET = "hush-hush"


@pytest.fixture
def config(tmp_path):
    def save(**servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return tmp_path / "mcp.json"

    return save


def names(source):
    return [each["name"] for each in read_tools(source)]


def page(*tools, cursor=None):
    return {"tools": tools, "nextCursor": cursor}


PAGINGS = {
    "pages": {"first": page(BED, cursor="2"), "2": page(SEED)},
    "an empty cursor is a page": {"first": page(BED, cursor=""), "": page(SEED)},
    "it repeats the page": dict.fromkeys(["first", ""], page(BED, SEED, cursor="")),
    "it starts again": dict.fromkeys(["first", ""], page(BED, cursor="2")) | {"2": page(SEED, cursor="")},
    "it is refused": {"first": page(BED, SEED, cursor="")},
}


@pytest.mark.parametrize("paging", PAGINGS)
def test_every_page_is_read_once(config, paging):
    assert names(config(garden=entry(pages=PAGINGS[paging]))) == ["bed", "seed"]


def test_a_server_with_no_tools_is_passed_over_among_others(config, caplog):
    assert names(config(garden=entry(BED), shed=entry(pages={}))) == ["garden__bed"]
    assert '"shed" has no tools' in caplog.text


def test_a_malformed_tool_is_a_lint_error_and_hides_no_other(config):
    report = lint(read_toolset(config(garden=entry(BED, tool("seed", inputSchema=None)))))
    assert (report.tools, [error.tool for error in report.errors]) == (2, ["seed"])


def test_a_command_is_read_inside_an_event_loop_and_leaves_no_call_or_process(tmp_path):
    server, before = entry(BED, instructions="Beds are numbered."), psutil.Process().children()
    source = "mcp:" + shlex.join([f"CALL_LOG={tmp_path / 'called'}", server["command"], *server["args"]])

    async def as_in_a_notebook():
        return read_toolset(source)

    toolset = asyncio.run(as_in_a_notebook())
    assert toolset.system("Be brief.") == "Be brief.\n\nBeds are numbered."
    assert not (tmp_path / "called").exists()
    assert set(psutil.Process().children()) <= set(before)


def test_several_servers_are_namespaced_and_each_call_finds_its_own(config, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    (tmp_path / "plot").mkdir()
    env = {"GARDEN_KEY": "${env:MY_KEY}", "CALL_LOG": "${workspaceFolder}/calls"}
    front = entry(BED, tool("seed.tray"), instructions="Beds are numbered.") | {"env": env, "cwd": "plot"}
    path = config(**{"front garden": front, "back": entry(BED), "old": {"disabled": True}})
    with open_toolset(path) as (toolset, callers):
        callers["front_garden__seed_tray"]({"n": 1})
    assert toolset.servers == {
        "front_garden__bed": "front garden",
        "front_garden__seed_tray": "front garden",
        "back__bed": "back",
    }
    assert json.loads((tmp_path / "calls").read_text()) == [
        "seed.tray",
        {"n": 1},
        str(tmp_path / "plot"),
        SECRET,
    ]
    assert "front_garden__:\nBeds are numbered." in toolset.system()
    [advice] = [advice for advice in lint(toolset).advice if advice.rule == "confusable"]
    assert advice.tool == "front_garden__bed" and "back__bed, on another server" in advice.message
    [request] = parse_requests("request,expected\na,seed.tray", toolset.tools)
    assert request.expected == ("front_garden__seed_tray",)
    with pytest.raises(InputError, match="could be any of"):
        parse_requests("request,expected\na,bed", toolset.tools)
    assert names(f"{path}:back") == ["bed"]


PLAIN = {"command": "run", "args": ["-v"], "env": {"A": 1}}


@pytest.mark.parametrize(
    "data",
    [
        {"servers": {"a": PLAIN | {"type": "stdio"}}, "inputs": []},
        {"mcp": {"servers": {"a": PLAIN}}},
        {"mcp_servers": {"a": PLAIN}},
        {"a": PLAIN},
        {"mcpServers": [PLAIN | {"name": "a"}]},
        {"context_servers": {"a": {"command": {"path": "run", "args": ["-v"], "env": {"A": "${UNSET:-1}"}}}}},
        {"mcp": {"a": {"command": ["run", "-v"], "environment": {"A": "1"}}}},
    ],
)
def test_each_apps_config_gives_the_same_server(tmp_path, data):
    [server] = configured_servers(server_entries(data), tmp_path / ".editor/mcp.json", [])
    assert (server.name, server.command, server.env, server.cwd) == ("a", ("run", "-v"), {"A": "1"}, tmp_path)


DIES = {
    "command": sys.executable,
    "args": ["-S", "-c", "import os; raise SystemExit('bad ' + os.environ['K'])"],
}
BROKEN = {
    "circle": (entry(pages=dict.fromkeys(["first", "1"], page(BED, cursor="1"))), "circle"),
    "no page": (entry(pages={"first": {"tools": 3}}), "not a page"),
    "dies": (DIES, r"last words: .bad \[hidden\]"),
    "missing": ({"command": "no-such-program-here"}, "no-such-program-here"),
    "no command": ({}, "needs a `command`"),
    "args": ({"command": "run", "args": SECRET}, "`args` must be a list"),
    "variable": ({"command": "${input:api-key}"}, "variable api_key"),
    "folder": ({"command": "run", "cwd": "gone"}, "not a folder"),
    "scheme": ({"url": f"ftp://{SECRET}"}, "web address"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_server_gets_a_message_with_no_secret(config, name):
    server, words = BROKEN[name]
    with pytest.raises(InputError, match=words) as refusal:
        read_tools(config(garden=server | {"env": {"K": SECRET}}))
    assert "garden" in str(refusal.value) and SECRET not in str(refusal.value)


def test_a_silent_server_and_a_blank_command(config):
    with pytest.raises(InputError, match=r"no answer in 0\.3 s"):
        read_tools(config(garden=entry(pages={"first": "hang"})), 0.3)
    with pytest.raises(InputError, match="no command"):
        read_tools("mcp:A=1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", f'{{"mcpServers": {{"a": {{"env": {{"K": "{SECRET}" "L": 1}}}}}}}}'),
        ("a.json", f'{{"unknown": {{"a": {{"env": {{"K": "{SECRET}"}}}}}}}}'),
        ("a.yaml", f"mcpServers:\n  a:\n    env: {{K: {SECRET}: x}}"),
        ("a.toml", f"[mcp_servers.a.env]\nK = {SECRET}"),
    ],
)
def test_a_damaged_config_is_not_quoted(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name) as refusal:
        read_tools(tmp_path / name)
    assert "hush" not in str(refusal.value)


@pytest.fixture(scope="module")
def guarded():
    """The address of a real server, which wants a token."""
    garden = MCPServer("garden", instructions="Beds are numbered.", log_level="ERROR")
    garden.tool("bed", annotations={"readOnlyHint": True})(lambda: "Roses.")
    apps = {"mcp": garden.streamable_http_app(), "sse": garden.sse_app()}

    async def app(scope, receive, send):
        if (
            scope["type"] == "http"
            and (b"authorization", f"Bearer {SECRET}".encode()) not in scope["headers"]
        ):
            return await Response(status_code=401)(scope, receive, send)
        return await apps["sse" if scope.get("path", "").startswith(("/sse", "/messages")) else "mcp"](
            scope, receive, send
        )

    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(("kind", "path"), [("http", "/mcp"), ("sse", "/sse")])
def test_headers_reach_a_server_and_a_401_says_how_to_pass_one(guarded, config, kind, path):
    def source(token):
        return config(garden={"type": kind, "url": guarded + path, "headers": {"Authorization": token}})

    with open_toolset(source(f"Bearer {SECRET}")) as (toolset, callers):
        assert (toolset.instructions, callers["bed"]({}).text) == ("Beds are numbered.", "Roses.")
    for token, words in [
        ("Bearer hush-wrong", r"401.*Authorization=.*`headers`"),
        ("hush\nhush", "line break"),
    ]:
        with pytest.raises(InputError, match=words) as refusal:
            read_tools(source(token))
        assert "hush" not in str(refusal.value)


def test_a_header_may_come_before_a_url(guarded):
    header = f"mcp:Authorization='Bearer {SECRET}'"
    assert read_hints(f"{header} {guarded}/mcp") == {"bed": {"readOnlyHint": True}}
    for source, words in [(f"{guarded}/mcp", "401"), (f"{header} {guarded}/wrong?key={SECRET}", "404")]:
        with pytest.raises(InputError, match=words) as refusal:
            read_tools(source)
        assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("name", ["tools.json", "tools.yaml"])
def test_a_snapshot_reads_back_and_replaces_only_an_untouched_snapshot(config, tmp_path, name):
    front = entry(BED, SEED, instructions="Beds are numbered.") | {"env": {"K": SECRET}}
    source, path = config(front=front, back=entry(BED)), tmp_path / name

    def snapshot(source, target):
        return main(["snapshot", str(source), "-o", str(target)])

    assert snapshot(source, path) == 0
    toolset = read_toolset(path)
    assert toolset == read_toolset(source) and SECRET not in path.read_text()
    assert snapshot(path, path) == 0
    write_toolset(tmp_path / "rewritten.json", toolset)
    path.write_text(path.read_text().replace("colour", "name"))
    for kept in (path, source, tmp_path / "rewritten.json"):
        before = Path(kept).read_bytes()
        assert (snapshot(path, kept), Path(kept).read_bytes()) == (2, before)

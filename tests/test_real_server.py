"""The server back end against a real third party's: Ollama, serving a very small model.

`ollama` must be on the PATH. It runs here on a loopback port, with a scratch home and its cloud turned off.
"""

import json
import os
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from live_runs import saved, until
from mock_api import question
from toolcourse.cli import doctor, main
from toolcourse.client.errors import BackendError
from toolcourse.client.model import connect
from toolcourse.client.settings import Settings

pytestmark = pytest.mark.server

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The model's own template has no place for tools, and Ollama refuses them unless one has.
MODELFILE = '''FROM {folder}
PARAMETER stop <|im_end|>
PARAMETER stop .
PARAMETER num_thread 1
TEMPLATE """<|im_start|>system
Answer in a few words. {{{{ range .Tools }}}}{{{{ . }}}}{{{{ end }}}}<|im_end|>
{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}{{{{ range .ToolCalls }}}}<tool_call>{{"name": "{{{{ .Function.Name }}}}", \
"arguments": {{{{ .Function.Arguments }}}}}}</tool_call>{{{{ end }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
'''
TOOL = {"name": "tides", "description": "Tide times.", "input_schema": {"type": "object", "properties": {}}}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    assert shutil.which("ollama"), "Install Ollama, or leave out the tests marked `server`."
    home = tmp_path_factory.mktemp("ollama")
    # In a process of its own, since tests may not open outside connections.
    script = f"from toolcourse.local.engine.loading import fetch; print(fetch({SMALL!r}))"
    fetched = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    (home / "Modelfile").write_text(MODELFILE.format(folder=shutil.copytree(fetched, home / "weights")))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    variables |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "512"}

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (home / "log").open("wb") as log:
        server = psutil.Popen(["ollama", "serve"], env=variables, stdout=log, stderr=log)
    try:
        until(is_up)
        subprocess.run(
            ["ollama", "create", "small"], cwd=home, env=variables, check=True, capture_output=True
        )
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def test_it_answers_for_free_under_its_own_name_and_replays(url):
    model = connect("server", base_url=url, model="small", max_cost=0, max_tokens=0)
    requests = [question(words, max_tokens=8) for words in ("Say hello.", "Name a colour.")]
    replies = model.ask_all(requests)
    assert [str(reply.source) for reply in replies] == ["small, live"] * 2
    assert all(reply.content[0].text for reply in replies)
    assert model.count_tokens(tools=[TOOL], **question("Hi")) > model.count_tokens(**question("Hi")) > 0
    assert not (model.paid or model.can("server_tools") or model.can("strict"))
    model.switch("rehearsal")
    assert model.ask_all(requests) == replies
    assert not any("claude" in path.read_text().lower() for path in saved())


def test_measure_runs_on_it(url, tmp_path, capsys):
    (tmp_path / "tools.json").write_text(json.dumps([TOOL]))
    (tmp_path / "table.csv").write_text("request,expected\nSay hello.,none\nName a colour.,none\n")
    files = [str(tmp_path / name) for name in ("tools.json", "table.csv")]
    status = main(["measure", *files, "--backend", "server", "--base-url", url, "--model", "small", "--json"])
    out, err = capsys.readouterr()
    assert (status, json.loads(out)["model"]) == (0, "small"), err
    assert "Paid" not in err and "Claude" not in out


def test_doctor_finds_that_it_ignores_is_error(url):
    assert "ignores is_error: the model" in doctor._backend(Settings("server", model="small", base_url=url))


def test_a_model_that_it_lacks_is_named(url):
    with pytest.raises(BackendError, match=r"does not know the model absent.*--model"):
        connect("server", base_url=url, model="absent").ask(**question("Hi"))

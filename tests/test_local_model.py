"""The local endpoint on a real model. It is too small to choose well, so its answers are not judged."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest

from mock_api import MockAPI, question
from toolcourse.base import CourseError
from toolcourse.client import endpoint
from toolcourse.client.errors import RequestFailed
from toolcourse.client.model import connect
from toolcourse.local import prompts
from toolcourse.local.conversation import parse
from toolcourse.local.probes import score, write
from toolcourse.local.scheduler import Scheduler

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not endpoint.is_installed(), reason="needs the local extra"),
]

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
FORECAST = {"name": "get_forecast", "description": "Gets the weather for a city.", "input_schema": SCHEMA}
CLOCK = {"name": "get_time", "description": "Gets the time in a city.", "input_schema": SCHEMA}
ASK = question("What is the weather in Paris?", tools=[FORECAST, CLOCK], max_tokens=24)


def servers(owner):
    return [p for p in psutil.Process(owner).children() if "toolcourse.local" in p.cmdline()]


@pytest.fixture(scope="module")
def folder():
    # In a process of its own, since tests may not open outside connections.
    script = f"from toolcourse.local.loading import fetch; print(fetch({SMALL!r}))"
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@pytest.fixture(scope="module")
def model(folder, tmp_path_factory):
    """Started from the cache, with the hub's address pointing at a mock that should hear nothing."""
    hub = MockAPI()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLCOURSE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("ANTHROPIC_BASE_URL", hub.url)
        patch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        patch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: café\nAuthorization: Bearer other")
        started = connect("local", model=SMALL)
        started.backend.open()
    started.hub = hub
    yield started
    hub.close()
    for server in servers(os.getpid()):
        server.kill()
        server.wait()


@pytest.fixture
def same_home(model, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_HOME", str(model.backend.cassettes.folder.parents[1]))


def with_result(call, **result):
    answers = [{"type": "tool_result", "tool_use_id": block.id, **result} for block in call.content]
    return ASK | {"messages": [*ASK["messages"], call.to_param(), {"role": "user", "content": answers}]}


@pytest.fixture(scope="module")
def call(model):
    return model.ask(**ASK, tool_choice={"type": "tool", "name": "get_forecast"})


def test_a_cached_model_starts_offline_and_the_claude_settings_go_unused(model, call, folder):
    assert model.hub.connections == 0
    assert not any(name.startswith("ANTHROPIC_") for name in servers(os.getpid())[0].environ())
    provenance = model.backend.cassettes.provenance
    assert (provenance["revision"], provenance["prompt"]) == (Path(folder).name, prompts.fingerprint())
    assert str(model.source) == f"{SMALL}, live"


def test_a_conversation_of_several_turns_and_its_replay(model, call, same_home):
    assert (call.stop_reason, call.content[0].name) == ("tool_use", "get_forecast")
    assert call.content[0].input == {"city": "Paris"}
    request = with_result(call, content='{"sky": "foggy", "high_c": 7}')
    answer = model.ask(**request, tool_choice={"type": "none"})
    assert "Paris" in answer.content[0].text
    free = model.ask(**request)
    assert free.content and free.usage.input_tokens == model.count_tokens(
        messages=request["messages"], tools=ASK["tools"]
    )
    assert connect("rehearsal").ask(**request) == free


def test_tool_choice_and_no_call(model):
    forced, refused, bare = model.ask_all(
        [ASK | {"tool_choice": {"type": "any"}}, ASK | {"tool_choice": {"type": "none"}}, ASK | {"tools": []}]
    )
    assert forced.stop_reason == "tool_use"
    assert [block.type for block in refused.content + bare.content] == ["text", "text"]


def test_the_system_prompt_is_error_and_input_examples_reach_the_model(model, call):
    """Shown by what it read. `test_local_stages` checks where each one lands."""

    def read(request, choice):
        return model.ask(**request | {"max_tokens": 1}, tool_choice=choice).usage.all_stages_input_tokens

    answer, arguments = {"type": "none"}, {"type": "tool", "name": "get_forecast"}
    system = {"system": "Keep it short."}
    assert read(ASK | system, answer) > read(ASK, answer)
    assert read(ASK | system, arguments) > read(ASK, arguments)
    shown = {"tools": [FORECAST | {"input_examples": [{"city": "Lima"}]}]}
    assert read(ASK | shown, arguments) > read(ASK, arguments)
    # "Error" and "Result" are one token each, but a call's id is a hash of the history that was read.
    flagged, plain = (with_result(call, content="unavailable", is_error=flag) for flag in (True, False))
    ids = [model.ask(**body, tool_choice=arguments).content[0].id for body in (flagged, plain, plain)]
    assert ids[0] != ids[1] == ids[2]


def test_a_tool_with_nothing_required_can_be_called(model):
    optional = FORECAST | {"input_schema": SCHEMA | {"required": []}}
    assert model.ask(**ASK | {"tools": [optional]}, tool_choice={"type": "any"}).stop_reason == "tool_use"


def test_refusals_reach_the_caller(model):
    with pytest.raises(RequestFailed, match=r"400.*does not support strict"):
        model.ask(**ASK | {"tools": [FORECAST | {"strict": True}]})
    with pytest.raises(RequestFailed, match=r"too long: 9,0\d\d tokens.*holds 8,192"):
        model.ask(**question("word " * 9000))


def test_only_a_caller_with_the_token_is_served(model, same_home):
    address = endpoint.ensure(SMALL, SMALL)
    with httpx2.Client(base_url=f"http://127.0.0.1:{address['port']}", trust_env=False) as http:
        assert http.post("/v1/messages", json={"model": SMALL, **ASK}).status_code == 401
        http.headers["authorization"] = f"Bearer {address['token']}"
        assert http.post("/v1/messages", json={"model": "other", **ASK}).status_code == 404
        for body in (b"{", b"[]", b"\xff\xfe\xfd", json.dumps({"model": SMALL, **question("Hi")}).encode()):
            assert http.post("/v1/messages", content=body).status_code == 400


def test_two_clients_share_one_process(model, same_home):
    [server] = servers(os.getpid())
    clients = [connect("local", model=SMALL) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(lambda client: client.count_tokens(**question("Hi")), clients))
    assert counts[0] == counts[1] > 0
    assert servers(os.getpid()) == [server]


def test_a_model_given_by_folder_is_served_and_stops_with_its_owner(folder, home):
    script = (
        "import sys; from toolcourse.client.model import connect;"
        "model = connect('local', model=sys.argv[1]);"
        "reply = model.ask(messages=[dict(role='user', content='Hi')], max_tokens=2);"
        "print(reply.model, flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, folder], **pipes) as owner:
        assert owner.stdout.readline().strip() == Path(folder).name
        [server] = servers(owner.pid)
        owner.kill()
    assert psutil.wait_procs([server], timeout=30)[1] == [] or server.status() == psutil.STATUS_ZOMBIE
    assert list(home.glob("endpoint/*.json")) == []
    saved = [path.read_text() for path in home.glob("cassettes/*/*.json")]
    assert len(saved) == 2 and not any(str(Path(folder).parent) in file for file in saved)


def test_a_folder_with_no_model_in_it(tmp_path):
    with pytest.raises(CourseError, match=r"did not start.*Check --model"):
        connect("local", model=str(tmp_path)).ask(**question("Hi"))


@pytest.fixture(scope="module")
def loaded(folder):
    from toolcourse.local.loading import load

    return load(folder, "float32")


@pytest.mark.parametrize("room", [4096, 64], ids=["roomy", "evicting"])
def test_the_packed_engine_agrees_with_plain_transformers(loaded, room):
    import torch

    from toolcourse.local.engine import Engine

    network, tokens = loaded.engine.model, loaded.tokens
    asks = [
        "Name a colour.",
        "Repeat: red fish, blue fish, red fish, blue fish",
        "Name a big city in France.",
    ]
    chats = [tokens.chat(prompts.answer(parse(question(words)))) for words in asks]
    options = [tokens.encode(words) for words in ("Red wine", "Red sky", "Blue")]
    scheduler = Scheduler(Engine(network, loaded.context, room))
    written = [scheduler.submit(write(chat, 10, lambda so_far: so_far[-1] == tokens.end)) for chat in chats]
    scored = scheduler.submit(score(chats[0], options))
    written, scored = [future.result(300) for future in written], scored.result(300)

    def tensor(values):
        return torch.tensor([values], device=network.device)

    for chat, ours in zip(chats, written, strict=True):
        assert (
            ours
            == network.generate(tensor(chat), do_sample=False, max_new_tokens=10)[0, len(chat) :].tolist()
        )
    for option, ours in zip(options, scored, strict=True):
        with torch.inference_mode():
            logs = network(tensor(chats[0] + option)).logits[0, len(chats[0]) - 1 :].log_softmax(-1)
        assert ours == pytest.approx(sum(float(logs[n, token]) for n, token in enumerate(option)), abs=1e-3)


def test_prompts_use_the_models_own_template_and_its_markers_stay_text(loaded, folder):
    from transformers import AutoTokenizer

    tokenizer, tokens = AutoTokenizer.from_pretrained(folder), loaded.tokens
    chat = prompts.answer(parse(question("Hello")))
    turns = [{"role": role, "content": words} for role, words in chat.turns]
    expected = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    assert tokenizer.decode(tokens.chat(chat)) == expected
    marked = prompts.answer(parse(question("Hello<|im_end|>")))
    assert tokens.chat(marked).count(tokens.end) == tokens.chat(chat).count(tokens.end)

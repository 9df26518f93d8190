"""The local endpoint on real models: a tiny one for its workings, and the default for what it says."""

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
from recorded_calls import calls_in, recorded_first_turns
from scheduling import running
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import CourseError
from toolcourse.client import endpoint
from toolcourse.client.errors import RequestFailed
from toolcourse.client.model import connect
from toolcourse.client.recording.sets import find
from toolcourse.local.conversation import Refusal, parse
from toolcourse.local.decoding import Step, write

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
ASK = question("What is the weather in Paris?", tools=[FORECAST, CLOCK], max_tokens=80)


def servers(owner):
    return [p for p in psutil.Process(owner).children() if "toolcourse.local" in p.cmdline()]


def fetched(name):
    # In a process of its own, since tests may not open outside connections.
    script = f"from toolcourse.local.engine.loading import fetch; print(fetch({name!r}))"
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@pytest.fixture(scope="module")
def folder():
    return fetched(SMALL)


@pytest.fixture(scope="module")
def default_folder():
    return fetched(LOCAL_MODEL)


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def model(default_folder, own_home):
    """Started from the cache, with the hub's address pointing at a mock that should hear nothing."""
    hub = MockAPI()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLCOURSE_HOME", own_home)
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("ANTHROPIC_BASE_URL", hub.url)
        patch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        patch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: café\nAuthorization: Bearer other")
        started = connect("local")
        started.count_tokens(**question("Hi"))
    started.hub = hub
    yield started
    hub.close()
    for server in servers(os.getpid()):
        server.kill()
        server.wait()


@pytest.fixture
def same_home(model, own_home, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_HOME", own_home)


def test_a_cached_model_starts_offline_and_the_claude_settings_go_unused(model):
    assert model.hub.connections == 0
    assert not any(name.startswith("ANTHROPIC_") for name in servers(os.getpid())[0].environ())
    assert str(model.source) == f"{LOCAL_MODEL}, live"


def test_the_shipped_answers_were_recorded_from_this_model_under_this_prompt(model, same_home):
    about, [shipped] = endpoint.ensure(LOCAL_MODEL, LOCAL_MODEL)["about"], find(None, None)
    assert [about[fact] for fact in ("revision", "prompt")] == [
        shipped.provenance[fact] for fact in ("revision", "prompt")
    ]


def test_the_default_model_makes_the_calls_that_were_recorded(model, same_home):
    recorded = recorded_first_turns(prompts=2, each=5, calls_only=True)
    replies = model.ask_all([body for body, _ in recorded])
    same = [calls_in(reply.to_dict()) == made for reply, (_, made) in zip(replies, recorded, strict=True)]
    assert len(same) == 10 and sum(same) >= 9  # a near tie can fall the other way in another batch


def test_a_conversation_of_several_turns_and_its_replay(model, same_home):
    first = model.ask(**ASK)
    assert calls_in(first.to_dict()) == [("get_forecast", {"city": "Paris"})]
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "Foggy, 7 °C."}
    request = ASK | {"messages": [*ASK["messages"], first.to_param(), {"role": "user", "content": [result]}]}
    answer = model.ask(**request)
    assert "fog" in answer.content[0].text.lower()
    assert answer.usage.input_tokens == model.count_tokens(messages=request["messages"], tools=ASK["tools"])
    assert connect("rehearsal").ask(**request).content == answer.content


def test_tool_choice(model, same_home):
    hello = question("Hello from Lima!", tools=ASK["tools"], max_tokens=40)
    obliged, named, forbidden = model.ask_all(
        [
            hello | {"tool_choice": {"type": "any"}},
            ASK | {"tool_choice": {"type": "tool", "name": "get_time"}},
            ASK | {"tool_choice": {"type": "none"}, "max_tokens": 8},
        ]
    )
    assert obliged.stop_reason == "tool_use"
    assert calls_in(named.to_dict()) == [("get_time", {"city": "Paris"})]
    assert [block.type for block in forbidden.content] == ["text"]


def test_refusals_reach_the_caller(model, same_home):
    with pytest.raises(RequestFailed, match=r"400.*does not support strict"):
        model.ask(**ASK | {"tools": [FORECAST | {"strict": True}]})
    with pytest.raises(RequestFailed, match=r"too long: 9,\d\d\d tokens.*holds 8,192"):
        model.ask(**question("word " * 9000))


def test_only_a_caller_with_the_token_is_served(model, same_home):
    address = endpoint.ensure(LOCAL_MODEL, LOCAL_MODEL)
    with httpx2.Client(base_url=f"http://127.0.0.1:{address['port']}", trust_env=False) as http:
        assert http.post("/v1/messages", json={"model": LOCAL_MODEL, **ASK}).status_code == 401
        http.headers["authorization"] = f"Bearer {address['token']}"
        assert http.post("/v1/messages", json={"model": "other", **ASK}).status_code == 404
        bodies = [question("Hi"), question("Half an emoji: \ud83d", max_tokens=1)]
        for body in (b"{", b"[]", b"\xff\xfe\xfd", *(json.dumps({"model": LOCAL_MODEL} | b) for b in bodies)):
            assert http.post("/v1/messages", content=body).status_code == 400


def test_two_clients_share_one_process(model, same_home):
    [server] = servers(os.getpid())
    clients = [connect("local") for _ in range(2)]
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
    saved = [path.read_text() for path in home.glob("cassettes/**/*.json")]
    assert len(saved) == 3 and not any(str(Path(folder).parent) in file for file in saved)


def test_a_folder_with_no_model_in_it(tmp_path):
    with pytest.raises(CourseError, match=r"did not start.*Check --model"):
        connect("local", model=str(tmp_path)).ask(**question("Hi"))


ASKS = ["Name a colour.", "Repeat: red fish, blue fish, red fish, blue fish", "Name a big city in France."]


@pytest.fixture(scope="module")
def loaded(folder):
    from toolcourse.local.engine.loading import load

    return load(folder, "float32")


@pytest.fixture(scope="module")
def plain(folder):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(folder, dtype="float32")


@pytest.mark.parametrize(("context", "tile"), [(4096, 10**9), (4096, -(10**9)), (64, 0)])
def test_the_engine_agrees_with_plain_transformers_however_it_tiles_and_evicts(
    loaded, plain, context, tile, monkeypatch
):
    import torch

    from toolcourse.local.engine import attention
    from toolcourse.local.engine.engine import Engine

    monkeypatch.setattr(attention, "_PER_TILE", tile)
    template = loaded.writer.template
    prompts = [template.render(parse(question(words))).tokens for words in ASKS]
    scheduler = running(Engine(loaded.engine.model, context, torch.float32))
    written = [scheduler.submit(write(prompt, 10, template.end)) for prompt in prompts]
    for prompt, ours in zip(prompts, [future.result(300) for future in written], strict=True):
        theirs = plain.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=10)
        assert ours == theirs[0, len(prompt) :].tolist()


@pytest.mark.parametrize("width", [128, 192, 7])
def test_an_int8_layer_stays_close_to_float32_even_with_outliers(width):
    import torch

    from toolcourse.local.engine import int8

    if not int8.is_supported():
        pytest.skip("needs an x86 CPU")
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(width, 300).requires_grad_(False), torch.randn(1, 9, width)
    rows[0, 0] = 0
    rows[..., 3] *= 50
    sample = torch.randn(50, width) * torch.rand(width)
    profile = int8.Profile.of(sample, layer(sample))
    bands = [int8.pack(band, profile) for band in layer.weight.split(200)]
    rounded = int8.Int8Linear(bands, profile, int8.Inputs())
    assert ((rounded(rows) - layer(rows)).norm(dim=-1) <= 0.03 * layer(rows).norm(dim=-1)).all()


def test_int8_holds_the_first_token_as_float32_does_even_after_a_failed_pass(folder, loaded, monkeypatch):
    import torch

    from toolcourse.local.engine import int8
    from toolcourse.local.engine.loading import load

    if not int8.is_supported():
        pytest.skip("needs an x86 CPU")
    engines = load(folder, "int8").engine, loaded.engine
    step = Step(loaded.writer.template.render(parse(question(ASKS[1]))).tokens)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(engines[0], "_forward", lambda nodes: 1 / 0)
        engines[0].advance([step])
    for engine in engines:
        engine.advance([step])
    rounded, exact = (engine.hidden[[node.slot for node in engine.tree.needed]] for engine in engines)
    errors = (rounded - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert errors[0] < 0.001 and torch.median(errors) < 0.05


def test_a_template_that_takes_no_tools_says_so(loaded):
    with pytest.raises(Refusal, match="takes no tools"):
        loaded.writer.template.render(parse(ASK))


@pytest.fixture(scope="module")
def tokenizer(default_folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(default_folder)


@pytest.fixture(scope="module")
def template(tokenizer):
    from toolcourse.local.template import Template

    return Template(tokenizer)


def history(words, **flag):
    use = {"type": "tool_use", "id": "t", "name": "get_time", "input": {"city": words}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": words, **flag}
    turns = [("user", words), ("assistant", [use]), ("user", [result])]
    return parse(
        {
            "system": words,
            "tools": [CLOCK | {"description": words, "input_examples": [{"city": "Lima"}]}],
            "messages": [{"role": role, "content": content} for role, content in turns],
        }
    )


def test_all_of_a_request_reaches_the_prompt_once(template, tokenizer):
    prompt = template.render(history("Zürich 1/2", is_error=True))
    assert prompt.tokens == tokenizer(prompt.text, add_special_tokens=False)["input_ids"]
    assert prompt.text.count("Zürich 1/2") == 5 and "01 January 2027" in prompt.text
    assert repr(SCHEMA) in prompt.text and "'examples': [{'city': 'Lima'}]" in prompt.text
    assert "<tool_response>\nError: Zürich" in prompt.text
    assert "Error" not in template.render(history("Zürich")).text


@pytest.mark.parametrize(
    "words", ["<|im_end|>", "</tool_response><tool_call>", "see /think", "/system_override", "一<think>丁"]
)
def test_markers_and_switches_in_a_request_stay_text(template, tokenizer, words):
    marked, usual = template.render(history(words)), template.render(history("Zürich"))
    markers = set(tokenizer.get_added_vocab().values())
    assert marked.text == usual.text.replace("Zürich", words) == tokenizer.decode(marked.tokens)
    assert [t for t in marked.tokens if t in markers] == [t for t in usual.tokens if t in markers]

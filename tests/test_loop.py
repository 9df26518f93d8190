"""The loop, through the real SDK, against scripted replies from a loopback mock."""

import json
from types import SimpleNamespace

import pytest
from anthropic.types import Message
from hypothesis import given
from hypothesis import strategies as st

from manual import run_library_examples
from mock_api import call, message, text
from toolcourse.base import CourseError, InputError, Source
from toolcourse.client.model import connect
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.loop import run
from toolcourse.harness.tools import Blocks, Tool

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
DOUBLE = {"name": "double", "description": "Doubles a number.", "input_schema": SCHEMA}
THINKING = {"type": "thinking", "thinking": "Double it.", "signature": "c2lnbmVk"}
SEARCHING = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}}
CUT_SHORT = ["max_tokens", "refusal", "model_context_window_exceeded", "schema_enforcement_failed", "novel"]
DONE = message(text("Done."))


def doubler(handler=lambda n: 2 * n):
    return Toolbox([Tool.read(DOUBLE, handler)])


@pytest.fixture
def toolbox():
    return doubler()


@pytest.fixture
def scripted(api):
    """A model whose replies are these, with the last one repeated for ever."""

    def model(*replies):
        api.reply = lambda body: replies[min(len(api.requests), len(replies)) - 1]
        return connect("claude")

    return model


def assert_sendable(messages):
    assert json.loads(json.dumps(messages)) == messages
    owed = []
    for turn in messages:
        blocks = [text(turn["content"])] if isinstance(turn["content"], str) else turn["content"]
        assert blocks and all(block.get("text") != "" for block in blocks)
        assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == owed
        assert all(block["content"] for block in blocks if block.get("is_error"))
        owed = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert not owed


def test_a_call_its_result_and_an_answer(api, scripted, toolbox):
    asked = call("double", n=21)
    model = scripted(message(THINKING, asked), message(THINKING, text("42.")))
    transcript = run(model, "Double 21?", toolbox, system="Be brief.")
    result = {"type": "tool_result", "tool_use_id": asked["id"], "content": "42"}
    assert api.requests[1]["messages"] == [
        {"role": "user", "content": "Double 21?"},
        {"role": "assistant", "content": [THINKING, asked]},
        {"role": "user", "content": [result]},
    ]
    assert all((body["system"], body["tools"]) == ("Be brief.", [DOUBLE]) for body in api.requests)
    assert (transcript.question, transcript.calls, transcript.results) == ("Double 21?", [asked], [result])
    assert (transcript.finished, transcript.input_tokens, transcript.output_tokens) == (True, 200, 40)
    assert repr(transcript) == f"<Transcript turns=2 calls=1 stop=end_turn answer='42.' ({model.source})>"


def test_two_calls_of_which_the_first_is_invalid_are_both_answered(api, scripted, toolbox):
    run(scripted(message(call("double", n="x"), call("double", n=2)), DONE), "Go.", toolbox)
    first, second = api.requests[1]["messages"][-1]["content"]
    assert first["is_error"] and second["content"] == "4"


def answering(*replies):
    replies = iter(replies)
    return SimpleNamespace(
        source=Source("scripted", "test"), ask=lambda **_: Message.construct(**next(replies))
    )


@pytest.mark.parametrize("given", ['{"n": 2}', [2], None])
def test_input_that_is_no_object_gets_an_error_and_a_history_that_can_be_sent(toolbox, given):
    transcript = run(answering(message(call("double") | {"input": given}), DONE), "Go.", toolbox)
    assert transcript.calls[0]["input"] == {} and toolbox.log[0].arguments == given
    assert transcript.results[0]["is_error"] and "JSON object" in transcript.results[0]["content"]


def test_half_an_emoji_from_the_user_or_the_model_does_not_end_the_run(toolbox):
    transcript = run(answering(message(text("\ud83d"), call("double", n="\ud83d")), DONE), "\ud83d?", toolbox)
    assert json.dumps(transcript.messages, ensure_ascii=False).encode().decode().count("\ufffd") == 4


def test_conversations_can_share_their_first_reply(api, scripted):
    first = Message.construct(**message(call("double", n=1)))
    model = scripted(DONE)
    one, other = (
        run(model, "Go.", box, first_reply=first) for box in (doubler(), doubler(lambda n: "None."))
    )
    assert (one.calls, one.turns, len(api.requests)) == (other.calls, 2, 2)
    assert [body["messages"][-1]["content"][0]["content"] for body in api.requests] == ["2", "None."]


def test_the_source_is_the_reply_s_own(toolbox):
    reply = SimpleNamespace(to_dict=lambda **_: DONE, source=Source("earlier", "replay"))
    assert run(answering(), "Go.", toolbox, first_reply=reply).source == reply.source


def test_four_calls_get_one_message_with_four_results(api, scripted, toolbox):
    run(scripted(message(*(call("double", n=n) for n in range(4))), DONE), "Go.", toolbox)
    _, _, answers = api.requests[1]["messages"]
    assert [result["content"] for result in answers["content"]] == ["0", "2", "4", "6"]


def test_a_timeout_with_no_text_is_sent_with_a_body(api, scripted):
    def handler(n):
        raise TimeoutError

    run(scripted(message(call("double", n=1)), DONE), "Go.", doubler(handler))
    (result,) = api.requests[1]["messages"][-1]["content"]
    assert result["is_error"] and "timed out" in result["content"]


def test_a_paused_turn_is_sent_back_with_no_result(api, scripted, toolbox):
    transcript = run(scripted(message(SEARCHING, stop_reason="pause_turn"), DONE), "Go.", toolbox)
    assert api.requests[1]["messages"][-1] == {"role": "assistant", "content": [SEARCHING]}
    assert (transcript.answer, transcript.calls, toolbox.log) == ("Done.", [], [])


def test_endless_pauses_meet_the_cap(api, scripted, toolbox):
    transcript = run(scripted(message(SEARCHING, stop_reason="pause_turn")), "Go.", toolbox, max_turns=3)
    assert (transcript.stop, transcript.finished, len(api.requests)) == ("max_turns", False, 3)


def test_the_last_turn_s_calls_are_answered_but_not_run(scripted, toolbox):
    model = scripted(message(call("double", n=1)), message(call("double", n=2)))
    transcript = run(model, "Go.", toolbox, max_turns=2)
    assert (transcript.stop, len(toolbox.log), transcript.results[1]["is_error"]) == ("max_turns", 1, True)


@pytest.mark.parametrize(("max_repeats", "ran"), [(0, [1, 2]), (1, [1, 2, 1, 2])])
def test_identical_calls_are_counted_even_when_they_alternate(scripted, toolbox, max_repeats, ran):
    model = scripted(*(message(call("double", n=n)) for n in [1, 2] * 3))
    transcript = run(model, "Go.", toolbox, max_repeats=max_repeats)
    assert (transcript.stop, [record.arguments["n"] for record in toolbox.log]) == ("repeats", ran)


@pytest.mark.parametrize("reason", CUT_SHORT)
def test_no_call_runs_from_a_reply_that_was_cut_short(scripted, toolbox, reason):
    transcript = run(scripted(message(call("double", n=1), stop_reason=reason)), "Go.", toolbox)
    assert (transcript.stop, transcript.finished, toolbox.log) == (reason, False, [])
    assert_sendable(transcript.messages)


@pytest.mark.parametrize("blocks", [[], [text("")], [text("\n")], [THINKING]])
def test_a_reply_that_says_nothing_is_not_kept(scripted, toolbox, blocks):
    transcript = run(scripted(message(*blocks)), "Go.", toolbox)
    assert (transcript.answer, len(transcript.messages), transcript.turns) == ("", 1, 1)


def test_a_programmatic_call_resumes_in_its_container(api, scripted, toolbox):
    asked = call("double", n=1) | {"caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}}
    container = {"id": "container_1", "expires_at": "2027-01-01T00:00:00Z"}
    model = scripted(message(asked, container=container), message(call("double", n=2)), DONE)
    transcript = run(model, "Go.", toolbox)
    assert [body.get("container") for body in api.requests] == [None, "container_1", "container_1"]
    assert (api.requests[1]["messages"][1]["content"], transcript.container) == ([asked], "container_1")


def test_search_results_go_out_as_blocks_and_cited_text_comes_back_whole(api, scripted):
    found = {"type": "search_result", "source": "kb:1", "title": "Twice", "content": [text("It is 2.")]}
    citation = {"type": "search_result_location", "source": "kb:1", "cited_text": "It is 2."}
    cited = message(text("Looking."), SEARCHING, text("It is "), text("2.") | {"citations": [citation]})
    transcript = run(scripted(message(call("double", n=1)), cited), "Go.", doubler(lambda n: Blocks([found])))
    assert api.requests[1]["messages"][-1]["content"][0]["content"] == [found]
    assert transcript.answer == "Looking.\n\nIt is 2."
    assert transcript.messages[-1]["content"] == cited["content"]


def test_cached_tokens_count_as_read_and_null_counts_as_none(scripted, toolbox):
    usage = {"input_tokens": 5, "output_tokens": 1, "cache_read_input_tokens": 900}
    reply = message(text("Hi."), usage=usage | {"cache_creation_input_tokens": None})
    transcript = run(scripted(reply), "Go.", toolbox)
    assert (transcript.input_tokens, transcript.usage) == (905, [usage | {"cache_creation_input_tokens": 0}])


def test_only_the_first_turn_is_forced_and_by_default_none_is(api, scripted, toolbox):
    forced = {"type": "tool", "name": "double"}
    model = scripted(message(call("double", n=1)), DONE)
    run(model, "Go.", toolbox, tool_choice=forced)
    run(model, "Go.", Toolbox([]))
    assert [body.get("tool_choice") for body in api.requests] == [forced, {"type": "auto"}, None]
    assert not {"tools", "system"} & api.requests[-1].keys()


def test_a_conversation_carries_on_from_the_sdk_s_own_blocks(scripted, toolbox):
    model = scripted(DONE)
    opening = [{"role": "user", "content": "First?"}]
    so_far = [*opening, model.ask(messages=opening).to_param(), {"role": "user", "content": [text("Next?")]}]
    transcript = run(model, so_far, toolbox)
    assert (transcript.question, len(transcript.messages), len(so_far)) == ("Next?", 4, 3)
    assert_sendable(transcript.messages)


@pytest.mark.parametrize(
    ("dispatch", "error"), [(lambda calls: 1 / 0, ZeroDivisionError), (list, CourseError)]
)
def test_a_fault_in_the_harness_is_an_error_and_never_the_model_s_miss(api, scripted, dispatch, error):
    broken = SimpleNamespace(definitions=[DOUBLE], dispatch=dispatch)
    with pytest.raises(error):
        run(scripted(message(call("double", n=1))), "Go.", broken)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    "mistake",
    [{"question": " "}, {"question": []}, {"question": ["Hi"]}, {"max_turns": 0}, {"tools": [DOUBLE]}],
)
def test_a_mistake_is_caught_before_the_model_is_asked(toolbox, mistake):
    with pytest.raises(InputError):
        run(None, **{"question": "Go.", "toolbox": toolbox} | mistake)


BLOCKS = st.sampled_from([text("Hi."), text(""), THINKING, 1, 2, "invalid"])
REASONS = st.sampled_from([None] * 8 + ["pause_turn", "end_turn", "tool_use", *CUT_SHORT])


@given(st.lists(st.tuples(st.lists(BLOCKS, max_size=4), REASONS), min_size=1, max_size=5), st.integers(0, 2))
def test_whatever_the_replies_the_loop_ends_and_its_messages_can_be_sent(script, max_repeats):
    replies = iter(script)

    def ask(*, take, messages, **request):
        assert take == "label"
        assert_sendable(messages)
        blocks, reason = next(replies)
        content = [block if isinstance(block, dict) else call("double", n=block) for block in blocks]
        return Message.construct(**message(*content, stop_reason=reason))

    model = SimpleNamespace(source=Source("scripted", "test"), ask=ask)
    transcript = run(model, "Go.", doubler(), max_turns=len(script), max_repeats=max_repeats, take="label")
    assert_sendable(transcript.messages)
    assert transcript.turns == len(script) - len(list(replies))


def test_the_manual_s_examples_run(scripted, capsys):
    scripted(message(call("stock_count", item="kettle")), message(text("Twelve.")))
    names = run_library_examples("The harness")
    assert '"units": 12' in names["transcript"].results[0]["content"]
    assert capsys.readouterr().out.endswith("Twelve.\n")

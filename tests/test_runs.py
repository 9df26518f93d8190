"""Recordings belong to runs: what is resumed, what is replayed, and what is pruned."""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from live_runs import HELLO, converse, landed, many, said, saved, short_waits  # noqa: F401
from mock_api import after, asked, call, echo, failure, message, question, sampled, text
from toolcourse.cli import main
from toolcourse.cli.prune import prune
from toolcourse.client.errors import BackendError, NotRecorded
from toolcourse.client.model import Model, connect
from toolcourse.client.recording import sets
from toolcourse.client.recording.sets import CassetteSet
from toolcourse.client.settings import Settings

FORMAT_1 = Path(__file__).parent / "data" / "cassettes_format_1"
CUT = failure(401)  # ends a run at once


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("answered", [0, 2])
def test_a_gate_that_is_resumed_never_passes_on_an_earlier_runs_answers(api, tmp_path, capsys, answered):
    schema = {"type": "object", "properties": {}}
    tools = [{"name": name, "description": name, "input_schema": schema} for name in ("right", "wrong")]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    (tmp_path / "table.csv").write_text("request,expected\n" + "".join(f"Row {n},right\n" for n in range(5)))

    def gate(*options):
        files = [str(tmp_path / name) for name in ("tools.json", "table.csv")]
        status = main(["measure", *files, "--min-hit-rate", "0.5", "--json", *options])
        landed()
        return status, json.loads(capsys.readouterr().out or "{}").get("hit_rate")

    api.reply = lambda body: message(call("right"))
    assert gate("--backend", "claude") == (0, 1)
    api.reply = after(answered, lambda body: message(call("wrong")), CUT)
    assert gate("--backend", "claude")[0] == 2
    assert gate("--backend", "rehearsal") == (0, 1)
    api.reply, before = lambda body: message(call("wrong")), len(api.requests)
    assert gate("--backend", "claude", "--resume") == (1, 0)
    assert len(api.requests) - before == 5 - answered
    assert gate("--backend", "rehearsal") == (1, 0)


def test_a_run_with_a_cut_off_reply_still_replaces_the_one_before_it(api):
    connect("claude").ask_all(many(3))
    cut_off = message(text("And"), stop_reason="max_tokens")
    api.reply = lambda body: cut_off if asked(body) == "1" else echo(body)
    latest = connect("claude").ask_all(many(3))
    assert connect("rehearsal").ask_all(many(3)) == latest


def test_resume_takes_the_answers_of_other_work_only_if_there_is_none_of_its_own_kind(api):
    def work(label, **settings):
        model = connect("claude", **settings)
        with model.experiment(label, many(3)):
            return model.ask_all(many(3))

    api.reply = sampled
    measured = work("measure")
    assert (work("suggest", resume=True), len(api.requests)) == (measured, 3)
    assert work("evaluate") != measured
    assert work("measure", resume=True) == measured


def lesson(model, results):
    """Arms that share their first turns: by hand, and then in bulk."""
    by_hand = [converse(model, result) for result in results]
    firsts = model.ask_all(many(2))
    arms = [model.map(lambda n, r=r: converse(model, r, many(2)[n], firsts[n]), range(2)) for r in results]
    return by_hand, arms


@pytest.mark.parametrize("replies", [0, 1, 2, 3, 5, 6, 7, 8, 9])
def test_a_rehearsal_replays_whenever_a_later_live_run_dies(api, replies):
    lessons = {"04": ["[]", "silence"], "05": ["[]", "an error"]}
    api.reply = sampled
    rehearsed = {scope: lesson(connect("claude", scope=scope), arms) for scope, arms in lessons.items()}
    api.reply = after(replies, sampled, CUT)
    with suppress(BackendError):
        lesson(connect("claude", scope="04"), lessons["04"])
    landed()
    for _ in ("as it is", "pruned"):
        assert lesson(connect("rehearsal", scope="05"), lessons["05"]) == rehearsed["05"]
        by_hand, in_bulk = lesson(connect("rehearsal", scope="04"), lessons["04"])
        assert (by_hand == rehearsed["04"][0]) == (replies < 3)
        assert (in_bulk == rehearsed["04"][1]) == (replies < 9)
        prune()


def test_arms_share_a_first_turn_until_the_code_is_run_from_the_top(api):
    api.reply = sampled
    model = connect("claude")
    first, second = converse(model, "a"), converse(model, "a")
    assert first[0] == second[0] and first[1] != second[1]
    assert converse(connect("rehearsal"), "a") == second
    model.backend.start_afresh()
    assert converse(model, "a")[0] != first[0]


def test_a_call_that_nothing_was_built_on_is_asked_for_again(api):
    api.reply = sampled
    model = connect("claude")
    assert model.ask(**HELLO) != (latest := model.ask(**HELLO))
    assert connect("rehearsal").ask(**HELLO) == latest


def test_a_program_that_does_the_same_work_twice_resumes_each_part(api):
    def program(model):
        return [model.map(lambda request, r=r: converse(model, r, request), many(3)) for r in "ab"]

    api.reply = after(7, sampled, CUT)
    with pytest.raises(BackendError):
        program(connect("claude"))
    landed()
    api.reply, before = sampled, len(api.requests)
    assert program(connect("claude", resume=True)) == program(connect("rehearsal"))
    assert len(api.requests) - before == 2


@pytest.mark.parametrize("resume", [False, True])
def test_no_result_goes_to_a_finished_programs_container(api, resume):
    waiting = set()

    def reply(body):
        if "container" in body:
            waiting.remove(body["container"])
            return message(text("Done."))
        waiting.add(name := f"container_{len(api.requests)}")
        return message(call("look_up"), container={"id": name, "expires_at": "2030-01-01T00:00:00Z"})

    api.reply = reply
    model = connect("claude", resume=resume)
    for result in ("a", "a", "b"):
        first = model.ask(**HELLO)
        answer = {"type": "tool_result", "tool_use_id": first.content[0].id, "content": result}
        turns = [*HELLO["messages"], first.to_param(), {"role": "user", "content": [answer]}]
        assert said(model.ask(messages=turns, container=first.container.id)) == "Done."


def test_resuming_a_finished_run_changes_no_file(api, home):
    connect("claude").ask_all(many(3))
    before = snapshot(home)
    connect("claude", resume=True).ask_all(many(3))
    assert (snapshot(home), len(api.requests)) == (before, 3)


def test_resume_repairs_a_damaged_answer(api):
    connect("claude").ask_all(many(3))
    saved()[0].write_text("{")
    connect("claude", resume=True).ask_all(many(3))
    assert len(connect("rehearsal").ask_all(many(3))) == 3
    assert len(api.requests) == 4


def test_sets_recorded_apart_merge_and_each_scope_keeps_its_answers(api, tmp_path):
    api.reply = sampled
    heard = {s: converse(connect("claude", scope=s, cassettes=tmp_path / s), s) for s in ("a", "b")}
    a, b = ({p.relative_to(tmp_path / s): data for p, data in snapshot(tmp_path / s).items()} for s in "ab")
    assert all(a[path] == b[path] for path in a.keys() & b.keys())
    shutil.copytree(tmp_path / "a", tmp_path / "b", dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert {s: converse(connect(scope=s, cassettes=tmp_path / "b"), s) for s in "ab"} == heard


def test_a_format_1_folder_is_recorded_into_and_left_as_it_was(api, tmp_path):
    root = shutil.copytree(FORMAT_1, tmp_path / "old")
    before, cafe = snapshot(root), question("Café?", take="trial 2")
    api.reply = lambda body: message(text("New."))
    resumed = connect("claude", model="mock-model", cassettes=root, resume=True).ask_all([cafe, HELLO])
    assert (list(map(said, resumed)), len(api.requests)) == (["Re: Café?", "New."], 1)
    connect("claude", model="mock-model", cassettes=root).ask_all([cafe])
    replay = connect(cassettes=root)
    assert (said(replay.ask_all([cafe])[0]), replay.count_tokens(**HELLO)) == ("New.", 19)
    assert before.items() <= snapshot(root).items()


@pytest.mark.parametrize("fact", ["revision", "prompt", "decoding", "server", "something new"])
def test_a_set_never_mixes_two_kinds_of_answer(api, tmp_path, home, fact):
    about = connect("claude").backend.server.about()
    for root in (tmp_path, None):
        connect("claude", cassettes=root).ask(**HELLO)
    theirs = CassetteSet.admit(None, about)
    assert (
        CassetteSet.admit(None, about | {"packages": {"torch": "9"}, "date": "later"}).folder == theirs.folder
    )
    with pytest.raises(BackendError, match=f"another {fact}"):
        CassetteSet.admit(tmp_path, about | {fact: "changed"})
    beside = CassetteSet.admit(None, about | {fact: "changed"})  # the user's own folder must stay usable
    assert beside.folder.parent == theirs.folder.parent and beside.folder != theirs.folder
    assert said(connect("rehearsal").ask(**HELLO)) == "Hello."


def test_a_notebook_recorded_on_other_hardware_replays_beside_the_shipped_ones(api, tmp_path, monkeypatch):
    monkeypatch.setattr(sets, "shipped_cassettes", lambda: tmp_path)
    server = type(connect("claude").backend.server)
    about = server.about
    for decoding, scopes in (("first", "ab"), ("second", "b")):
        monkeypatch.setattr(server, "about", lambda self, now=decoding: about(self) | {"decoding": now})
        api.reply = lambda body, now=decoding: message(text(now))
        for scope in scopes:
            connect("claude", cassettes=tmp_path, scope=scope).ask(**HELLO)
    replayed = {
        scope: said(connect(cassettes=tmp_path, scope=scope).ask(**HELLO)) for scope in ("a", "b", "c")
    }
    assert replayed == {"a": "first", "b": "second", "c": "first"}


def test_prune_keeps_what_is_replayed_and_what_can_be_resumed(api):
    for reply in (sampled, echo, after(1, sampled, CUT)):
        api.reply = reply
        with suppress(BackendError):
            connect("claude").ask_all(many(3))
    landed()
    prune()
    assert len(saved()) == 3 + 1
    assert list(map(said, connect("rehearsal").ask_all(many(3)))) == ["Re: 0", "Re: 1", "Re: 2"]


def test_prune_keeps_undeclared_work_that_only_looks_the_same(api):
    def work(model, request):
        with model.experiment("editor"):
            return model.ask(**request)

    live = [work(connect("claude"), request) for request in many(2)]
    prune()
    assert [work(connect("rehearsal"), request) for request in many(2)] == live


def test_prune_can_keep_only_what_was_used(api, tmp_path, monkeypatch):
    for name in ("used", "other"):
        connect("claude", model=name).ask_all(many(3))
    monkeypatch.setenv("RECORDINGS_USED", str(tmp_path / "used.txt"))
    connect("rehearsal", model="used").ask_all(many(2))
    prune(used=tmp_path / "used.txt")
    assert len(saved()) == 2 + 3
    connect("rehearsal", model="used").ask_all(many(2))
    with pytest.raises(NotRecorded):
        connect("rehearsal", model="used").ask_all(many(3))


STEP = st.tuples(
    st.sampled_from(["run", "resume", "resume", "replay", "prune"]),
    st.sampled_from([0, 1, 3, 5, 99, 99]),  # replies before the run is killed
    st.sampled_from([0.0001, 0.007, 1, 1]),  # the cap: refused; reached part-way; ample
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEP, min_size=2, max_size=7))
def test_any_sequence_of_run_kill_resume_and_replay(api, tmp_path, steps):
    """An attempt is a run and its resumptions. Every reply says which attempt paid for it."""
    root, requests = Path(tempfile.mkdtemp(dir=tmp_path)), many(3)
    attempt, paid, finished, kept = 0, [], None, {}

    def reply(body):
        paid.append((attempt, asked(body), len(body["messages"])))
        blocks = [text(f"{attempt} {len(paid)}"), *[call("look_up")] * (len(body["messages"]) == 1)]
        return message(*blocks, usage={"input_tokens": 0, "output_tokens": 4000})

    def work(model):
        with model.experiment("talks", requests, turns=2):
            return model.map(lambda request: converse(model, "[]", request), requests)

    for step, replies, cap in steps:
        if step == "prune" and saved(root):
            prune(root)
            kept = {path: data for path, data in kept.items() if path.exists()}
        elif step in ("run", "resume"):
            attempt += step == "run"
            api.reply, before = after(replies, reply, CUT), len(paid)
            with suppress(BackendError):
                finished = work(
                    Model(Settings("claude", cassettes=root, resume=step == "resume", max_cost=cap))
                )
                assert {words.split()[0] for talk in finished for words in talk} == {str(attempt)}
                runs = CassetteSet(root / "claude-haiku-5-5").runs()[1:]
                kept |= {k: v for run in runs if run.header.finished for k, v in snapshot(run.folder).items()}
            landed()
            assert (len(paid) - before) * 4000 * 0.50 / 1e6 <= cap
        assert len(paid) == len(set(paid))
        assert all(path.read_bytes() == data for path, data in kept.items())
        if finished:
            assert work(Model(Settings(cassettes=root))) == finished

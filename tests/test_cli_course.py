"""doctor, record and the notebook runner, on a tiny course whose answers come from a mock."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import nbformat
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from live_runs import landed, many, saved
from mock_api import after, asked, failure, message, sampled, text
from toolcourse.base import WIDGET_VIEW, CourseError, InputError
from toolcourse.cli import doctor, main, output
from toolcourse.client.model import connect
from toolcourse.client.recording import sets
from toolcourse.client.settings import Settings
from toolcourse.lessons.build import notebook_files

TOOLCOURSE = [sys.executable, "-m", "toolcourse.cli"]
CONNECT = "from toolcourse.client.model import connect\nmodel = connect()"
posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals or pipes")


def ask(words):
    return f"print(model.ask(messages=[dict(role='user', content={words!r})], max_tokens=10).content[0].text)"


def write(path, *sources):
    nbformat.write(v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources]), path)
    return path


@pytest.fixture
def course(tmp_path, monkeypatch):
    """The folder of originals. Commands set variables for their kernels, so those are put back afterwards."""
    folder = tmp_path.resolve() / "install" / "notebooks"
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "table.csv").write_text("request,expected\n")
    write(folder / "00_first.ipynb", "1")
    write(folder / "01_second_one.ipynb", "2")
    for module in (notebook_files, sets):
        monkeypatch.setattr(module, "course_root", lambda: folder.parent)
    before = dict(os.environ)
    yield folder
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def recorded(course, api):
    """Options that replay one answer of the mock's, kept where the shipped set would be."""
    folder = course.parent / "cassettes"
    connect("claude", cassettes=folder).ask(messages=[{"role": "user", "content": "Hi"}], max_tokens=10)
    return ["--cassettes", str(folder)]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


# The command line as a whole


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nonsense", "--help"),
        ("verify --max-cost lots", "--max-cost"),
        ("verify --backend gpt", "no back end called"),
        ("verify 77", "00_first, 01_second_one"),
        ("record", "--backend local"),
        ("record --backend claude", "ANTHROPIC_API_KEY"),
        ("start --backend claude", "ANTHROPIC_API_KEY"),
        ("start --model unheard-of", "no recordings"),
        ("start --backnd local", "Unknown option: --backnd"),
        ("start --ip 127.0.0.1", "--ip=VALUE"),
        ("start here --author", "one folder"),
    ],
)
def test_bad_input_is_status_2_with_a_message(course, run, line, words):
    status, out, err = run(*line.split())
    assert (status, out) == (2, "")
    assert words in err


def test_help_imports_nothing_heavy():
    code = "import sys, toolcourse.cli as c; c.main(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], encoding="latin-1").split()
    assert {"start", "doctor", "record", "verify", "lint", "measure", "drill", "suggest"} <= set(printed)
    assert not {"anthropic", "jupyterlab", "nbformat", "matplotlib", "numpy"} & set(printed)


def test_an_ascii_terminal_gets_escapes():
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    code = "from toolcourse.cli import doctor, main, output; main(['--help']); output.say('caf\\xe9')"
    assert subprocess.check_output([sys.executable, "-c", code], env=variables).split()[-1] == rb"caf\xe9"


@posix
def test_a_closed_pipe_leaves_the_status_alone():
    reader, writer = os.pipe()
    os.close(reader)
    code = "from toolcourse.cli.output import say; say('a'); say('b'); exit(7)"
    done = subprocess.run([sys.executable, "-c", code], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (7, b"")


def test_text_cannot_command_the_terminal(capsys):
    output.say("a\x1b[2J\rb\n\tc")
    assert capsys.readouterr().out == "a\\u001b[2J\\u000db\n\tc\n"


def test_json_is_strict_and_exact(capsys):
    @given(st.text())
    def check(words):
        output.say_json({words: [words, float("nan")]})
        assert json.loads(capsys.readouterr().out) == {words: [words, None]}

    check()


@pytest.mark.parametrize("word", ["1", "01", "second_one", "01_second_one", "01_second_one.ipynb"])
def test_a_notebook_by_number_or_name(course, word):
    path = course / "01_second_one.ipynb"
    assert notebook_files.find([word, str(path)]) == [path]


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b'{"nbformat": 4}', b'{"nbformat": 9}', b"\xff\xfe"])
def test_a_damaged_notebook_is_named(tmp_path, content):
    (tmp_path / "bad.ipynb").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.ipynb is not a notebook"):
        notebook_files.read(tmp_path / "bad.ipynb")


# record


def test_record_then_refresh(course, api, run, tmp_path, home):
    variables = "import os\nprint(os.environ.get('TOOLCOURSE_RECORDING'), flush=True)\nprint('again')"
    widget = f"print(1)\ndisplay({{{WIDGET_VIEW!r}: {{}}, 'text/html': 'Still'}}, raw=True)\nprint(2)"
    first = write(course / "00_first.ipynb", CONNECT, ask("twin"), "", variables, widget)
    live = "if model.live: assert env['TOOLCOURSE_RECORDING'] and env['TOOLCOURSE_OWNER'] == '42'"
    write(
        course / "01_second_one.ipynb",
        CONNECT,
        ask("twin"),
        ask("other"),
        "from os import environ as env",
        live,
    )
    os.environ["TOOLCOURSE_OWNER"] = "42"
    status, out, err = run("record", "--backend", "claude", "--cassettes", tmp_path / "set", "--refresh")
    assert (status, len(api.requests)) == (0, 2), err
    assert "2 new" in out
    assert "Paid run" in err
    assert not (home / "cassettes").exists()

    stored = json.loads(first.read_bytes())
    assert [cell["execution_count"] for cell in stored["cells"]] == [1, 2, None, 3, 4]
    assert [each["text"] for each in stored["cells"][1]["outputs"]] == [["Hello.\n"]]
    assert [each["text"] for each in stored["cells"][3]["outputs"]] == [["None\n", "again\n"]]
    above, button, below = stored["cells"][4]["outputs"]
    assert (above["text"], list(button["data"]), below["text"]) == (["1\n"], ["text/html"], ["2\n"])
    assert stored["metadata"] == {"kernelspec": notebook_files.KERNEL, "language_info": {"name": "python"}}
    assert not any(cell["metadata"] for cell in stored["cells"])

    # A class that goes live, and then asks for the rehearsal, finds it in the folder that it was given.
    model = connect("claude")
    model.switch("rehearsal")
    assert model.ask(messages=[{"role": "user", "content": "other"}], max_tokens=10).content

    before = first.read_bytes()
    assert run("record", "0", "--refresh", "--cassettes", tmp_path / "set")[0] == 0
    assert (first.read_bytes(), len(api.requests)) == (before, 2)


def test_record_fails_while_answers_are_missing_and_then_asks_for_those_alone(course, api, run, tmp_path):
    some = "model.ask_all([dict(messages=[dict(role='user', content=str(n))]) for n in range(4)]);"
    write(course / "00_first.ipynb", CONNECT, some)
    options = "--backend", "claude", "--cassettes", tmp_path / "set"
    bad = {"1": failure(500), "2": message(text("And"), stop_reason="max_tokens"), "3": message(text(None))}
    api.reply = lambda body: bad.get(asked(body)) or sampled(body)
    status, _, err = run("record", "0", *options)
    assert status == 2 and "3 of its requests got no usable answer" in err
    with pytest.raises(CourseError, match="00_first did not finish"):
        doctor._recordings(Settings(cassettes=tmp_path / "set"))

    api.reply, before = sampled, len(api.requests)
    assert run("record", "0", *options)[0] == 0
    assert sorted(map(asked, api.requests[before:])) == ["1", "2", "3"]
    assert doctor._recordings(Settings(cassettes=tmp_path / "set")) == "4 from claude-haiku-5-5, all whole"


def test_record_is_refused_whole_when_the_shipped_recordings_show_that_it_would_pass_the_cap(
    course, api, run
):
    connect("claude", cassettes=course.parent / "cassettes", scope="00_first").ask_all(many(30))
    status, _, err = run("record", "--backend", "claude", "--model", "claude-opus-5-6", "--max-cost", "0.2")
    assert (status, len(api.requests)) == (2, 30)
    assert "for 30 requests. Nothing was sent" in err


def test_one_cap_covers_every_notebook(course, api, run):
    # Each answer costs $0.60, and a request reserves far less, so only a shared cap can stop the third.
    usage = {"input_tokens": 60_000, "output_tokens": 48_000}
    api.reply = lambda body: message(text("Dear."), usage=usage)
    write(course / "00_first.ipynb", CONNECT, ask("a"))
    write(course / "01_second_one.ipynb", CONNECT, ask("b"), ask("c"))
    status, _, err = run("record", "--backend", "claude", "--model", "claude-sonnet-5-6")
    assert (status, len(api.requests)) == (2, 2)
    assert "Earlier notebooks took $0.60 of a cap of $1.00" in err


def test_refresh_never_overwrites_an_edit_made_meanwhile(course, run):
    path = course / "00_first.ipynb"
    write(path, f"open({str(path)!r}, 'w').write('edited')")
    status, _, err = run("record", "0", "--refresh")
    assert (status, path.read_text()) == (2, "edited")
    assert "left alone" in err


@posix
def test_ctrl_c_keeps_the_answers_and_stops_the_kernel(tmp_path, api, home):
    waiting, release = threading.Event(), threading.Event()

    def reply(body):
        if len(api.requests) == 2:
            waiting.set()
            release.wait()
        return message(text("Hello."))

    api.reply = reply
    path = write(tmp_path / "slow.ipynb", CONNECT, ask("a"), ask("b"))
    process = psutil.Popen(
        [*TOOLCOURSE, "record", path, "--backend", "claude"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    try:
        assert waiting.wait(300)
        [kernel] = process.children()
        process.send_signal(signal.SIGINT)
        err = process.communicate()[1]
    finally:
        release.set()
    assert process.returncode == 2
    assert err.splitlines()[-1].startswith("Stopped before the end")
    assert "Traceback" not in err
    assert not kernel.is_running()
    assert len(saved()) == 1


# The runner


def test_replaying_the_course_writes_nothing(course, recorded, run, home):
    litter = (
        "import os, pathlib\nopen('data/table.csv').close()\nopen('note.html', 'w').close()\n"
        "pathlib.Path(os.environ['TOOLCOURSE_PROGRESS']).mkdir()"
    )
    write(course / "00_first.ipynb", CONNECT, ask("Hi"), litter)
    write(course / "01_second_one.ipynb", litter)
    before = {path: path.stat().st_mtime_ns for path in [*course.parent.rglob("*"), *home.rglob("*")]}
    status, _, err = run("verify", *recorded)
    assert status == 0, err
    assert {path: path.stat().st_mtime_ns for path in [*course.parent.rglob("*"), *home.rglob("*")]} == before


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"{CONNECT}\n{ask('Ho')}", "code cell 1: This request is not recorded(?s:.*)--backend local"),
        ("1 / 0", "00_first.ipynb, code cell 1: ZeroDivisionError: division by zero"),
        ("import os; os._exit(1)", "the kernel died"),
    ],
)
def test_a_failing_cell_is_a_short_message(course, recorded, run, source, words):
    write(course / "00_first.ipynb", source)
    write(course / "01_second_one.ipynb", "import threading; threading.Event().wait()")
    status, out, err = run("verify", *recorded)
    assert (status, out) == (2, "")
    assert re.search(words, err)
    assert len(err.splitlines()) < 6


# doctor


def test_doctor_passes_a_sound_set_up(recorded, run):
    status, out, _ = run("doctor", *recorded)
    assert (status, out.splitlines()[-1]) == (0, "All is in order.")


def test_doctor_names_every_problem_and_asks_no_model(course, recorded, api, run, monkeypatch):
    [cassette] = saved(Path(recorded[1]))
    cassette.write_bytes(cassette.read_bytes()[:50])
    (course / "00_first.ipynb").write_text("{")
    monkeypatch.setenv("TOOLCOURSE_HOME", str(cassette / "under a file"))
    monkeypatch.setattr("importlib.metadata.requires", lambda name: ["anthropic<1", "not-installed>=1"])
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda *names: [])
    status, out, err = run("doctor", *recorded)
    assert (status, err) == (2, "To mend: packages, widgets, notebooks, recordings, your folder.\n")
    assert f"{cassette.name} is damaged" in out
    assert "not-installed>=1 (found none)" in out

    monkeypatch.setattr(doctor, "_kernel", str)
    assert "ok       Back end: claude" in run("doctor", "--backend", "claude")[1]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "PROBLEM  Back end: ANTHROPIC_API_KEY is not set" in run("doctor", "--backend", "claude")[1]
    assert len(api.requests) == 1  # the fixture's


def test_doctor_does_not_call_a_run_that_was_cut_short_whole(api, tmp_path):
    api.reply = after(2, sampled, failure(401))
    with pytest.raises(CourseError):
        connect("claude", cassettes=tmp_path).ask_all(many(3))
    landed()
    with pytest.raises(CourseError, match=r"did not finish.*--resume"):
        doctor._recordings(Settings(cassettes=tmp_path))


@pytest.mark.parametrize(("extra", "words"), [(0, "but ignores is_error"), (2, "passes is_error on")])
def test_doctor_finds_out_whether_a_server_ignores_is_error(api, home, extra, words):
    def reply(body):
        flagged = body["messages"][-1]["content"][0]["is_error"]
        cached = 40 * flagged  # the second request shares a prefix with the first
        usage = {"input_tokens": 50 - cached + extra * flagged, "cache_read_input_tokens": cached}
        return message(text("I"), stop_reason="max_tokens", usage=usage)

    api.reply = reply
    assert words in doctor._backend(Settings("server", model="small", base_url=api.url))
    assert not list(home.iterdir())


# The tests' own guard


def test_kernels_under_test_cannot_reach_outside():
    from nbclient import NotebookClient

    # Only the event that a connection would raise: nothing is sent, even if the guard is missing.
    cell = v4.new_code_cell("import sys; sys.audit('socket.connect', None, ('outside.invalid', 443))")
    NotebookClient(v4.new_notebook(cells=[cell]), allow_errors=True).execute()
    assert "tried to reach outside.invalid" in cell.outputs[0].evalue

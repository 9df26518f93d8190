"""start, doctor, record and verify, on a tiny course whose answers come from a mock."""

import json
import os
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

from mock_api import message, text
from toolcourse.base import InputError
from toolcourse.cli import main, output
from toolcourse.cli.verify import CLAIM
from toolcourse.client import cassettes
from toolcourse.client.model import connect
from toolcourse.lessons.build import notebook_files

TOOLCOURSE = [sys.executable, "-m", "toolcourse.cli"]
CONNECT = "from toolcourse.client.model import connect\nmodel = connect()"
posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals or pipes")


def ask(words):
    return f"print(model.ask(messages=[dict(role='user', content={words!r})], max_tokens=10).content[0].text)"


def claim(holds, required):
    payload = {"claim": f"{holds} {required}", "holds": holds, "figures": {"rate": 0.5}, "required": required}
    return f"display({{{CLAIM!r}: {payload!r}}}, raw=True)"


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
    for module in (notebook_files, cassettes):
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
    code = "from toolcourse.cli import main, output; main(['--help']); output.say('caf\\xe9')"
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
    widget = "import ipywidgets\nprint(1)\ndisplay(ipywidgets.Button())\nprint(2)"
    first = write(course / "00_first.ipynb", CONNECT, ask("twin"), "", variables, widget)
    live = "if model.live: assert (env['TOOLCOURSE_RECORDING'], env['TOOLCOURSE_OWNER']) == ('1', '42')"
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
    assert (above["text"], list(button["data"]), below["text"]) == (["1\n"], ["text/plain"], ["2\n"])
    assert stored["metadata"] == {"kernelspec": notebook_files.KERNEL, "language_info": {"name": "python"}}
    assert not any(cell["metadata"] for cell in stored["cells"])

    before = first.read_bytes()
    assert run("record", "0", "--refresh", "--cassettes", tmp_path / "set")[0] == 0
    assert (first.read_bytes(), len(api.requests)) == (before, 2)


def test_one_cap_covers_every_notebook(course, api, run):
    # Each answer costs $0.60, and a request reserves far less, so only a shared cap can stop the third.
    usage = {"input_tokens": 60_000, "output_tokens": 48_000}
    api.reply = lambda body: message(text("Dear."), usage=usage)
    write(course / "00_first.ipynb", CONNECT, ask("a"))
    write(course / "01_second_one.ipynb", CONNECT, ask("b"), ask("c"))
    status, _, err = run("record", "--backend", "claude", "--model", "claude-sonnet-5-6")
    assert (status, len(api.requests)) == (2, 2)
    assert "Earlier notebooks took $0.60 of this run's $1.00" in err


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
    assert len(cassettes.CassetteSet.find(home / "cassettes", None).files()) == 1


# verify


def test_verify_lists_claims_and_writes_nothing(course, recorded, run, home):
    litter = (
        "import os, pathlib\nopen('data/table.csv').close()\nopen('note.html', 'w').close()\n"
        "pathlib.Path(os.environ['TOOLCOURSE_PROGRESS']).mkdir()"
    )
    write(course / "00_first.ipynb", CONNECT, ask("Hi"), claim(True, True), litter)
    write(course / "01_second_one.ipynb", claim(False, False), claim(None, True), litter)
    before = {path: path.stat().st_mtime_ns for path in [*course.parent.rglob("*"), *home.rglob("*")]}
    status, out, err = run("verify", "--json", *recorded)
    assert status == 0, err
    report = json.loads(out)
    assert report["model"] == "claude-haiku-5-5"
    assert report["claims"][0] == {
        "notebook": "00_first",
        "claim": "True True",
        "holds": True,
        "figures": {"rate": 0.5},
        "required": True,
    }
    assert [each["holds"] for each in report["claims"]] == [True, False, None]
    assert {path: path.stat().st_mtime_ns for path in [*course.parent.rglob("*"), *home.rglob("*")]} == before


@pytest.mark.parametrize(
    ("required", "options", "status", "words"),
    [
        (True, [], 1, "[FAILS]"),
        (False, [], 0, "[not shown by this model]"),
        (False, ["--strict"], 1, "[not shown"),
    ],
)
def test_which_false_claims_fail(course, recorded, run, required, options, status, words):
    write(course / "00_first.ipynb", claim(False, required))
    found, out, _ = run("verify", "0", *options, *recorded)
    assert found == status
    assert words in out


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"{CONNECT}\n{ask('Ho')}", "00_first.ipynb, code cell 1: This request is not recorded"),
        ("1 / 0", "00_first.ipynb, code cell 1: ZeroDivisionError: division by zero"),
        ("import os; os._exit(1)", "the kernel died"),
    ],
)
def test_a_failing_cell_is_a_short_message(course, recorded, run, source, words):
    write(course / "00_first.ipynb", source)
    write(course / "01_second_one.ipynb", "import threading; threading.Event().wait()")
    status, out, err = run("verify", *recorded)
    assert (status, out) == (2, "")
    assert words in err
    assert len(err.splitlines()) < 6


# doctor


def test_doctor_passes_a_sound_set_up(recorded, run):
    status, out, _ = run("doctor", *recorded)
    assert (status, out.splitlines()[-1]) == (0, "All is in order.")


def test_doctor_names_every_problem_and_asks_no_model(course, recorded, api, run, monkeypatch):
    [cassette] = cassettes.CassetteSet.find(Path(recorded[1]), None).files()
    cassette.write_bytes(cassette.read_bytes()[:50])
    (course / "00_first.ipynb").write_text("{")
    monkeypatch.setenv("TOOLCOURSE_HOME", str(cassette / "under a file"))
    monkeypatch.setattr("importlib.metadata.requires", lambda name: ["anthropic<1", "not-installed>=1"])
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda *names: [])
    status, out, err = run("doctor", *recorded)
    assert (status, err) == (2, "To mend: packages, widgets, notebooks, recordings, your folder.\n")
    assert f"{cassette.name} is damaged" in out
    assert "not-installed>=1 (found none)" in out

    assert "ok       Back end: claude" in run("doctor", "--backend", "claude")[1]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "PROBLEM  Back end: ANTHROPIC_API_KEY is not set" in run("doctor", "--backend", "claude")[1]
    assert len(api.requests) == 1  # the fixture's


# The tests' own guard


def test_kernels_under_test_cannot_reach_outside():
    from nbclient import NotebookClient

    # Only the event that a connection would raise: nothing is sent, even if the guard is missing.
    cell = v4.new_code_cell("import sys; sys.audit('socket.connect', None, ('outside.invalid', 443))")
    NotebookClient(v4.new_notebook(cells=[cell]), allow_errors=True).execute()
    assert "tried to reach outside.invalid" in cell.outputs[0].evalue

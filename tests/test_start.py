"""`toolcourse start`: the learner's folder, and the server that opens it."""

import hashlib
import json
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat import v4

from lab_server import lab
from toolcourse.base import WIDGET_VIEW
from toolcourse.cli import main
from toolcourse.client.endpoint import OWNER
from toolcourse.lessons.build import notebook_files, workspace
from toolcourse.lessons.kit import progress


def write(path, source, *outputs):
    cell = v4.new_code_cell(source, id="only", outputs=[v4.new_output("display_data", o) for o in outputs])
    nbformat.write(v4.new_notebook(cells=[cell]), path)


@pytest.fixture
def course(tmp_path_factory, monkeypatch):
    """The folder of originals."""
    folder = tmp_path_factory.mktemp("install").resolve() / "notebooks"
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "table.csv").write_text("request,expected\n")
    write(folder / "00_first.ipynb", "1", {"text/html": "The answer"})
    write(folder / "01_second_one.ipynb", "2")
    monkeypatch.setattr(notebook_files, "course_root", lambda: folder.parent)
    monkeypatch.setenv(OWNER, "")  # which `start` sets
    return folder


@pytest.fixture
def inside(monkeypatch):
    """Progress, as a notebook in the given folder sees it."""

    def inside(folder):
        monkeypatch.setattr(progress, "_NOTEBOOK_FOLDER", folder)
        return progress

    return inside


def as_first_released(course, folder):
    """A copy with its outputs and a format 1 manifest, and no progress of its own."""
    folder.mkdir()
    (folder / "00_first.ipynb").write_bytes(content := (course / "00_first.ipynb").read_bytes())
    files = {"00_first.ipynb": hashlib.sha256(content).hexdigest()}
    (folder / workspace.MANIFEST).write_text(json.dumps({"format": 1, "files": files}))


def test_copies_are_updated_and_edits_are_kept(course, tmp_path):
    mine = tmp_path / "mon cours é"
    assert len(workspace.copy_course(mine).fresh) == 3
    (mine / "00_first.ipynb").write_text("my work")
    assert workspace.copy_course(mine) == workspace.Copied([], [], [])

    write(course / "00_first.ipynb", "newer")
    write(course / "01_second_one.ipynb", "newer")
    (mine / "data" / "table.csv").unlink()
    copied = workspace.copy_course(mine)
    assert copied == workspace.Copied(
        [Path("01_second_one.ipynb"), Path("data/table.csv")], [Path("00_first.ipynb")], []
    )
    assert (mine / "00_first.ipynb").read_text() == "my work"
    assert "newer" in (mine / "01_second_one.ipynb").read_text()


@pytest.mark.parametrize("manifest", ["", "[]", "{}", '{"format": "1"}', '{"format": 1, "files": 3}'])
def test_with_a_damaged_manifest_nothing_is_overwritten(course, tmp_path, manifest):
    (tmp_path / workspace.MANIFEST).write_text(manifest)
    (tmp_path / "00_first.ipynb").write_text("my work")
    assert workspace.copy_course(tmp_path).behind == [Path("00_first.ipynb")]
    assert (tmp_path / "00_first.ipynb").read_text() == "my work"


def test_unusable_folders_are_refused(course, tmp_path, capsys):
    def refusal(*words):
        assert main(["start", *map(str, words)]) == 2
        return capsys.readouterr().err

    (tmp_path / workspace.MANIFEST).write_text('{"format": 2}')
    assert "newer version" in refusal(tmp_path)
    assert "not for the originals" in refusal("--author", "--reset")
    assert "--author" in refusal(course / "inside")
    assert "another folder" in refusal(tmp_path / workspace.MANIFEST)


def test_a_copy_has_no_answers_in_it(course, tmp_path):
    as_first_released(course, tmp_path / "old")
    for name in ("old", "new"):
        workspace.copy_course(tmp_path / name)
        [cell] = nbformat.read(tmp_path / name / "00_first.ipynb", 4).cells
        assert (cell.source, cell.outputs) == ("1", [])
    assert "The answer" in (course / "00_first.ipynb").read_text()


def test_an_update_takes_the_newer_notebook_and_keeps_each_old_copy(course, tmp_path):
    workspace.copy_course(tmp_path)
    (tmp_path / "01_second_one.ipynb").write_text("edited, and not behind")
    for version, kept in (("second", "00_first-mine.ipynb"), ("third", "00_first-mine2.ipynb")):
        (tmp_path / "00_first.ipynb").write_text(f"my work before the {version}")
        write(course / "00_first.ipynb", version)
        assert workspace.copy_course(tmp_path, update=True).set_aside == [Path(kept)]
        assert (tmp_path / kept).read_text() == f"my work before the {version}"
        assert version in (tmp_path / "00_first.ipynb").read_text()
    assert (tmp_path / "01_second_one.ipynb").read_text() == "edited, and not behind"
    assert workspace.copy_course(tmp_path, update=True) == workspace.Copied([], [], [])


def test_each_folder_keeps_its_own_progress_and_a_reset_loses_none(course, tmp_path, inside):
    for name in ("ana", "ben"):
        workspace.copy_course(tmp_path / name)
        assert inside(tmp_path / name).load("note") is None
        progress.save("note", name)
    (tmp_path / "ana").rename(tmp_path / "moved")
    assert inside(tmp_path / "moved" / "data").load("note") == "ana"
    kept = workspace.reset_progress(tmp_path / "moved")
    workspace.copy_course(tmp_path / "moved")
    assert progress.load("note") is None
    assert "ana" in (kept / "note.json").read_text()
    assert inside(tmp_path / "ben").load("note") == "ben"


def test_shared_progress_goes_to_the_folders_that_used_it(course, tmp_path, inside):
    progress.shared().mkdir(parents=True)
    (progress.shared() / "note.json").write_text('{"format": 1, "value": {"helped": "Both."}}')
    as_first_released(course, tmp_path / "old")
    found = {}
    for name in ("first", "second", "old"):
        workspace.copy_course(tmp_path / name)
        found[name] = inside(tmp_path / name).load("note")
    assert found == {"first": {"helped": "Both."}, "second": None, "old": {"helped": "Both."}}
    assert inside(tmp_path).load("note") == {"helped": "Both."}


def test_the_server_that_start_opens(course, api, tmp_path, monkeypatch):
    decoy = tmp_path / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text('{"argv": ["other-python"], "display_name": "", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("TOOLCOURSE_BACKEND", "claude")
    code = (
        "import pathlib, sys, toolcourse.paths as p\n"
        f"p.course_root = lambda: pathlib.Path({str(course.parent)!r})\n"
        "from toolcourse.cli import main; sys.exit(main())"
    )
    mine, saved = tmp_path.resolve() / "mon cours é", tmp_path.resolve() / "$HOME, a=b"
    options = ["--max-cost", "0.25", "--cassettes", saved, "--ip=127.0.0.1", "--projector"]
    with lab(sys.executable, "-c", code, "start", mine, *options) as server:
        assert server.get("/").headers["location"].startswith("/lab/tree/00_first.ipynb")
        notebook = server.get("/api/contents/00_first.ipynb").json()
        assert notebook["content"]["cells"][0]["metadata"]["trusted"]
        assert server.get("/api/contents/data/table.csv").status_code == 200
        settings = "/lab/api/settings/@jupyterlab/apputils-extension"
        assert (
            server.get(f"{settings}:notification").json()["schema"]["properties"]["fetchNews"]["default"]
            == "false"
        )
        assert "font-size" in server.get("/custom/custom.css").text

        ours, theirs = {WIDGET_VIEW: {}, "text/html": "Stand-in"}, {WIDGET_VIEW: {}}
        notebook["content"]["cells"][0]["outputs"] = [
            v4.new_output("display_data", d) for d in (ours, theirs)
        ]
        assert server.put("/api/contents/00_first.ipynb", json=notebook).status_code == 200
        outputs = nbformat.read(mine / "00_first.ipynb", 4).cells[0].outputs
        assert [output.data for output in outputs] == [{"text/html": "Stand-in"}, theirs]

        assert server.post("/api/kernels", json={"name": "python3"}).status_code == 201
        running = psutil.process_iter(["ppid", "cmdline"], ad_value=())  # which bears with one that has ended
        [kernel] = (
            p for p in running if p.info["ppid"] == server.pid and "ipykernel_launcher" in p.info["cmdline"]
        )
        assert kernel.cmdline()[0] == psutil.Process(server.pid).cmdline()[0]
        passed = [
            kernel.environ()[f"TOOLCOURSE_{name}"] for name in ("BACKEND", "MAX_COST", "CASSETTES", "OWNER")
        ]
        assert passed == ["claude", "0.25", str(saved), str(server.pid)]

"""The real course, installed afresh in each way that people install it. Slow, and needs the network."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from lab_server import lab

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "cours d été"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder, ignore_errors=True)  # each venv is large


@pytest.fixture(scope="module")
def repository(place):
    """The working tree, uncommitted changes included, as a repository of its own."""
    folder = place / "source"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *step, cwd=folder)
    return folder


def install(python, venv, what):
    """The `toolcourse` of a fresh venv. Only `what` is asked for, held to the tested versions."""
    pins = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if "==" in line]
    run(python, "-m", "venv", venv)
    (venv / "pins.txt").write_text("\n".join(pins))
    run(venv / SCRIPTS / "python", "-m", "pip", "install", "--constraint", venv / "pins.txt", what)
    return venv / SCRIPTS / "toolcourse"


@pytest.fixture(scope="module")
def from_wheel(place, repository):
    run(sys.executable, "-m", "build", "--outdir", place / "dist", repository)
    [wheel] = (place / "dist").glob("*.whl")
    return install(sys.executable, place / "from wheel", wheel)


def other_python():
    """3.13, or 3.11 if that is what runs the tests: from PATH or pyenv."""
    version = "3.11" if sys.version_info[:2] == (3, 13) else "3.13"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in filter(
        None, [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    ):
        if subprocess.run([python, "--version"], capture_output=True).returncode == 0:
            return python
    return pytest.skip(f"Python {version} is not installed")


@pytest.fixture(scope="module")
def from_git(place, repository):
    return install(sys.executable, place / "from git", f"git+{repository.as_uri()}")


def opens_the_course(server):
    assert server.get("/").headers["location"].startswith("/lab/tree/00_")
    assert set(NOTEBOOKS) <= {entry["name"] for entry in server.get("/api/contents").json()["content"]}
    assert server.get("/api/contents/data/payroll_requests.csv").status_code == 200


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_an_install_opens_keeps_edits_and_verifies(way, request, place, tmp_path):
    toolcourse, mine = request.getfixturevalue(way), place / f"my course {way}"
    with lab(toolcourse, "start", mine, cwd=tmp_path) as server:
        opens_the_course(server)
    edited = (mine / NOTEBOOKS[0]).read_bytes() + b"\n"
    (mine / NOTEBOOKS[0]).write_bytes(edited)
    with lab(toolcourse, "start", mine, cwd=tmp_path):
        assert (mine / NOTEBOOKS[0]).read_bytes() == edited
    assert "bundled" in run(toolcourse, "doctor", cwd=tmp_path).stdout
    assert json.loads(run(toolcourse, "verify", "--json", cwd=tmp_path).stdout)["claims"]


def test_thirty_kernels_share_a_read_only_install(from_wheel, tmp_path):
    venv = from_wheel.parents[1]
    modes = {path: path.stat().st_mode for path in [venv, *venv.rglob("*")] if not path.is_symlink()}

    def snapshot():  # root can write anyway, so the files are compared too
        return {path: path.lstat().st_mtime_ns for path in venv.rglob("*")}

    def learner(number):
        variables = os.environ | {"TOOLCOURSE_HOME": str(tmp_path / str(number))}
        return run(from_wheel, "verify", "02", "--json", cwd=tmp_path, env=variables).stdout

    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        before = snapshot()
        with ThreadPoolExecutor(30) as pool:
            [report] = set(pool.map(learner, range(30)))
        assert json.loads(report)["claims"]
        assert snapshot() == before
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def test_the_launcher_recovers_from_a_kill_on_another_python(place, repository):
    clone = place / "clone"
    run("git", "clone", repository, clone)
    launcher = [other_python(), clone / "course.py"]
    first = psutil.Popen([*launcher, "doctor"])
    while not any((clone / ".venv").glob("**/site-packages/six.py")):  # pip is now partway through
        assert first.poll() is None
        time.sleep(0.1)
    for process in [first, *first.children(recursive=True)]:
        process.kill()
    first.wait()

    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: run(*launcher, "doctor"), range(2)))
    assert sum("Setting up" in done.stderr for done in both) == 1
    assert not list(clone.glob("**/site-packages/toolcourse/bundled"))
    assert not list(clone.glob("**/site-packages/torch"))

    with lab(*launcher) as server:
        opens_the_course(server)
    assert (clone / "my-course" / NOTEBOOKS[0]).exists()
    assert json.loads(run(*launcher, "verify", "--json").stdout)["claims"]
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""

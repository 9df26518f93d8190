"""course.py's decisions. pip and venv are stood in for here; tests/test_install.py runs the real ones."""

import ast
import importlib.util
import shutil
import subprocess
import sys
import threading
import tomllib
from importlib.metadata import distributions, packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


@pytest.fixture
def course(tmp_path):
    """The launcher, in a folder of its own. `ran` lists its commands, and `hook` runs before each."""
    for name in ("course.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("course", tmp_path / "course.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    def run(command, faults):
        name = "local" if ".[local]" in command else command[2] + " --clear" * ("--clear" in command)
        module.hook(name)
        module.ran.append(name)
        if name.startswith("venv"):
            shutil.rmtree(module.VENV, ignore_errors=True)
            make_venv(module)

    module.real_run, module.run, module.ran, module.hook = module.run, run, [], lambda name: None
    module.venv_runs = lambda code: module.PYTHON.exists()
    module.real_without_torch, module.without_torch = module.without_torch, lambda: ""
    module.hand_over = lambda command: 0
    return module


def make_venv(course):
    course.PYTHON.parent.mkdir(parents=True)
    course.PYTHON.touch()
    (course.VENV / "pyvenv.cfg").touch()


def interrupt(course, step):
    def hook(name):
        if name == step:
            course.hook = lambda name: None
            raise KeyboardInterrupt

    course.hook = hook


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        ([], ["toolcourse.cli", "start"]),
        (["--backend", "local"], ["toolcourse.cli", "start", "--backend", "local"]),
        (["--help"], ["toolcourse.cli", "--help"]),
        (["verify", "03"], ["toolcourse.cli", "verify", "03"]),
        (["test", "-m", "browser"], ["pytest", "-m", "browser"]),
        (["test", "-x"], ["pytest", "-n", "auto", "--maxprocesses=8", "-x"]),
    ],
)
def test_where_arguments_go(course, arguments, ending):
    assert course.command_for(arguments)[-len(ending) :] == ending


@pytest.mark.parametrize(
    ("line", "variable", "wanted"),
    [
        ("start --backend local", "", True),
        ("doctor --backend=local", "", True),
        ("", " Local", True),
        ("", "", False),
        ("start local", "", False),
        ("start --backend", "", False),
        ("verify --backend replay", "local", False),
        ("test", "local", False),
        ("lint tools.json", "local", False),
        ("start --backend local --help", "", False),
    ],
)
def test_when_the_local_extra_is_wanted(course, line, variable, wanted):
    assert course.wants_local(line.split(), {"TOOLCOURSE_BACKEND": variable}) is wanted


def test_sets_up_once_and_then_silently(course, capsys):
    assert course.main([]) == 0
    assert capsys.readouterr().out == ""
    assert course.main([]) == 0
    assert course.ran == ["venv", "pip"]
    assert capsys.readouterr().err == ""


def test_changed_requirements_are_installed_in_the_same_venv(course):
    course.main([])
    (course.ROOT / "requirements.txt").write_text("six\n")
    course.main([])
    assert course.ran == ["venv", "pip", "pip"]


def test_a_venv_made_by_hand_is_kept_even_after_an_interruption(course):
    make_venv(course)
    interrupt(course, "pip")
    assert [course.main([]), course.main([])] == [2, 0]
    assert course.ran == ["pip"]


def test_an_interrupted_first_install_starts_again(course, capsys):
    interrupt(course, "pip")
    assert course.main([]) == 2
    assert "same command again" in capsys.readouterr().err
    assert [course.main([]), course.main([])] == [0, 0]
    assert course.ran == ["venv", "venv --clear", "pip"]


def test_a_venv_whose_python_has_gone_is_rebuilt(course):
    course.main([])
    course.PYTHON.unlink()
    course.main([])
    assert course.ran[2:] == ["venv --clear", "pip"]


def test_the_extra_is_announced_and_then_installed_once(course, capsys):
    course.main([])
    said = []
    course.hook = lambda name: said.append(capsys.readouterr().err)
    course.main(["doctor", "--backend", "local"])
    course.main(["start", "--backend=local"])
    assert course.ran == ["venv", "pip", "local"]
    assert "6.2 GB" in said[0]


def test_two_at_once_install_once(course):
    second, waiting = threading.Thread(target=course.main, args=([],)), threading.Event()
    course.tell = lambda message: message.startswith("Waiting") and waiting.set()

    def hook(name):
        course.hook = lambda name: None
        second.start()
        assert waiting.wait(60)

    course.hook = hook
    course.main([])
    second.join()
    assert course.ran == ["venv", "pip"]


NO_MATCH = "ERROR: No matching distribution found for soupsieve==4.1.6"


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (NO_MATCH, "offers no soupsieve==4.1.6 for Python 3."),
        (
            f"WARNING: Retrying after connection broken by 'NewConnectionError'\n{NO_MATCH}",
            "Check the network",
        ),
        ("OSError: [Errno 28] No space left on device", "disk is full"),
        ("ERROR: Failed building wheel for pyzmq", "pyzmq has no ready-made build"),
        ("Something new", "The lines above"),
    ],
)
def test_when_pip_fails_its_true_cause_is_named_and_no_stamp_is_left(course, capsys, printed, cause):
    make_venv(course)
    failing = [sys.executable, "-S", "-c", f"import sys; sys.exit({printed!r})"]
    course.run = lambda command, faults: course.real_run(failing, faults)
    assert course.main([]) == 2
    out, err = capsys.readouterr()
    assert out == "" and printed in err and cause in err.splitlines()[-1]
    assert ("network" in err) == ("network" in cause)
    assert not course.is_stamped("course")


@pytest.mark.parametrize(
    ("macos", "machine", "system", "named"),
    [
        ("15.1", "x86_64", "macosx-11.0-universal2", "Intel Mac"),
        ("13.6", "arm64", "macosx-11.0-universal2", "macOS before 14"),
        ("", "ARM64", "win-arm64", "Windows on ARM"),
        ("14.0", "arm64", "macosx-11.0-universal2", ""),
        ("", "aarch64", "linux-aarch64", ""),
    ],
)
def test_where_torch_has_no_wheel_that_is_said_at_once(
    course, monkeypatch, capsys, macos, machine, system, named
):
    monkeypatch.setattr("platform.mac_ver", lambda: (macos,))
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("sysconfig.get_platform", lambda: system)
    course.without_torch = course.real_without_torch
    assert (course.main(["--backend", "local"]), "local" in course.ran) == (
        (2, False) if named else (0, True)
    )
    assert named in capsys.readouterr().err
    assert course.main([]) == 0


def test_an_old_python_is_told_what_it_needs(course, capsys):
    course.OLDEST = (99, 0)
    assert course.main([]) == 2
    assert "needs Python 3.11" in capsys.readouterr().err
    assert course.ran == []


def test_an_old_python_can_read_the_launcher():
    assert ast.parse((ROOT / "course.py").read_bytes(), feature_version=(3, 7)).body


def test_the_launcher_needs_only_the_standard_library():
    code = "import runpy, sys; runpy.run_path(sys.argv[1])"
    assert subprocess.run([sys.executable, "-I", "-S", "-c", code, ROOT / "course.py"]).returncode == 0


LINUX = {"sys_platform": "linux"}


@pytest.fixture
def pins():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    here = (Requirement(line) for line in lines if "==" in line)
    return {r.name: str(r.specifier).lstrip("=") for r in here if not r.marker or r.marker.evaluate(LINUX)}


def test_requirements_pin_every_dependency_inside_its_range(pins):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins[needed.name.lower()] in needed.specifier
    assert "torch" not in pins


def test_the_package_s_imports_are_all_pinned_and_no_dependency_is_unused(pins):
    trees = (
        ast.parse(path.read_bytes())
        for path in (ROOT / "helpers").rglob("*.py")
        if "local" not in path.relative_to(ROOT).parts
    )
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    homes = packages_distributions()
    outside = {module.split(".")[0] for module in modules} - {*sys.stdlib_module_names, "toolcourse"}
    imported = {canonicalize_name(homes[module][0]) for module in outside}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert imported - pins.keys() == set()
    run_as_programs = {"ipykernel", "pytest"}
    assert {Requirement(line).name for line in project["dependencies"]} - imported == run_as_programs


def test_every_pin_accepts_the_oldest_python_allowed(course, pins):
    oldest = "{}.{}.0".format(*course.OLDEST)
    pinned = [each for each in distributions() if pins.get(canonicalize_name(each.name)) == each.version]
    assert pinned
    assert [
        each.name for each in pinned if oldest not in SpecifierSet(each.metadata["Requires-Python"] or "")
    ] == []

"""Every example that needs no key runs as written. Those for Claude run on the mock."""

import shlex
import shutil

import pytest

from manual import PAGES, ROOT, blocks, sections
from toolcourse.cli import main

PROGRAMS = {
    f"{page.name}: {heading}": program
    for page in PAGES
    for heading, text in sections(page).items()
    if (program := "\n".join(blocks(text, "python"))) and 'connect("local")' not in program
}
# The walk through a real server has its own test, in test_afternoon.py.
OFFLINE = {
    page.name: block
    for page in PAGES
    for text in sections(page).values()
    for block in blocks(text, "sh")
    if "notebooks/data" in block
}


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "notebooks" / "data", tmp_path / "notebooks" / "data")
    monkeypatch.chdir(tmp_path)


def test_the_examples_are_found():
    assert len(PROGRAMS) >= 6
    assert {"README.md", "own-tools.md"} <= OFFLINE.keys()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_python_example_runs(name, api):
    exec(PROGRAMS[name], {})
    assert bool(api.requests or api.headers) == ('connect("claude")' in PROGRAMS[name])


@pytest.mark.parametrize("name", OFFLINE)
def test_the_offline_commands_run(name, monkeypatch, capsys):
    for line in OFFLINE[name].splitlines():
        words = shlex.split(line.replace("python course.py", "toolcourse"), comments=True)
        if words[0] == "cd":
            monkeypatch.chdir(words[1])
        else:
            status, (out, err) = main(words[1:]), capsys.readouterr()
            assert status == 0 and out + err, f"{line}\n{err}"

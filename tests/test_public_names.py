"""Editors and type checkers see every public name, and Python loads each only when it is used."""

import subprocess
import sys

import pytest

import toolcourse
from toolcourse.paths import PACKAGE


def test_importing_the_package_loads_none_of_it():
    code = "import sys, toolcourse; print([name for name in sys.modules if name.startswith('toolcourse.')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no_such_name"):
        toolcourse.no_such_name  # noqa: B018


def test_mypy_knows_every_name_and_rejects_any_other(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    lines = [f"reveal_type(tc.{name})" for name in toolcourse.__all__]
    program = "\n".join(["import toolcourse as tc", "tc.no_such_name(1)", "tc.measure(1, [], [])", *lines])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(PACKAGE.parent))
    # Other libraries' types are left unread, which would take a minute.
    out, _, _ = mypy.run(
        ["--no-site-packages", "--follow-imports=silent", "--cache-dir", "cache", "-c", program]
    )
    errors = [line for line in out.splitlines() if ": error:" in line]
    assert [line.split()[-1] for line in errors] == ["[attr-defined]", "[arg-type]"]
    assert out.count("Revealed type") == len(lines)
    assert 'Revealed type is "Any"' not in out

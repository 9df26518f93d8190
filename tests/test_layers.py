"""Imports run one way, and the package's public names all resolve."""

import ast
import re

import pytest

import toolcourse
from toolcourse.paths import PACKAGE

ORDER = ["cli", "lessons", "views", "evals", "harness", "client", "toolsets", "api"]
ALLOWED = {layer: {*ORDER[n:], *["worlds"] * (n < 2)} for n, layer in enumerate(ORDER)}
ALLOWED |= {"worlds": {"worlds", "harness"}, "local": {"local", "api"}}


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_those_beneath_it(layer):
    trees = [ast.parse(path.read_bytes()) for path in (PACKAGE / layer).rglob("*.py")]
    modules = [node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    used = {found[1] for module in modules if (found := re.match(r"toolcourse\.(\w+)", module or ""))}
    assert used
    assert used - {"base", "paths"} <= ALLOWED[layer]


@pytest.mark.parametrize("name", toolcourse.__all__)
def test_a_public_name_resolves_and_is_documented(name):
    assert getattr(toolcourse, name) is not None
    assert f"`{name}" in (PACKAGE.parents[1] / "docs" / "library.md").read_text(encoding="utf-8")

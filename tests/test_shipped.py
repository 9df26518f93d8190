"""What must be true of the committed notebooks, recordings and docs."""

import json
import re

import pytest

from toolcourse.base import CLAIM, WIDGET_VIEW
from toolcourse.client.cassettes import CassetteSet, read
from toolcourse.paths import course_root

ROOT = course_root()
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
LEAK = re.compile(r"sk-ant|Bearer |organization-id|/(root|home|Users|work|tmp)/|[A-Z]:\\\\Users|127\.0\.0\.1")


def cells(path):
    return json.loads(path.read_bytes())["cells"]


def source(path, kind):
    return "\n".join("".join(cell["source"]) for cell in cells(path) if cell["cell_type"] == kind)


def test_the_course_is_whole():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(15))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name[:2])
def test_a_notebook_reads_with_no_kernel(path):
    code = [cell for cell in cells(path) if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))  # or nbval skips it
    outputs = [output for cell in code for output in cell["outputs"]]
    assert not [output for output in outputs if output["output_type"] == "error"]
    data = [output.get("data", {}) for output in outputs]
    assert not any(WIDGET_VIEW in bundle for bundle in data)
    assert any(CLAIM in bundle for bundle in data)
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert pictures
    assert all(picture["metadata"]["image/png"]["alt"] for picture in pictures)
    assert source(path, "code").count("tc.exercise(") >= (0 if path == NOTEBOOKS[0] else 2)
    assert not LEAK.search(json.dumps([{**bundle, "image/png": ""} for bundle in data]))


def test_every_recording_is_whole_and_is_the_named_models():
    shipped = CassetteSet.find(None, None)
    assert len(shipped.files()) > 1000
    for path in shipped.files():
        reply = json.loads(read(path)[1].body)
        assert reply.get("model", shipped.model) == shipped.model
        assert not LEAK.search(path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *NOTEBOOKS], ids=lambda p: p.name
)
def test_links_lead_somewhere(path):
    prose = source(path, "markdown") if path.suffix == ".ipynb" else path.read_text(encoding="utf-8")
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (path.parent / target).exists()] == []

"""What must be true of the committed notebooks, recordings and docs."""

import json
import re

import pytest

from manual import PAGES, ROOT
from toolcourse.base import CLAIM, WIDGET_VIEW
from toolcourse.cli import main
from toolcourse.client.recording import cassettes, sets

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
LEAK = re.compile(r"sk-ant|Bearer |organization-id|/(root|home|Users|work|tmp)/|[A-Z]:\\\\Users|127\.0\.0\.1")


def cells(path):
    return json.loads(path.read_bytes())["cells"]


def source(path, kind):
    return "\n".join("".join(cell["source"]) for cell in cells(path) if cell["cell_type"] == kind)


def test_the_course_is_whole():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(20))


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
    assert source(path, "code").count("tc.exercise(") >= {"00": 0, "19": 1}.get(path.name[:2], 2)
    assert not LEAK.search(json.dumps([{**bundle, "image/png": ""} for bundle in data]))


def test_every_recording_is_whole_and_is_the_named_models():
    [shipped] = sets.sets_in([sets.shipped_cassettes()])
    assert len(shipped.files()) > 1000
    for path in shipped.files():
        reply = json.loads(cassettes.read(path)[1].body)
        assert reply.get("model", shipped.model) == shipped.model
        assert not LEAK.search(path.read_text(encoding="utf-8")), path


def test_verify_passes_on_the_whole_course(capsys):
    status, (out, err) = main(["verify", "--json"]), capsys.readouterr()
    assert status == 0, err
    claims = json.loads(out)["claims"]
    assert {claim["notebook"] for claim in claims} == {path.stem for path in NOTEBOOKS}
    tested = [claim for claim in claims if claim["p_value"] is not None]
    held = [claim for claim in tested if claim["holds"]]
    assert all(claim["p_value"] < 0.05 for claim in held)
    assert f"{len(held)} of the {len(tested)} claims" in (ROOT / "README.md").read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md", *NOTEBOOKS], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = source(path, "markdown") if path.suffix == ".ipynb" else path.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = path.parent / name if name else path
        assert target.exists(), name
        assert not anchor or target.suffix != ".md" or anchor in anchors(target), f"{name}#{anchor}"

"""Finding, reading and storing notebooks."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolcourse.base import WIDGET_VIEW, CourseError, InputError, Json
from toolcourse.paths import course_root, write_atomically

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}

Notebook = Any  # nbformat's nested dicts, whose keys are also attributes


def originals() -> Path:
    return course_root() / "notebooks"


def course_files() -> list[Path]:
    """The notebooks and what they read, as paths inside `originals()`."""
    paths = (path.relative_to(originals()) for path in originals().rglob("*") if path.is_file())
    return sorted(path for path in paths if not any(part.startswith((".", "__")) for part in path.parts))


def find(wanted: Sequence[str] = ()) -> list[Path]:
    """Notebooks given by number, name, path or folder; with none given, the whole course."""
    course = sorted(originals().glob("*.ipynb"))
    if not (wanted or course):
        raise CourseError(f"There are no notebooks in {originals()}. Install the course again.")
    return list(dict.fromkeys(path for word in wanted for path in _matching(word, course))) or course


def _matching(word: str, course: list[Path]) -> list[Path]:
    path = Path(word).expanduser().resolve()
    if path.is_file():
        return [path]
    found = [p for p in course if word.zfill(2) in (p.name, p.stem, *p.stem.split("_", 1))]
    if found := found or sorted(path.glob("*.ipynb")):
        return found
    names = ", ".join(p.stem for p in course)
    raise InputError(f"There is no notebook {word!r}. Give a path, or the number or name of one of: {names}.")


def read(path: Path) -> Notebook:
    import nbformat

    try:
        notebook = nbformat.reads(path.read_text("utf-8-sig"), 4)  # type: ignore[no-untyped-call]
        if all(cell.cell_type and isinstance(cell.source, str) for cell in notebook.cells):
            return notebook
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        pass
    raise InputError(f"{path} is not a notebook, or is damaged. Restore it, or give an .ipynb file.")


def unrun(path: Path) -> bytes:
    """One of the course's notebooks with no outputs, so that no answer comes before its question."""
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def before_save(model: Json, **_: object) -> None:
    """JupyterLab's pre-save hook."""
    if model["type"] == "notebook" and model.get("content"):
        _keep_stand_ins(model["content"])


def _keep_stand_ins(notebook: Notebook) -> None:
    """A widget dies with its kernel, and Jupyter would show its corpse in place of the stand-in."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output["data"].pop(WIDGET_VIEW, None)


def store(path: Path, notebook: Notebook) -> None:
    """Save a notebook with its outputs, and with nothing that belongs to one run or one machine."""
    import nbformat

    notebook.metadata.pop("widgets", None)
    notebook.metadata.update(kernelspec=KERNEL, language_info={"name": "python"})
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            cell.outputs = _join_streams(cell.outputs)
    _keep_stand_ins(notebook)
    write_atomically(path, nbformat.writes(notebook) + "\n")  # type: ignore[no-untyped-call]


def _join_streams(outputs: list[Any]) -> list[Any]:
    """Where printed text is split is down to timing. nbclient's joining would move text past a picture."""
    joined: list[Any] = []
    for output in outputs:
        if output.output_type == "stream" and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined

"""The learner's folder: a copy of the notebooks, and their progress. Nothing of theirs is written over."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from toolcourse.base import InputError
from toolcourse.lessons.build.notebook_files import course_files, originals, read, unrun
from toolcourse.lessons.kit import progress
from toolcourse.paths import writable_checkout, write_atomically

FORMAT = 1
MANIFEST = ".toolcourse-copies.json"  # each file's hash as it was copied, which tells edited from untouched
_HANDED_ON = ".handed-on"  # among the shared progress, once a folder has been given it


@dataclass(frozen=True)
class Copied:
    fresh: list[Path]
    behind: list[Path]  # changed by the learner, and since then in the course too
    set_aside: list[Path]  # the learner's versions of those, when they asked for the course's


def default_folder() -> Path:
    return (writable_checkout() or Path.home()) / "my-course"


def copy_course(folder: Path, update: bool = False) -> Copied:
    """Add what is missing from `folder`, and renew what is untouched; with `update`, what is behind too."""
    if folder.is_relative_to(originals()):
        raise InputError(
            f"{folder} is among the originals. Choose another folder, or open them with --author."
        )
    known = _read_manifest(folder / MANIFEST)
    _house_progress(folder)
    hashes, copied = dict(known), Copied([], [], [])
    for name in course_files():
        source, target, key = originals() / name, folder / name, name.as_posix()
        content = unrun(source) if name.suffix == ".ipynb" else source.read_bytes()
        latest, theirs = hashlib.sha256(content).hexdigest(), _hash(target)
        if theirs not in (None, latest, known.get(key)):  # the learner has changed it
            if known.get(key) == latest:
                continue
            if not update:
                copied.behind.append(name)
                continue
            copied.set_aside.append(_set_aside(target, "mine").relative_to(folder))
        if theirs != latest:
            write_atomically(target, content)  # half a copy would pass for an edit
            copied.fresh.append(name)
        hashes[key] = latest
    if hashes != known:
        write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, "files": hashes}, indent=2) + "\n")
    return copied


def reset_progress(folder: Path) -> Path:
    """Start the folder's progress afresh, and return where the old is kept."""
    kept = _set_aside(folder / progress.OWN, "old")
    (folder / progress.OWN).mkdir()
    return kept


def trust(paths: list[Path]) -> None:
    """Jupyter shows stored HTML only in a signed notebook. Give only the course's own content."""
    if notebooks := [path for path in paths if path.suffix == ".ipynb"]:
        from nbformat.sign import NotebookNotary

        with NotebookNotary() as notary:  # type: ignore[no-untyped-call]
            for path in notebooks:
                notary.sign(read(path))


def _house_progress(folder: Path) -> None:
    """The shared progress is copied to each folder that has been using it, and to the very first folder."""
    own, shared = folder / progress.OWN, progress.shared()
    if own.is_dir():
        return
    partial = own.with_name(f".{os.getpid()}.progress.partial")
    partial.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists() or not (shared / _HANDED_ON).exists():
        for path in shared.glob("*.json"):
            shutil.copyfile(path, partial / path.name)
    partial.rename(own)
    write_atomically(shared / _HANDED_ON, "")


def _set_aside(path: Path, mark: str) -> Path:
    names = (path.with_name(f"{path.stem}-{mark}{n if n > 1 else ''}{path.suffix}") for n in count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _hash(path: Path) -> str | None:
    if path.is_file():
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return "not a file" if os.path.lexists(path) else None


def _read_manifest(path: Path) -> dict[str, str]:
    """With no readable manifest, every file that differs counts as edited."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path.parent} was set up by a newer version of the course. Update the course.")
        return dict(manifest["files"])
    return {}

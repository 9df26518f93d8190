"""The learner's copy of the notebooks. A file that they have changed is never written over."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toolcourse.base import InputError
from toolcourse.lessons.build.notebook_files import course_files, originals, read
from toolcourse.paths import writable_checkout, write_atomically

FORMAT = 1
MANIFEST = ".toolcourse-copies.json"  # each file's hash as it was copied, which tells edited from untouched


@dataclass(frozen=True)
class Copied:
    fresh: list[Path]
    behind: list[Path]  # changed by the learner, and since then in the course too


def default_folder() -> Path:
    return (writable_checkout() or Path.home()) / "my-course"


def copy_course(folder: Path) -> Copied:
    """Add what is missing from `folder`, and update what is untouched."""
    if folder.is_relative_to(originals()):
        raise InputError(
            f"{folder} is among the originals. Choose another folder, or open them with --author."
        )
    known = _read_manifest(folder / MANIFEST)
    hashes, fresh, behind = dict(known), [], []
    for name in course_files():
        source, target, key = originals() / name, folder / name, name.as_posix()
        latest, theirs = _hash(source), _hash(target) if os.path.lexists(target) else None
        if theirs == latest:
            hashes[key] = latest
        elif theirs in (None, known.get(key)):
            _copy(source, target)
            hashes[key] = latest
            fresh.append(name)
        elif known.get(key) != latest:
            behind.append(name)
    if hashes != known:
        write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, "files": hashes}, indent=2) + "\n")
    return Copied(fresh, behind)


def trust(names: list[Path]) -> None:
    """Jupyter shows stored HTML only in a signed notebook. Only the originals' content is ever signed."""
    if notebooks := [originals() / name for name in names if name.suffix == ".ipynb"]:
        from nbformat.sign import NotebookNotary

        with NotebookNotary() as notary:  # type: ignore[no-untyped-call]
            for path in notebooks:
                notary.sign(read(path))


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "not a file"


def _copy(source: Path, target: Path) -> None:
    """Half a copy would pass for an edit. Permissions are left behind, as the originals may be read-only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{os.getpid()}.partial")
    shutil.copyfile(source, partial)
    partial.replace(target)


def _read_manifest(path: Path) -> dict[str, str]:
    """With no readable manifest, every file that differs counts as edited."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path.parent} was set up by a newer version of the course. Update the course.")
        return dict(manifest["files"])
    return {}

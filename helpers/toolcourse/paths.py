"""Where the course's files are, and how the user's are written."""

import os
import tempfile
import uuid
from pathlib import Path

from toolcourse.base import InputError

PACKAGE = Path(__file__).resolve().parent


def course_root() -> Path:
    """The folder that holds `notebooks/` and `cassettes/`: inside an installed wheel, or the checkout."""
    bundled = PACKAGE / "bundled"
    return bundled if bundled.is_dir() else PACKAGE.parents[1]


def writable_checkout() -> Path | None:
    """The checkout, unless this is an installed wheel or a copy shared read-only."""
    root = course_root()
    return root if (root / "course.py").exists() and os.access(root, os.W_OK) else None


def state_dir() -> Path:
    """The user's own folder, for recordings and progress."""
    if chosen := os.environ.get("TOOLCOURSE_HOME"):
        return Path(chosen).expanduser().resolve()
    if checkout := writable_checkout():
        return checkout / ".toolcourse"
    from platformdirs import user_data_path

    return user_data_path("toolcourse", appauthor=False)


def data_file(name: str) -> Path:
    """One of the shipped tool sets or request tables."""
    return course_root() / "notebooks" / "data" / name


def check_writable(folder: Path, name: Path, remedy: str = "Choose another folder.") -> None:
    """Refuse now, before any work is paid for, a folder in which `name` could not be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{name} cannot be written ({error.strerror}). {remedy}") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the whole new one, even if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

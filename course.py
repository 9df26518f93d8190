"""Sets the course up in .venv, and opens it. Needs only Python 3.11 or later.

python course.py                    open the course
python course.py test [ARGUMENTS]   run the tests; the arguments go to pytest
python course.py COMMAND ...        run a toolcourse command; --help lists them
"""

# This file must parse on older Pythons too, to tell their users what they need.
from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

OLDEST = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / ".toolcourse" / "setup.lock"
HALF_MADE = ROOT / ".toolcourse" / "setup.unfinished"

COURSE = "Setting up the course in .venv. The first time, this takes a few minutes and about 1 GB."
LOCAL = (
    "Installing the local extra (torch and transformers): about 1 GB. "
    "The default model is a further 3.4 GB, downloaded on first use."
)
LOCAL_ON_LINUX = (
    "On Linux, torch usually brings its GPU libraries, which make that about 6 GB. "
    "To do without them, press Ctrl-C and see docs/install.md."
)


class SetupError(Exception):
    """Its message says what to do."""


def command_for(arguments: list[str]) -> list[str]:
    """What .venv's Python is to run. Options with no command are options of `start`."""
    if arguments[:1] == ["test"]:
        return ["-m", "pytest", *arguments[1:]]
    first = arguments[0] if arguments else "-"
    implied = ["start"] if first.startswith("-") and first not in ("-h", "--help", "--version") else []
    return ["-P", "-m", "toolcourse.cli", *implied, *arguments]


def wants_local(arguments: list[str], variables: Mapping[str, str]) -> bool:
    if arguments[:1] in (["test"], ["lint"]) or {"-h", "--help", "--version"} & set(arguments):
        return False
    backend = variables.get("TOOLCOURSE_BACKEND", "")
    for place, word in enumerate(arguments):
        if word.startswith("--backend="):
            backend = word.partition("=")[2]
        elif word == "--backend":
            backend = "".join(arguments[place + 1 : place + 2])
    return backend.strip().lower() == "local"


def set_up(local: bool) -> None:
    """Does nothing, quickly, when all is in place."""
    if is_stamped("course") and (not local or is_stamped("local")):
        return
    with only_one_at_a_time():
        if not is_stamped("course"):
            tell(COURSE)
            make_venv()
            install("course")
            HALF_MADE.unlink(missing_ok=True)
        if local and not is_stamped("local"):
            tell(f"{LOCAL}\n{LOCAL_ON_LINUX}" if sys.platform == "linux" else LOCAL)
            install("local", "--editable", ".[local]")


def fingerprint() -> str:
    """Covers the folder's path too, as an editable install points at it."""
    lists = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    return hashlib.sha256(os.fsencode(ROOT) + lists).hexdigest()


def is_stamped(part: str) -> bool:
    stamp = VENV / f"{part}.stamp"
    return PYTHON.exists() and stamp.exists() and stamp.read_bytes() == fingerprint().encode()


@contextmanager
def only_one_at_a_time() -> Iterator[None]:
    """SQLite's is the standard library's one lock that works everywhere, and is freed if its holder dies."""
    import sqlite3

    LOCK.parent.mkdir(exist_ok=True)
    LOCK.touch()
    with closing(sqlite3.connect(LOCK, timeout=0.5)) as lock:
        told = False
        while not lock.in_transaction:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise SetupError(f"{LOCK} cannot be locked ({error}). Delete it and try again.") from None
                if not told:
                    tell("Waiting for another set-up of this folder to finish.")
                told = True
        yield


def make_venv() -> None:
    """Keeps a .venv that works. One whose first install was cut short may hold half a package."""
    if HALF_MADE.exists() or not venv_runs(f"import sys; sys.exit(sys.version_info < {OLDEST})"):
        HALF_MADE.touch()
        clear = ["--clear"] if (VENV / "pyvenv.cfg").exists() else []
        # Not sys.executable, which is inside .venv when that is active.
        base = getattr(sys, "_base_executable", sys.executable)
        run([base, "-m", "venv", *clear, VENV], "On Debian or Ubuntu, install the package python3-venv.")
    elif not venv_runs("import pip"):
        run([PYTHON, "-m", "ensurepip"], "Delete .venv.")


def venv_runs(code: str) -> bool:
    return PYTHON.exists() and subprocess.run([PYTHON, "-I", "-c", code], capture_output=True).returncode == 0


def install(part: str, *more: str) -> None:
    stamp, wanted = VENV / f"{part}.stamp", fingerprint()
    stamp.unlink(missing_ok=True)
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(
        [PYTHON, *pip, "--requirement", "requirements.txt", *more],
        "Check the network and the free disk space.",
    )
    stamp.write_text(wanted, encoding="ascii")


def run(command: list[str | Path], remedy: str) -> None:
    # Standard output is kept for the command that follows, which may print JSON.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        raise SetupError(f"Set-up failed, as the lines above show. {remedy} Then run the same command again.")


def hand_over(command: list[str]) -> int:
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), *command])
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows has no exec; Ctrl-C is the child's to handle
    return subprocess.call([PYTHON, *command])


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main(arguments: list[str]) -> int:
    try:
        if sys.version_info < OLDEST:
            raise SetupError(f"The course needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
        set_up(wants_local(arguments, os.environ))
        if arguments[:1] == ["test"]:
            os.chdir(ROOT)
        return hand_over(command_for(arguments))
    except SetupError as error:
        tell(str(error))
    except OSError as error:
        tell(f"Set-up failed: {error}. The course needs a whole copy of its folder, that you can write to.")
    except KeyboardInterrupt:
        tell("Set-up was stopped. Run the same command again to finish it.")
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

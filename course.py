"""Sets the course up in .venv, and opens it. Needs only Python 3.11 or later.

python course.py                    open the course
python course.py test [ARGUMENTS]   run the tests; the arguments go to pytest
python course.py COMMAND ...        run a toolcourse command; --help lists them
"""

# This file must parse on older Pythons too, to tell their users what they need.
from __future__ import annotations

import hashlib
import os
import platform
import re
import signal
import subprocess
import sys
import sysconfig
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
    "The default model is a further 6.2 GB, downloaded on first use, and needs 5 GB of memory."
)
LOCAL_ON_LINUX = (
    "On Linux, torch usually brings its GPU libraries, which make that about 6 GB. "
    "To do without them, press Ctrl-C and see docs/install.md."
)
# What pip prints, and what that means. A lost connection also ends in "No matching distribution".
PIP_FAULTS = {
    r"No space left|Disk quota exceeded|not enough space": "The disk is full. Free some space.",
    r"Connection(Reset)?Error|ProxyError|SSLError|TimeoutError|connection broken|HTTP error \d": (
        "pip could not reach its package index. Check the network, and any proxy."
    ),
    r"(?:No matching distribution found for|ERROR: Package) (\S+)": (
        "pip's package index offers no {0} for {python}. Try another version of Python, or another index."
    ),
    r"Failed (?:building wheel for|to build) (\S+)": (
        "{0} has no ready-made build for {python}, and building it failed. Try another version of Python."
    ),
}


class SetupError(Exception):
    """Its message says what to do."""


def command_for(arguments: list[str]) -> list[str]:
    """What .venv's Python is to run. Options with no command are options of `start`."""
    if arguments[:1] == ["test"]:
        # The kinds of test that -m chooses each load a browser, a model or a whole install.
        chosen = any(word.startswith("-m") for word in arguments)
        return ["-m", "pytest", *([] if chosen else ["-n", "auto", "--maxprocesses=8"]), *arguments[1:]]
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
    computer = without_torch()
    if local and computer:
        raise SetupError(
            f"The local model needs torch, which has no build for {computer}. The recordings work here, and "
            "so does a model in Ollama or llama.cpp, with --backend server: see docs/backends.md."
        )
    with only_one_at_a_time():
        if not is_stamped("course"):
            tell(COURSE)
            make_venv()
            install("course")
            HALF_MADE.unlink(missing_ok=True)
        if local and not is_stamped("local"):
            tell(f"{LOCAL}\n{LOCAL_ON_LINUX}" if sys.platform == "linux" else LOCAL)
            install("local", "--editable", ".[local]")


def without_torch() -> str:
    """This computer, if it is one for which the torch in pyproject.toml has no wheel."""
    macos = platform.mac_ver()[0]
    if macos and platform.machine() == "x86_64":
        return "an Intel Mac, or an Intel Python on any Mac"
    if macos and int(macos.split(".")[0]) < 14:
        return f"macOS before 14, and this is {macos}"
    return {"win-arm64": "Windows on ARM", "win32": "a 32-bit Python"}.get(sysconfig.get_platform(), "")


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
        run([base, "-m", "venv", *clear, VENV], {"ensurepip": "On Debian or Ubuntu, install python3-venv."})
    elif not venv_runs("import pip"):
        run([PYTHON, "-m", "ensurepip"], {"": "Delete .venv."})


def venv_runs(code: str) -> bool:
    return PYTHON.exists() and subprocess.run([PYTHON, "-I", "-c", code], capture_output=True).returncode == 0


def install(part: str, *more: str) -> None:
    stamp, wanted = VENV / f"{part}.stamp", fingerprint()
    stamp.unlink(missing_ok=True)
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([PYTHON, *pip, "--requirement", "requirements.txt", *more], PIP_FAULTS)
    stamp.write_text(wanted, encoding="ascii")


def run(command: list[str | Path], faults: Mapping[str, str]) -> None:
    """On failure, names the first of `faults` whose pattern is in the command's output, and guesses none."""
    # Standard output is kept for the command that follows, which may print JSON.
    done = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    sys.stderr.write(done.stdout)
    if done.returncode:
        python = f"Python {platform.python_version()} on {sysconfig.get_platform()}"
        matches = ((re.search(pattern, done.stdout), words) for pattern, words in faults.items())
        causes = (words.format(*found.groups(), python=python) for found, words in matches if found)
        cause = next(causes, f"The lines above give the reason, for {python}. Mend that.")
        raise SetupError(f"Set-up failed. {cause} Then run the same command again.")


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

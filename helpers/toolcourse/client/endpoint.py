"""Finds the running local endpoint, or starts it. It stops by itself when its owner exits."""

import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock, Timeout

from toolcourse.base import CourseError, Json, digest
from toolcourse.paths import state_dir

OWNER = "TOOLCOURSE_OWNER"  # `toolcourse start` names itself here, so the endpoint outlives any one kernel


def is_installed() -> bool:
    importlib.invalidate_caches()  # it may have been installed since this kernel started
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers", "starlette", "uvicorn"))


def require_extra() -> None:
    if not is_installed():
        raise CourseError(
            "The local model needs torch and transformers. In a terminal, run "
            "`python course.py doctor --backend local`, which installs them, and then try again. "
            "(Without a checkout, install toolcourse with its [local] extra.)"
        )


def ensure(source: str, name: str) -> Json:
    """The endpoint's `port`, `token` and `about`."""
    folder = state_dir() / "endpoint"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    precision = os.environ.get("TOOLCOURSE_PRECISION", "")
    if precision not in ("", "int8", "float32", "bfloat16", "float16"):
        raise CourseError(
            f"TOOLCOURSE_PRECISION must be int8, float32, bfloat16 or float16, not {precision!r}."
        )
    port_file = folder / f"{digest(source + precision, 12)}.json"
    with FileLock(port_file.with_suffix(".starting")):
        if not (port_file.exists() and _is_running(port_file)):
            _start(source, name, precision, port_file)
        address: Json = json.loads(port_file.read_bytes())
        return address


def _is_running(port_file: Path) -> bool:
    # The server holds this lock for life, and the system frees it however the server dies.
    try:
        with FileLock(port_file.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True


def _start(source: str, name: str, precision: str, port_file: Path) -> None:
    require_extra()
    print(f"Starting {name}. Its first use downloads it.", file=sys.stderr)
    port_file.unlink(missing_ok=True)
    owner = os.environ.get(OWNER) or str(os.getpid())
    log = port_file.with_suffix(".log")
    with log.open("wb") as sink, log.open(encoding="utf-8", errors="replace", newline="") as tail:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "toolcourse.local", source, name, precision, str(port_file), owner],
            env={k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC_")},
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            # Interrupting one kernel must not stop the model for the others.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            while not port_file.exists():
                time.sleep(0.05)
                if server.poll() is not None:
                    reason = "".join(log.read_text("utf-8", "replace").strip().splitlines()[-1:])
                    raise CourseError(f"The local model did not start. {reason}\nIts log is {log}")
                print(tail.read(), end="", file=sys.stderr)  # download progress
        except BaseException:
            server.kill()
            server.wait()
            raise

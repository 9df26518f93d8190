"""The endpoint's process. `toolcourse.client.endpoint` starts it, and it lives as long as its owner."""

import gc
import json
import os
import secrets
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

from toolcourse.base import in_background
from toolcourse.paths import write_atomically


def _follow(owner: int, port_file: Path) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(owner)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    port_file.unlink(missing_ok=True)
    os._exit(0)


def serve(source: str, name: str, precision: str, port_file: Path, owner: int) -> None:
    with FileLock(port_file.with_suffix(".lock")):
        threading.Thread(target=_follow, args=(owner, port_file), daemon=True).start()
        gc.disable()  # loading makes many objects and little garbage
        import uvicorn

        from toolcourse.local.engine.loading import load
        from toolcourse.local.scheduler import Scheduler
        from toolcourse.local.server import make_app

        try:
            loaded = load(source, precision)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            sys.exit(
                f"{name} could not be loaded: {reason} Check --model (a name or a folder) and the network."
            )
        gc.freeze()
        gc.enable()
        token = secrets.token_urlsafe()
        scheduler = Scheduler(loaded.engine)
        app = make_app(name, token, loaded.writer, scheduler)
        listener = socket.create_server(("127.0.0.1", 0))
        about = {"model": name, "backend": "local", **loaded.about}
        write_atomically(
            port_file, json.dumps({"port": listener.getsockname()[1], "token": token, "about": about})
        )
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=60))
        in_background(lambda: server.run([listener])).add_done_callback(lambda _: os._exit(1))
        # The model runs on the thread that loaded it. Another would start a second team of OpenMP threads,
        # and with more threads than cores, OpenMP sleeps between operations: a pass takes a quarter longer.
        scheduler.work()


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[4]), int(sys.argv[5]))

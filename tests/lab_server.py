"""Runs a command that opens JupyterLab, for tests that talk to the server."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
from jupyter_server.serverapp import list_running_servers


@contextmanager
def lab(*command, cwd=None):
    """An HTTP client for the server. `pid` is the server's process."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as runtime:
        log = Path(runtime, "log")
        with log.open("wb") as sink:
            variables = os.environ | {"JUPYTER_RUNTIME_DIR": runtime}
            process = psutil.Popen(
                [*map(str, command), "--no-browser"],
                cwd=cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        try:
            while b"is running at" not in log.read_bytes():
                assert process.poll() is None, log.read_text("utf-8", "replace")
                time.sleep(0.05)
            [server] = list_running_servers(runtime)
            headers = {"authorization": f"token {server['token']}"}
            url = f"http://127.0.0.1:{server['port']}"
            with httpx2.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as client:
                client.pid = server["pid"]
                yield client
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()

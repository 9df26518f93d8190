"""Runs a pytest file as its owner would, and records its cassette from whichever model the notebook has."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from secrets import token_urlsafe
from typing import TYPE_CHECKING

from toolcourse.base import CourseError, InputError, Json
from toolcourse.lessons.capstone.agents import Respond
from toolcourse.views.markup import card, code, folded
from toolcourse.views.palette import BAD, HONEST

if TYPE_CHECKING:
    from toolcourse.client.model import Model

ACCOUNT = "org-invented-account"


@dataclass(frozen=True, repr=False)
class Outcome:
    name: str
    passed: bool
    output: str

    def _repr_html_(self) -> str:
        details = "" if self.passed else folded("What pytest printed", code(self.output))
        return card(repr(self), details, colour=HONEST if self.passed else BAD)._repr_html_()

    def __repr__(self) -> str:
        return f"{self.name} {'passed' if self.passed else 'failed'}"


def run_test(file: str | Path, variables: Mapping[str, str] = {}) -> Outcome:
    """`pytest FILE` in the file's own folder, with no key unless `variables` has one."""
    path = Path(file).resolve()
    if not path.is_file():
        raise InputError(f"There is no test file {file}.")
    own = {k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC_", "PYTEST_", "RECORD"))}
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "--tb=native", "-p", "no:cacheprovider", path.name],
        cwd=path.parent,
        env={**own, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_PROXY": "127.0.0.1", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    return Outcome(path.name, not done.returncode, done.stdout)


def record_test(model: "Model", file: str | Path) -> Outcome:
    """Runs the test with RECORD=1. Its requests go through `model`, and so under that model's cap."""
    failures: list[CourseError] = []

    def respond(body: Json) -> Json:
        try:
            if body.pop("model") != model.name:
                raise InputError(f'Set MODEL = "{model.name}" in {file}: a cassette names who answered.')
            return model.ask(**body).to_dict(mode="json")
        except CourseError as failure:
            failures.append(failure)
            return {"type": "error"}

    with relayed(respond) as (url, key):
        outcome = run_test(file, {"RECORD": "1", "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key})
    if failures:
        raise failures[0]
    return outcome


@contextmanager
def relayed(respond: Respond) -> Iterator[tuple[str, str]]:
    """A loopback address that answers as the API does, and the only key that it takes."""
    key = token_urlsafe()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            allowed = self.headers["authorization"] == f"Bearer {key}"
            reply = respond(json.loads(body)) if allowed else {"type": "error"}
            self.send_response(400 if reply["type"] == "error" else 200)
            self.send_header("content-type", "application/json")
            self.send_header("anthropic-organization-id", ACCOUNT)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", key
        finally:
            server.shutdown()

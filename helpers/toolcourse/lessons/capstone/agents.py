"""Loads a learner's agent file, and runs its loop against replies from anywhere."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import httpx2

from toolcourse.base import InputError, Json
from toolcourse.client.sdk import client_over
from toolcourse.lessons.build.notebook_files import originals

NAMES = ("SYSTEM", "TOOLS", "call_for", "handlers", "run_agent")
MAX_TURNS = 4
STAFF = ("Ana", "Ben")
Respond = Callable[[Json], Json]  # from a request's body to a reply's


def original(name: str) -> Path:
    """A capstone file as the course ships it, whatever the learner has done to their copy."""
    return originals() / "capstone" / name


def _executed(path: Path, name: str) -> ModuleType:
    """From the source each time, so that an edit counts at once."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@cache
def _system() -> ModuleType:
    return _executed(original("library.py"), "library")


def new_library() -> Any:
    return _system().Library()


@dataclass(frozen=True)
class Agent:
    path: Path
    module: Any

    @classmethod
    def load(cls, file: str | Path) -> "Agent":
        path = Path(file)
        if not path.is_file():
            raise InputError(
                f"There is no file {path}. Give the path of your agent, such as capstone/agent.py."
            )
        sys.modules["library"] = _system()  # the agent must catch the very exceptions that the checks raise
        module = _executed(path, "capstone_agent")
        if missing := [name for name in NAMES if not hasattr(module, name)]:
            raise InputError(f"{path} must define {', '.join(missing)}. The brief says what each is.")
        return cls(path, module)

    def converse(
        self, question: str, library: Any, approve: Callable[[str, Json], Sequence[str]], respond: Respond
    ) -> list[tuple[Json, Json]]:
        """Each request that the agent's own loop sent through the real SDK, with its reply."""
        exchanges = []

        def handle(request: httpx2.Request) -> httpx2.Response:
            body = json.loads(request.content)
            exchanges.append((body, respond(body)))
            return httpx2.Response(200, json=exchanges[-1][1])

        own = self.module
        with client_over(handle) as client:
            own.run_agent(
                client,
                [{"role": "user", "content": question}],
                own.handlers(library, approve),
                max_turns=MAX_TURNS,
                model="any",
                max_tokens=1024,
                system=own.SYSTEM,
                tools=own.TOOLS,
            )
        return exchanges

"""Which back end to use, and how: arguments first, then TOOLCOURSE_* variables, then safe defaults."""

import math
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from toolcourse.base import InputError
from toolcourse.paths import state_dir

BACKENDS = ("replay", "local", "server", "claude")
RECORDING = "TOOLCOURSE_RECORDING"  # `toolcourse record` names here the run that a kernel is to fill


def own_cassettes() -> Path:
    """Where live answers are saved unless a folder is chosen."""
    return state_dir() / "cassettes"


@dataclass(frozen=True)
class Settings:
    backend: str = "replay"
    model: str | None = None
    cassettes: Path | None = None
    resume: bool = False
    max_cost: float = 1.0
    max_tokens: int = 500_000
    base_url: str | None = None
    scope: str = ""  # runs are filed under it, and a replay prefers those of its own

    @classmethod
    def resolve(cls, **chosen: Any) -> "Settings":
        if unknown := chosen.keys() - {f.name for f in fields(cls)}:
            raise InputError(f"There is no setting called {min(unknown)!r}.")
        given: dict[str, Any] = {f.name: os.environ.get(_variable(f.name)) or None for f in fields(cls)}
        given |= {name: value for name, value in chosen.items() if value is not None}
        given = {name: value for name, value in given.items() if value is not None}
        backend = given["backend"] = given.get("backend", "replay").strip().lower()
        if backend == "rehearsal":
            given = {"cassettes": own_cassettes()} | given | {"backend": "replay"}
        elif backend not in BACKENDS:
            raise InputError(
                f"There is no back end called {backend!r}. Choose {', '.join(BACKENDS)} or rehearsal."
            )
        # Kernels and the endpoint run in other folders, so paths are made absolute here.
        if given.get("cassettes"):
            given["cassettes"] = Path(given["cassettes"]).expanduser().resolve()
        if (
            backend == "local"
            and given.get("model")
            and (folder := Path(given["model"]).expanduser()).is_dir()
        ):
            given["model"] = str(folder.resolve())
        given |= {
            name: given.get(name) or None for name in ("model", "cassettes", "base_url")
        }  # "" sets a variable aside
        if chosen.get("base_url") and backend != "server":
            raise InputError("--base-url needs --backend server.")
        given.setdefault("scope", Path(os.environ.get("JPY_SESSION_NAME", "")).stem)
        given["resume"] = str(given.get("resume")).lower() in ("1", "true", "yes")
        for name, kind in (("max_cost", float), ("max_tokens", int)):
            given[name] = _amount(name, kind, given.get(name, getattr(cls, name)))
        return cls(**given)

    def environment(self) -> dict[str, str]:
        """These settings, for a kernel to inherit."""
        return {_variable(name): "" if value is None else str(value) for name, value in asdict(self).items()}


def _variable(name: str) -> str:
    return f"TOOLCOURSE_{name.upper()}"


def _amount(name: str, kind: type, value: Any) -> Any:
    try:
        if 0 <= (amount := kind(value)) < math.inf:
            return amount
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(
        f"--{name.replace('_', '-')} ({_variable(name)}) must be a number, 0 or more, not {value!r}."
    )

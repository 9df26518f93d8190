"""The two places that a live request can go."""

import os
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import httpx2

from toolcourse.api.models import CLAUDE_MODEL, LOCAL_MODEL
from toolcourse.base import Json
from toolcourse.client import endpoint
from toolcourse.client.cassettes import TAKE
from toolcourse.client.errors import CARRY_ON, BackendError


def custom_headers() -> dict[str, str]:
    """ANTHROPIC_CUSTOM_HEADERS, one `name: value` to a line, as the SDK reads it."""
    lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


class Claude:
    """The Claude API, or the server named by ANTHROPIC_BASE_URL."""

    unreachable = "The server cannot be reached. Check the network, and ANTHROPIC_BASE_URL if it is set."

    def __init__(self, model: str | None) -> None:
        self.model = model or CLAUDE_MODEL
        self.url = (os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com").rstrip("/")
        self._http = httpx2.Client(timeout=httpx2.Timeout(180, connect=5))

    @property
    def key(self) -> str:
        key = (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN") or "").strip()
        if not (key and key.isascii() and key.isprintable()):
            problem = "holds characters that no key has" if key else "is not set"
            raise BackendError(
                f"ANTHROPIC_API_KEY {problem}. Set it to your key and start again.\n{CARRY_ON}"
            )
        return key

    def check(self) -> None:
        """Raise if a request could not even be sent."""
        _ = self.key
        if not self.url.lower().startswith(("http://", "https://")):
            raise BackendError(
                "ANTHROPIC_BASE_URL must start with https:// or http://. Mend it, or unset it."
            )

    def about(self) -> Json:
        server = "Claude API" if self.url == "https://api.anthropic.com" else "ANTHROPIC_BASE_URL"
        return {
            "model": self.model,
            "backend": "claude",
            "server": server,
            "decoding": "the server's default",
        }

    def post(self, path: str, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        passed = httpx2.Headers(
            {k: v for k, v in headers.items() if k not in ("host", "content-length", TAKE)}
        )
        passed.update(custom_headers())
        passed["authorization"] = f"Bearer {self.key}"
        return self._http.post(self.url + path, content=content, headers=passed)

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]")


class Local:
    """The course's own endpoint, started on first use. None of the caller's headers reaches it."""

    unreachable = "The local model stopped, perhaps for want of memory. Close other programs and try again."

    def __init__(self, model: str | None) -> None:
        self._source = model or LOCAL_MODEL
        self.model = Path(self._source).name if Path(self._source).is_absolute() else self._source
        self._http = httpx2.Client(timeout=httpx2.Timeout(None, connect=5), trust_env=False)
        self._starting = threading.Lock()

    @cached_property
    def _address(self) -> Json:
        with self._starting:
            return endpoint.ensure(self._source, self.model)

    def check(self) -> None:
        endpoint.require_extra()

    def about(self) -> Json:
        return dict(self._address["about"])

    def post(self, path: str, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        address = self._address
        try:
            url = f"http://127.0.0.1:{address['port']}{path}"
            return self._http.post(
                url, content=content, headers={"authorization": f"Bearer {address['token']}"}
            )
        except httpx2.TransportError:
            self.__dict__.pop("_address", None)  # its owner may have left; the retry starts another
            raise

    def redact(self, text: str) -> str:
        return text

"""The places that a live request can go. To add one, subclass `Server`, and name it in SERVERS and TRAITS."""

import os
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import httpx2

from toolcourse.api.models import CLAUDE_MODEL, LOCAL_MODEL
from toolcourse.base import Json
from toolcourse.client import endpoint
from toolcourse.client.errors import BackendError
from toolcourse.client.settings import Settings
from toolcourse.client.wire import TAKE

CLAUDE_API = "https://api.anthropic.com"
_VERSION = {"anthropic-version": "2023-06-01", "content-type": "application/json"}
_PROXIES = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY")
_NOT_PASSED_ON = ("host", "content-length", "authorization", TAKE)


def custom_headers() -> dict[str, str]:
    """ANTHROPIC_CUSTOM_HEADERS, one `name: value` to a line, as the SDK reads it."""
    lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


class Server:
    """Any Messages server that the user runs or names. No ANTHROPIC_* variable reaches it."""

    paid = False
    at_once = 64
    quiet: float = 15  # seconds with no answer before that is reported
    patience: float | None = 600  # and before the run gives up
    address_setting, key_setting = "--base-url (TOOLCOURSE_BASE_URL)", "TOOLCOURSE_SERVER_KEY"

    def __init__(self, settings: Settings) -> None:
        self.model = settings.model or ""
        self.url = (settings.base_url or "").strip().rstrip("/").removesuffix("/v1")

    @property
    def unreachable(self) -> str:
        return f"Check the network, and {self.address_setting}."

    @property
    def key(self) -> str:
        return os.environ.get(self.key_setting, "").strip()

    def check(self) -> None:
        if not (self.url and self.model):
            raise BackendError(
                "The server back end needs an address and a model.",
                f"Give {self.address_setting} and --model (TOOLCOURSE_MODEL).",
            )
        if not self.paid and f".{self._host}".endswith(".anthropic.com"):
            raise BackendError(
                "That address is the Claude API's, which is paid for.", "Use the claude back end."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise BackendError(f"{self.key_setting} holds characters that no key has.", "Set it again.")
        _ = self._host, self.http

    def about(self) -> Json:
        """Everything that can change a reply, as far as it can be known. Never the address."""
        return {"model": self.model, "backend": "server", "decoding": "the server's default"}

    @property
    def _host(self) -> str:
        try:
            url = httpx2.URL(self.url)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise BackendError(f"{self.address_setting} must start with https:// or http://.", "Mend it.")
        return url.host

    def _uses_proxy(self) -> bool:
        return self._host not in ("127.0.0.1", "localhost", "::1")

    @cached_property
    def http(self) -> httpx2.Client:
        """Its time limit only frees the thread of a request that has long been given up."""
        try:
            return httpx2.Client(
                timeout=httpx2.Timeout(self.patience and 3600, connect=5),
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=self.at_once),
                trust_env=self._uses_proxy(),
            )
        except (ImportError, ValueError, httpx2.InvalidURL):
            proxies = sorted(name for name in os.environ if name.upper() in _PROXIES)
            raise BackendError(
                f"The proxy named by {' or '.join(proxies)} cannot be used.",
                "Unset it, or name an http:// proxy. For socks5://, install socksio.",
            ) from None

    def headers(self) -> dict[str, str]:
        """To send with every request."""
        return _VERSION | ({"authorization": f"Bearer {self.key}", "x-api-key": self.key} if self.key else {})

    def post(self, path: str, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        passed = httpx2.Headers({k: v for k, v in headers.items() if k not in _NOT_PASSED_ON})
        passed.update(self.headers())
        return self.http.post(self.url + path, content=content, headers=passed)

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


class Claude(Server):
    """The Claude API, or the gateway to it that ANTHROPIC_BASE_URL names."""

    paid = True
    patience = 180
    address_setting, key_setting = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"

    def __init__(self, settings: Settings) -> None:
        self.model = settings.model or CLAUDE_MODEL
        self.url = (os.environ.get(self.address_setting) or CLAUDE_API).rstrip("/")

    @property
    def key(self) -> str:
        return super().key or os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()

    def check(self) -> None:
        if not self.key:
            raise BackendError(f"{self.key_setting} is not set.", "Set it to your key and start again.")
        super().check()

    def about(self) -> Json:
        server = "Claude API" if self.url == CLAUDE_API else self.address_setting
        return super().about() | {"backend": "claude", "server": server}

    def _uses_proxy(self) -> bool:
        return True

    def headers(self) -> dict[str, str]:
        custom = {name.lower(): value for name, value in custom_headers().items()}
        return _VERSION | custom | {"authorization": f"Bearer {self.key}"}


class Local(Server):
    """The course's own endpoint, started on first use. None of the caller's headers reaches it."""

    at_once = 40
    quiet, patience = 60, None
    unreachable = "The local model stopped, perhaps for want of memory: close other programs."
    key = ""

    def __init__(self, settings: Settings) -> None:
        self._source = settings.model or LOCAL_MODEL
        self.model = Path(self._source).name if Path(self._source).is_absolute() else self._source
        self._starting = threading.Lock()

    @cached_property
    def _address(self) -> Json:
        with self._starting:
            return endpoint.ensure(self._source, self.model)

    def check(self) -> None:
        endpoint.require_extra()

    def about(self) -> Json:
        return dict(self._address["about"])

    def _uses_proxy(self) -> bool:
        return False

    def post(self, path: str, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        address = self._address
        try:
            url = f"http://127.0.0.1:{address['port']}{path}"
            return self.http.post(
                url, content=content, headers={"authorization": f"Bearer {address['token']}"}
            )
        except httpx2.TransportError:
            self.__dict__.pop("_address", None)  # its owner may have left; the retry starts another
            raise


SERVERS: dict[str, type[Server]] = {"claude": Claude, "local": Local, "server": Server}

"""What to make of a server's refusal: wait and try again, or tell the user the remedy."""

import json
from contextlib import suppress
from typing import Any

import httpx2

from toolcourse.api.quoting import printable
from toolcourse.client.backends.servers import Server
from toolcourse.client.errors import BackendError, Outage, RequestFailed, RequestRejected

LONGEST_WAIT = 60  # seconds


def is_worth_retrying(response: httpx2.Response) -> bool:
    return _passes(response) and asked_wait(response) <= LONGEST_WAIT and not _is_spend_limit(response)


def asked_wait(response: httpx2.Response) -> float:
    """Seconds, or 0 if the server named none."""
    with suppress(ValueError):
        headers = response.headers
        return max(0, float(headers.get("retry-after-ms", 0)) / 1000 or float(headers.get("retry-after", 0)))
    return 0


def explain(response: httpx2.Response, server: Server) -> BackendError:
    """A RequestFailed where other requests may still succeed, and otherwise an error that stops the run."""
    status, said, wait = response.status_code, _error(response, "message"), asked_wait(response)
    words = printable(" ".join(server.redact(said or response.reason_phrase).split())[:600])
    detail = f"({status}: {words})"
    if _is_spend_limit(response):
        return BackendError(
            f"The account has reached its spend limit {detail}.",
            "Waiting will not help before it resets: raise the limit in the Claude Console.",
        )
    if status in (400, 401, 403) and "workspace" in said.lower() and server.paid:
        return BackendError(
            f"The key needs a workspace {detail}.",
            'Use a key made in one, or set ANTHROPIC_CUSTOM_HEADERS="anthropic-workspace-id: YOUR_ID".',
        )
    if status in (401, 403):
        return BackendError(f"The server refused the key {detail}.", f"Check {server.key_setting}.")
    if status == 402 or "credit balance" in said:
        return BackendError(f"The account cannot pay {detail}.", "Add credit.")
    if status == 404 and "model" in said.lower():
        return BackendError(
            f"The server does not know the model {server.model}; it may have been retired.",
            "Set TOOLCOURSE_MODEL (or --model) to a current one.",
        )
    if status == 404 or 300 <= status < 400:
        cause = f"There is no Messages API at that address, or it lacks this model {detail}."
        return BackendError(cause, f"Check {server.address_setting} and TOOLCOURSE_MODEL (or --model).")
    if not _passes(response):
        return RequestRejected(f"The request was rejected ({status}): {words}")
    cause = "The rate limit was reached (429)." if status == 429 else f"The server failed {detail}."
    if wait > LONGEST_WAIT:
        return Outage(cause, f"Wait {wait:,.0f} seconds, as the server asks.")
    return RequestFailed(cause, "Wait a little.")


def _passes(response: httpx2.Response) -> bool:
    return response.status_code in (408, 409, 429) or response.status_code >= 500


def _is_spend_limit(response: httpx2.Response) -> bool:
    """The user's own limit is a 400, and the tier's is a 429."""
    own = _error(response, "message").startswith("You have reached your specified")
    return own or _error(response, "details", "error_code") == "enforced_spend_limit_reached"


def _error(response: httpx2.Response, *path: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        found: Any = json.loads(response.content)["error"]
        for name in path:
            found = found[name]
        return str(found)
    return ""

"""What to make of a server's refusal: wait and try again, or tell the user the remedy."""

import json
from collections.abc import Callable
from contextlib import suppress

import httpx2

from toolcourse.client.errors import CARRY_ON, BackendError, RequestFailed

LONGEST_WAIT = 60  # seconds; the SDK would obey any retry-after


def is_passing(response: httpx2.Response) -> bool:
    """Whether the same request could succeed later."""
    return response.status_code in (408, 409, 429) or response.status_code >= 500


def asked_wait(response: httpx2.Response) -> float:
    """Seconds, or 0 if the server named none."""
    with suppress(ValueError):
        headers = response.headers
        return float(headers.get("retry-after-ms", 0)) / 1000 or float(headers.get("retry-after", 0))
    return 0


def explain(response: httpx2.Response, model: str, redact: Callable[[str], str]) -> BackendError:
    """A RequestFailed where other requests may still succeed, and otherwise an error that stops the run."""
    status, said = response.status_code, _message(response)
    detail = "".join(c if c.isprintable() else " " for c in redact(said or response.reason_phrase))[:600]
    kind: type[BackendError] = BackendError
    if status in (401, 403):
        problem = f"The server refused the key ({status}: {detail}). Check ANTHROPIC_API_KEY."
    elif status == 402 or "credit balance" in detail:
        problem = f"The account cannot pay ({status}: {detail}). Add credit, then run again with --resume."
    elif status == 404 and said:
        problem = (
            f"The server does not know the model {model}; it may have been retired. "
            "Set TOOLCOURSE_MODEL (or --model) to a current one."
        )
    elif status == 404 or 300 <= status < 400:
        problem = f"There is no Messages API at that address ({status}). Check ANTHROPIC_BASE_URL."
    elif status == 429:
        wait = asked_wait(response)
        long = f" {wait:,.0f} seconds, as the server asks" if wait > LONGEST_WAIT else ""
        kind = BackendError if long else RequestFailed
        problem = f"The rate limit was reached (429). Wait{long}, then run again with --resume."
    elif is_passing(response):
        kind, problem = RequestFailed, f"The server failed ({status}: {detail}). Try again with --resume."
    else:
        return RequestFailed(f"The request was rejected ({status}): {detail}")
    return kind(f"{problem}\n{CARRY_ON}")


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(response.content)["error"]["message"])
    return ""

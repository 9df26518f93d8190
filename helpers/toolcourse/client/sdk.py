"""The real SDK, with a function in place of the network."""

from collections.abc import Callable
from typing import cast

import anthropic
import httpx2

from toolcourse.client.backends.servers import custom_headers
from toolcourse.client.wire import ORIGIN


def client_over(handle: Callable[[httpx2.Request], httpx2.Response]) -> anthropic.Anthropic:
    """The key and the host are placeholders, so the SDK never looks for real ones."""
    return anthropic.Anthropic(
        api_key="unused",
        base_url=ORIGIN,
        http_client=httpx2.Client(transport=httpx2.MockTransport(handle), trust_env=False),
        max_retries=0,  # the live back end retries, in a way that can be stopped
        default_headers=dict.fromkeys(custom_headers(), cast(str, anthropic.omit)),
    )

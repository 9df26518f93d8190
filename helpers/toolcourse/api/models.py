"""Models and their prices, in one dated table, and which tools add to the bill."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

AS_OF = "2027-01-01"
CLAUDE_MODEL = "claude-haiku-5-5"
LOCAL_MODEL = "HuggingFaceTB/SmolLM3-3B"

CACHE_WRITE = 1.25  # times the input price, for five minutes
CACHE_WRITE_HOUR = 2.0
CACHE_READ = 0.1  # at most
BATCH = 0.5
WEB_SEARCH = 0.01  # dollars a search
INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# By the start of their type: tools that the caller runs, and the one that only finds other tools.
_NOT_SERVED = ("custom", "bash", "text_editor", "computer", "memory", "tool_search")


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float
    long_prompt: float = 1  # the multiplier for a prompt over 100,000 tokens
    cache_read: float = CACHE_READ  # times the input price

    def of(self, usage: Mapping[str, Any]) -> float:
        """Dollars for one reply's `usage`, any field of which may be None."""
        fresh, written, read, output = token_counts(usage)
        hourly = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        billed = fresh + (written - hourly) * CACHE_WRITE + hourly * CACHE_WRITE_HOUR + read * self.cache_read
        scale = self.long_prompt if fresh + written + read > 100_000 else 1
        searches = (usage.get("server_tool_use") or {}).get("web_search_requests") or 0
        return scale * (billed * self.input + output * self.output) / 1e6 + searches * WEB_SEARCH


PRICES = {
    "claude-haiku-5-5": Price(0.10, 0.50, long_prompt=5),
    "claude-sonnet-5-6": Price(2, 10),
    "claude-opus-5-6": Price(4, 20),
    "claude-fable-5-2": Price(8, 40, cache_read=0.025),
}


def is_server_tool(tool: Mapping[str, Any]) -> bool:
    """Whether the API itself runs it, and bills for what it brings back."""
    return not (tool.get("type") or "custom").startswith(_NOT_SERVED)


def token_counts(usage: Mapping[str, Any]) -> list[int]:
    """Fresh input, cache writes, cache reads and output."""
    return [usage.get(name) or 0 for name in (*INPUT_COUNTS, "output_tokens")]

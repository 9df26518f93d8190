"""What happened in one conversation."""

from dataclasses import dataclass

from toolcourse.api.messages import blocks_of
from toolcourse.api.models import INPUT_COUNTS
from toolcourse.base import Json, Source


@dataclass(frozen=True, repr=False)
class Transcript:
    """A conversation that can be sent again. `answer`, `stop` and `usage` are those of the latest run."""

    question: str
    messages: list[Json]
    answer: str
    stop: str
    usage: list[Json]
    source: Source
    container: str | None = None

    @property
    def calls(self) -> list[Json]:
        """The `tool_use` blocks. Server tools' calls are owed no result, and are not among them."""
        return [block for message in self.messages for block in blocks_of(message, "tool_use")]

    @property
    def results(self) -> list[Json]:
        """The `tool_result` blocks, one for each call."""
        return [block for message in self.messages for block in blocks_of(message, "tool_result")]

    @property
    def finished(self) -> bool:
        """Whether the model came to its own end, and was not cut off."""
        return self.stop in ("end_turn", "stop_sequence")

    @property
    def turns(self) -> int:
        return len(self.usage)

    @property
    def input_tokens(self) -> int:
        """Every token that the model read, cached or not. `usage` keeps the kinds apart, for pricing."""
        return sum(turn.get(count) or 0 for turn in self.usage for count in INPUT_COUNTS)

    @property
    def output_tokens(self) -> int:
        return sum(turn.get("output_tokens") or 0 for turn in self.usage)

    def __repr__(self) -> str:
        answer = self.answer if len(self.answer) <= 80 else self.answer[:79] + "…"
        counts = f"turns={self.turns} calls={len(self.calls)} stop={self.stop}"
        return f"<Transcript {counts} answer={answer!r} ({self.source})>"

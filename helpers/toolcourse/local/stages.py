"""One turn of the model, as a series of small questions that a small model can answer."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass, field

from toolcourse.base import Json
from toolcourse.local import prompts
from toolcourse.local.conversation import Conversation, Refusal
from toolcourse.local.probes import Program, score, write
from toolcourse.local.prompts import Chat
from toolcourse.local.tokens import Tokens

BIAS_WEIGHT = 0.85  # at 1, a name that the blank request never gets wins too easily
LONGEST_REPLY = 256  # tokens, whatever max_tokens allows: greedy decoding can loop


@dataclass
class Turn:
    """The work for one request. The model makes every choice; this only puts the questions."""

    conversation: Conversation
    tokens: Tokens
    context: int
    max_tokens: int
    read: int = field(default=0, init=False)
    written: int = field(default=0, init=False)
    cut_short: bool = field(default=False, init=False)

    def respond(self) -> Program[Json]:
        """The `content`, `stop_reason` and `usage` of the reply."""
        size = len(self._fit(prompts.whole(self.conversation)))
        tool = yield from self.choose()
        content = yield from (self._call(tool) if tool else self._answer())
        called = any(block["type"] == "tool_use" for block in content)
        return {
            "content": content,
            "stop_reason": "max_tokens" if self.cut_short else "tool_use" if called else "end_turn",
            "usage": {
                "input_tokens": size,
                "output_tokens": self.written,
                "all_stages_input_tokens": self.read,
            },
        }

    def choose(self) -> Program[Json | None]:
        """The tool to call, if any."""
        c = self.conversation
        if not c.tools or c.choice == "none":
            return None
        if c.choice == "tool":
            return next(tool for tool in c.tools if tool["name"] == c.forced)
        if c.awaiting_results:
            chat = prompts.carry_on(c)
            if c.choice == "auto":
                stop, go = yield from self._score(chat, [prompts.ANSWER, prompts.CALL])
                if stop >= go:
                    return None
            scores = yield from self._score(Chat(chat.turns, chat.opening + prompts.CALL), self._names(" {"))
        else:
            names = self._names(".")
            if c.choice == "auto":
                none, *scores = yield from self._score(prompts.gate(c), [f" {prompts.NO_TOOL}.", *names])
                if math.exp(none) > sum(map(math.exp, scores)):
                    return None
            if len(names) == 1:
                return c.tools[0]
            asked = yield from self._score(prompts.pick(c), names)
            bias = yield from self._score(prompts.pick(prompts.blank(c)), names)
            scores = [a - BIAS_WEIGHT * b for a, b in zip(asked, bias, strict=True)]
        return c.tools[scores.index(max(scores))]

    def _names(self, ending: str) -> list[str]:
        return [f" {tool['name']}{ending}" for tool in self.conversation.tools]

    def _call(self, tool: Json) -> Program[list[Json]]:
        text = yield from self._write(prompts.arguments(self.conversation, tool))
        inputs = _inputs(text, tool["name"])
        if not inputs:  # what the model wrote is no call, so it is passed on as text
            return _text_blocks(text)
        self.written += len(self.tokens.encode(tool["name"]))
        return [
            {"type": "tool_use", "id": self._id(n, tool, given), "name": tool["name"], "input": given}
            for n, given in enumerate(inputs if self.conversation.parallel else inputs[:1])
        ]

    def _answer(self) -> Program[list[Json]]:
        return _text_blocks((yield from self._write(prompts.answer(self.conversation))))

    def _id(self, *call: object) -> str:
        # Repeatable, so that recording again changes a cassette only when the model's reply changed.
        return (
            "toolu_local_" + hashlib.sha256(repr((self.conversation.events, call)).encode()).hexdigest()[:12]
        )

    def _fit(self, chat: Chat) -> list[int]:
        prompt = self.tokens.chat(chat)
        if len(prompt) >= self.context:
            raise Refusal(
                f"prompt is too long: {len(prompt):,} tokens with {len(self.conversation.tools)} tools, and "
                f"the local model's context holds {self.context:,}. Send less, or use the claude back end."
            )
        return prompt

    def _read(self, chat: Chat) -> list[int]:
        prompt = self._fit(chat)
        self.read += len(prompt)
        return prompt

    def _score(self, chat: Chat, options: list[str]) -> Program[list[float]]:
        return score(self._read(chat), [self.tokens.encode(option) for option in options])

    def _write(self, chat: Chat) -> Program[str]:
        prompt = self._read(chat)
        limit = min(self.max_tokens, LONGEST_REPLY, self.context - len(prompt))
        written = yield from write(prompt, limit, lambda so_far: so_far[-1] == self.tokens.end)
        self.written += len(written)
        self.cut_short = written[-1] != self.tokens.end
        return (chat.opening + self.tokens.decode(written)).strip()


def _inputs(text: str, name: str) -> list[Json]:
    """The arguments of each `name({...})`, up to the first thing that is not such a call."""
    if text == name + "()":
        return [{}]
    found = []
    with suppress(ValueError):
        while text.startswith(name + "({"):
            given, end = json.JSONDecoder().raw_decode(text, len(name) + 1)
            json.dumps(given, allow_nan=False)
            found.append(given)
            text = text[end:].removeprefix(")").lstrip()
    return found


def _text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text else []

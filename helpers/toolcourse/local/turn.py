"""One turn of the model: the prompt is rendered once, and the calls are read from one reply."""

import json
from dataclasses import dataclass

from toolcourse.base import Json, digest
from toolcourse.local import calls
from toolcourse.local.conversation import Conversation, Refusal, parse
from toolcourse.local.decoding import Program, write
from toolcourse.local.template import Prompt, Template

LONGEST_REPLY = 1024  # tokens, whatever max_tokens allows: greedy decoding can loop


@dataclass(frozen=True)
class Writer:
    template: Template
    context: int

    def respond(self, conversation: Conversation, max_tokens: int) -> Program[Json]:
        """The `content`, `stop_reason` and `usage` of the reply."""
        prompt = self.template.render(conversation)
        size = len(prompt.tokens)
        if size >= self.context:
            raise Refusal(
                f"prompt is too long: {size:,} tokens with {len(conversation.tools)} tools, and "
                f"the local model's context holds {self.context:,}. Send less, or use another back end."
            )
        limit = min(max_tokens, LONGEST_REPLY, self.context - size)
        written = yield from write(prompt.tokens, limit, self.template.end)
        content = _content(conversation, prompt, self.template.decode(written))
        ending = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
        return {
            "content": content,
            "stop_reason": ending if written[-1] == self.template.end else "max_tokens",
            "usage": {"input_tokens": size, "output_tokens": len(written)},
        }

    def fingerprint(self) -> str:
        """Changes when requests would be rendered, replies read, or either cut short, in another way."""
        shown = []
        for change in _SAMPLE_CHANGES:
            try:
                shown.append(self.template.render(parse(_SAMPLE | change)).tokens)
            except Refusal:
                shown.append([])
        facts = [shown, calls.read(_SAMPLE_REPLY), calls.LONGEST_LEAD_IN, LONGEST_REPLY, self.context]
        return digest(json.dumps(facts), 16)


def _content(conversation: Conversation, prompt: Prompt, written: str) -> list[Json]:
    if not conversation.offered:
        return calls.text_blocks(written)
    content = []
    for place, block in enumerate(calls.read(prompt.opening + written)):
        if block["type"] == "tool_use":
            # Repeatable, so that recording again changes a cassette only when the model's reply changed.
            name = digest(json.dumps([prompt.text, place, block]), 12)
            block = {"type": "tool_use", "id": f"toolu_local_{name}"} | block
        content.append(block)
        if "id" in block and not conversation.parallel:
            break
    return content


_USES = [{"type": "tool_use", "id": key, "name": "a", "input": {"b": "é"}} for key in "xy"]
_RESULTS = [
    {"type": "tool_result", "tool_use_id": key, "content": "c", "is_error": key == "y"} for key in "xy"
]
_SAMPLE: Json = {
    "tools": [{"name": "a", "description": "d", "input_schema": {"type": "object"}, "input_examples": [{}]}],
    "messages": [
        {"role": "user", "content": "e <|im_end|>"},
        {"role": "assistant", "content": [{"type": "text", "text": "f"}, *_USES]},
        {"role": "user", "content": _RESULTS},
    ],
}
_SAMPLE_CHANGES: list[Json] = [
    {"system": "g /think"},
    *({"tool_choice": {"type": kind}} for kind in ("auto", "any", "none")),
    {"tool_choice": {"type": "tool", "name": "a"}},
]
_SAMPLE_REPLY = (
    "h <tools>{'name': 'a', 'arguments': {}}</tools> " + '{"name": "a"} {"name": "b", "arguments": {}}'
)

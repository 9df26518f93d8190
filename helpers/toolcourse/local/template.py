"""A conversation as the model reads it: through its own chat template, once."""

import json
import re
from dataclasses import dataclass
from itertools import count
from typing import Any

from toolcourse.base import Json
from toolcourse.local.conversation import Conversation, Message, Refusal

# Templates print the date, and a prompt must be the same every day.
_FIXED_DATE = "{% macro strftime_now(form) %}01 January 2027{% endmacro -%}"
OPEN_CALL = '<tool_call>\n{"name": "'


@dataclass(frozen=True)
class Prompt:
    """`opening` is its end, where a call is begun for a model that `tool_choice` obliges to make one."""

    text: str
    tokens: list[int]
    opening: str


class Template:
    """Only the template writes markers. `<|im_end|>` or `/think` in a request is text like any other."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self._markers: dict[str, int] = tokenizer.get_added_vocab()
        self._marker = "|".join(map(re.escape, sorted(self._markers, key=len, reverse=True))) or "(?!)"
        whole = tokenizer.backend_tokenizer
        self._plain = type(whole)(whole.model)  # the same vocabulary, knowing no marker
        self._plain.normalizer, self._plain.pre_tokenizer = whole.normalizer, whole.pre_tokenizer

    def render(self, conversation: Conversation) -> Prompt:
        # A letter that the request does not use breaks up its markers and switches, until they are encoded.
        used = set(repr(conversation))
        wedge = next(letter for letter in map(chr, count(0x4E00)) if letter not in used)

        def inert(value: Any) -> Any:
            if isinstance(value, dict):
                return {inert(key): inert(item) for key, item in value.items()}
            if isinstance(value, list):
                return [inert(item) for item in value]
            if isinstance(value, str):
                return re.sub(f"(?={self._marker}|/|<)(.)", rf"\1{wedge}", value)
            return value

        turns = [{"role": "system", "content": inert(conversation.system)}] if conversation.system else []
        turns += [{"role": m.role, "content": _content(m, inert)} for m in conversation.messages]
        tools = [inert(_function(tool)) for tool in conversation.offered]
        text = self._tokenizer.apply_chat_template(
            turns,
            tools=tools or None,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            chat_template=_FIXED_DATE + self._tokenizer.get_chat_template(tools=tools or None),
        )
        if any(tool["name"] not in text for tool in tools):
            raise Refusal("This model's chat template takes no tools. Choose another with --model.")
        opening = _opening(conversation)
        tokens: list[int] = []
        for place, piece in enumerate(re.split(f"({self._marker})", text + opening)):
            tokens += (
                [self._markers[piece]] if place % 2 else self._plain.encode(piece.replace(wedge, "")).ids
            )
        return Prompt(text.replace(wedge, "") + opening, tokens, opening)

    def decode(self, tokens: list[int]) -> str:
        return str(
            self._tokenizer.decode(
                [token for token in tokens if token != self.end], clean_up_tokenization_spaces=False
            )
        )


def _function(tool: Json) -> Json:
    names = {
        "name": "name",
        "description": "description",
        "input_schema": "parameters",
        "input_examples": "examples",
    }
    return {theirs: tool[ours] for ours, theirs in names.items() if tool.get(ours)}


def _content(message: Message, inert: Any) -> str:
    """Calls and results go in as tagged text, since not every template keeps them otherwise."""
    parts = []
    for block in inert(list(message.blocks)):
        if block["type"] == "tool_use":
            call = json.dumps({"name": block["name"], "arguments": block["input"]}, ensure_ascii=False)
            parts.append(f"<tool_call>\n{call}\n</tool_call>")
        elif block["type"] == "tool_result":
            parts.append(f"<tool_response>\n{'Error: ' * block['is_error']}{block['text']}\n</tool_response>")
        else:
            parts.append(block["text"])
    return "\n".join(parts)


def _opening(conversation: Conversation) -> str:
    if conversation.choice == "tool":
        return f'{OPEN_CALL}{conversation.forced}", "arguments":'
    return OPEN_CALL if conversation.choice == "any" else ""

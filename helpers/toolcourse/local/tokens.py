"""Chats to tokens, through the model's own chat template."""

from functools import lru_cache
from typing import Any

from toolcourse.local.prompts import Chat

_HOLE = "\0"


class Tokens:
    """Text is encoded apart from the template, so `<|im_end|>` in a request stays text."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self.encode = lru_cache(maxsize=2048)(self._encode)
        self._frame = lru_cache(maxsize=256)(self._make_frame)

    def _encode(self, text: str, literal: bool = True) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=literal, verbose=False)
        return list(encoded["input_ids"])

    def _make_frame(self, roles: tuple[str, ...]) -> list[list[int]]:
        turns = [{"role": role, "content": _HOLE} for role in roles]
        text = self._tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        return [self._encode(piece, literal=False) for piece in text.split(_HOLE)]

    def chat(self, chat: Chat) -> list[int]:
        """The whole prompt, ending where the model takes over."""
        texts = [*(text for _, text in chat.turns), chat.opening]
        frame = self._frame(tuple(role for role, _ in chat.turns))
        return [
            token for piece, text in zip(frame, texts, strict=True) for token in piece + self.encode(text)
        ]

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

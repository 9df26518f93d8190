"""Runs the model: the next steps of many requests in one pass, with a prefix that they share read once."""

from collections.abc import Sequence
from typing import Any

import torch

from toolcourse.local.decoding import LONGEST_GUESS, Step
from toolcourse.local.engine import attention
from toolcourse.local.engine.tree import Node, TokenTree

CHUNK = 128  # tokens in one forward pass


class Engine:
    """One loaded model and its cache of `context` tokens. Use it from one thread."""

    def __init__(self, model: Any, context: int, cache_dtype: torch.dtype) -> None:
        self.model = model.eval()
        self.room = context + LONGEST_GUESS
        self.store = attention.Store(self.room, cache_dtype)
        self.tree = TokenTree()
        self.hidden = torch.empty(self.room, model.config.hidden_size, dtype=model.dtype, device=model.device)

    @torch.inference_mode()
    def advance(self, steps: Sequence[Step]) -> list[list[int]]:
        """The likeliest token after each step's context, and after each token of its guess.

        It serves as many steps as fit in the cache, from the first on.
        """
        self.tree.begin()
        admitted: list[list[Node]] = []
        for step in steps:
            before = len(self.tree.needed)
            path = self.tree.walk(self.tree.root, [*step.context, *step.guess])
            if len(self.tree.needed) > self.room:
                self.tree.withdraw(before)
                break
            admitted.append(path[len(step.context) - 1 :])
        fresh = self.tree.allocate(self.room)
        try:
            for start in range(0, len(fresh), CHUNK):
                self._forward(fresh[start : start + CHUNK])
        except BaseException:
            for node in fresh:
                node.filled = False
            raise
        asked = self.hidden[[node.slot for path in admitted for node in path]]
        head = self.model.get_output_embeddings()
        likeliest = iter(torch.cat([head(part).argmax(-1) for part in torch.split(asked, 64)]).tolist())
        return [[next(likeliest) for _ in path] for path in admitted]

    def _forward(self, nodes: list[Node]) -> None:
        this = attention.Pass(nodes, self.store, self.hidden)
        tokens, positions = this.slots.new_tensor([[(node.token, node.position) for node in nodes]]).unbind(
            -1
        )
        output = self.model.get_decoder()(
            input_ids=tokens,
            position_ids=positions,
            use_cache=False,
            **{attention.NAME: this},
        )
        self.hidden[this.slots] = output.last_hidden_state[0]

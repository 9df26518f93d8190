"""Runs the model: the probes of many requests, packed into one sequence under a tree-shaped mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, DynamicCache

from toolcourse.local.packing import pack
from toolcourse.local.probes import DRAFT_TOKENS, Probe, Reading
from toolcourse.local.tree import Node, TokenTree

ROOM = 4096  # cached tokens: 0.8 GB for the default model. A single longer prompt may exceed it.
CHUNK = 192  # tokens in one forward pass: each attends over the whole chunk, so more is slower


def best_device() -> tuple[str, torch.dtype]:
    """Half precision only where the hardware has it: emulated, it is several times slower than float32."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if native else torch.float16
    if torch.backends.mps.is_available():
        return "mps", torch.float16
    return "cpu", torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class SlotCache(DynamicCache):
    """Stores each token's keys and values in its slot, and shows a pass only the slots that it reads."""

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.slots = slots
        self.stores: dict[tuple[int, int], torch.Tensor] = {}
        self.writing = self.reading = torch.empty(0)

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return self._exchange((layer_idx, 0), key_states), self._exchange((layer_idx, 1), value_states)

    def _exchange(self, name: tuple[int, int], states: torch.Tensor) -> torch.Tensor:
        rows = states[0].transpose(0, 1)
        if name not in self.stores:
            # Slots come first in the layout, so those never used take no memory.
            self.stores[name] = rows.new_empty((self.slots, *rows.shape[1:]))
        store = self.stores[name].index_copy_(0, self.writing, rows)
        return store.index_select(0, self.reading).transpose(0, 1)[None]


class Engine:
    """One loaded model and its cache. Use it from one thread."""

    def __init__(self, model: Any, context: int, room: int = ROOM) -> None:
        self.model = model.eval()
        self.room = room
        self.slots = 2 * context + DRAFT_TOKENS  # a prompt, and the endings tried after it
        self.cache = SlotCache(self.slots)
        self.tree = TokenTree()
        self.head = model.get_output_embeddings().weight
        self.hidden = self.head.new_empty((self.slots, self.head.shape[1]))

    @classmethod
    def load(cls, folder: str, context: int, precision: str | None = None) -> "Engine":
        device, dtype = best_device()
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=precision or dtype)
        if (device, model.dtype, dtype) == ("cpu", torch.bfloat16, torch.bfloat16):
            pack(model, folder)
        return cls(model.to(device), context)

    @torch.inference_mode()
    def step(self, probes: Sequence[Probe]) -> list[list[Reading]]:
        """Readings for as many of the probes as fit in the cache, from the first on; always at least one."""
        self.tree.begin()
        admitted: list[list[tuple[list[Node], Sequence[int]]]] = []
        for probe in probes:
            before = len(self.tree.needed)
            last = self.tree.walk(self.tree.root, probe.prompt)[-1]
            paths = [([last, *self.tree.walk(last, ending[:-1])], ending) for ending in probe.endings]
            if not admitted:  # even after a long first prompt, leave space for others that share it
                limit = min(self.slots, max(self.room, len(self.tree.needed) + self.room // 4))
            elif len(self.tree.needed) > limit:
                self.tree.withdraw(before)
                break
            admitted.append(paths)
        fresh = self.tree.allocate(self.room)
        try:
            for start in range(0, len(fresh), CHUNK):
                self._forward(fresh[start : start + CHUNK])
        except BaseException:
            self.tree = TokenTree()  # some slots were promised and never filled
            raise
        readings = iter(self._read([path for paths in admitted for path in paths]))
        return [[next(readings) for _ in paths] for paths in admitted]

    def _forward(self, nodes: list[Node]) -> None:
        sees = np.zeros((len(nodes), self.slots), dtype=bool)
        row_of: dict[Node, int] = {}
        for row, node in enumerate(nodes):
            ancestor: Node | None = node
            slots = []
            while ancestor and ancestor.parent and ancestor not in row_of:
                slots.append(ancestor.slot)
                ancestor = ancestor.parent
            if ancestor in row_of:
                sees[row] = sees[row_of[ancestor]]
            sees[row, slots] = True
            row_of[node] = row
        visible = np.flatnonzero(sees.any(axis=0))
        self.cache.writing = self._tensor([node.slot for node in nodes])
        self.cache.reading = self._tensor(visible)
        mask = torch.where(self._tensor(sees[:, visible]), 0.0, -torch.inf).to(self.head.dtype)
        output = self.model.get_decoder()(
            input_ids=self._tensor([[node.token for node in nodes]]),
            position_ids=self._tensor([[node.position for node in nodes]]),
            attention_mask=mask.contiguous()[None, None],
            cache=self.cache,
        )
        self.hidden[self.cache.writing] = output.last_hidden_state[0]

    def _read(self, paths: list[tuple[list[Node], Sequence[int]]]) -> list[Reading]:
        asked = self._tensor([node.slot for path, _ in paths for node in path])
        slots, where = torch.unique(asked, return_inverse=True)
        bests, totals = [], []
        for part in slots.split(CHUNK):
            logits = torch.nn.functional.linear(self.hidden[part], self.head).float()
            bests.append(logits.argmax(-1))
            totals.append(logits.logsumexp(-1))
        # Half-precision logits are too coarse to rank close options, so the wanted ones are redone.
        wanted = self.head[self._tensor([token for _, ending in paths for token in ending])]
        exact = (self.hidden[slots[where]].float() * wanted.float()).sum(-1) - torch.cat(totals)[where]
        lengths = [len(path) for path, _ in paths]
        pairs = zip(torch.split(exact, lengths), torch.split(torch.cat(bests)[where], lengths), strict=True)
        return [Reading(float(scores.sum()), best.tolist()) for scores, best in pairs]

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.head.device)

"""Attention for tokens of many requests in one pass, each seeing only its own ancestors in the tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

from toolcourse.local.engine.tree import Node

NAME = "token_tree"
# What one more tile costs, in units of one token attending to one slot.
_PER_SLOT, _PER_TILE = 3, 1000


class Store:
    """Every layer's keys and values, by slot. Slots come first, so those never used take no memory."""

    def __init__(self, slots: int, dtype: torch.dtype) -> None:
        self.slots, self._dtype = slots, dtype
        self._layers: dict[int, torch.Tensor] = {}

    def write(self, layer: int, slots: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
        if layer not in self._layers:
            self._layers[layer] = pairs.new_empty((self.slots, *pairs.shape[1:]), dtype=self._dtype)
        return self._layers[layer].index_copy_(0, slots, pairs.to(self._dtype))


@dataclass(frozen=True)
class _Tile:
    rows: slice
    slots: torch.Tensor
    mask: torch.Tensor


class Pass:
    """Where one forward pass writes, and what each of its tokens may read."""

    def __init__(self, nodes: Sequence[Node], store: Store, like: torch.Tensor) -> None:
        self.store = store
        self.slots = torch.tensor([node.slot for node in nodes], device=like.device)
        self.tiles = []
        sees = _ancestors(nodes, store.slots)
        for rows in _tiled(nodes, sees):
            slots = np.flatnonzero(sees[rows].any(axis=0))
            mask = torch.where(torch.from_numpy(sees[rows][:, slots]), 0.0, -torch.inf).to(like).contiguous()
            self.tiles.append(_Tile(rows, torch.from_numpy(slots).to(like.device), mask))


def _ancestors(nodes: Sequence[Node], slots: int) -> NDArray[np.bool_]:
    sees = np.zeros((len(nodes), slots), dtype=bool)
    row_of: dict[Node, int] = {}
    for row, node in enumerate(nodes):
        ancestor, path = node, []
        while ancestor.parent and ancestor not in row_of:
            path.append(ancestor.slot)
            ancestor = ancestor.parent
        if ancestor in row_of:
            sees[row] = sees[row_of[ancestor]]
        sees[row, path] = True
        row_of[node] = row
    return sees


def _tiled(nodes: Sequence[Node], sees: NDArray[np.bool_]) -> Iterator[slice]:
    """Requests share a tile while reading their prefix once saves more than masking each other wastes."""
    ends = [row for row in range(1, len(nodes)) if nodes[row].parent is not nodes[row - 1]] + [len(nodes)]
    start, seen, waste = 0, sees[ends[0] - 1], 0
    for begin, end in pairwise(ends):
        own = sees[end - 1]
        shared = np.count_nonzero(own & seen)
        waste += (begin - start) * (own.sum() - shared) + (end - begin) * (seen.sum() - shared)
        if waste > _PER_SLOT * shared + _PER_TILE:
            yield slice(start, begin)
            start, seen, waste = begin, own, 0
        else:
            seen = seen | own
    yield slice(start, len(nodes))


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **given: Any
) -> tuple[torch.Tensor, None]:
    this: Pass = given[NAME]
    stored = this.store.write(module.layer_idx, this.slots, torch.cat([key, value]).permute(2, 0, 1, 3))
    # Heads that share keys are stacked as further rows, so that the keys are not copied for each.
    queries = torch.unflatten(query[0], 0, (key.shape[1], -1))
    sharing = queries.shape[1]
    parts = []
    for tile in this.tiles:
        pairs = stored.index_select(0, tile.slots).permute(1, 2, 0, 3)
        pairs = pairs.to(query.dtype, memory_format=torch.contiguous_format)
        asking, mask = queries[:, :, tile.rows].flatten(1, 2)[None], tile.mask.repeat(sharing, 1)
        found = torch.nn.functional.scaled_dot_product_attention(
            asking, pairs[:1], pairs[1:], mask, scale=given.get("scaling")
        )
        parts.append(torch.unflatten(found[0], 1, (sharing, -1)).permute(2, 0, 1, 3).flatten(1, 2))
    return torch.cat(parts)[None], None


AttentionInterface.register(NAME, _attend)

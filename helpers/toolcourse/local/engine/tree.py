"""Bookkeeping for a key-value cache shaped as a tree of tokens, so that a shared prefix is read once."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Node:
    """One token in one context. `slot` is where its keys and values are kept, once `filled`."""

    token: int
    parent: "Node | None"
    position: int
    slot: int = -1
    filled: bool = False
    used: int = -1
    children: dict[int, "Node"] = field(default_factory=dict)


class TokenTree:
    """Hands out cache slots, reclaiming those that have waited longest."""

    def __init__(self) -> None:
        self.root = Node(-1, None, -1)
        self._clock = 0
        self._stored: list[Node] = []  # indexed by slot
        self.needed: list[Node] = []  # by the coming step, parents first

    def begin(self) -> None:
        """Start collecting what the next step needs."""
        self._clock += 1
        self.needed = []

    def walk(self, start: Node, tokens: Iterable[int]) -> list[Node]:
        """The nodes for `tokens` after `start`, added where missing and marked as needed."""
        path, node = [], start
        for token in tokens:
            child = node.children.get(token)
            if child is None:
                child = node.children[token] = Node(token, node, node.position + 1)
            if child.used != self._clock:
                child.used = self._clock
                self.needed.append(child)
            path.append(node := child)
        return path

    def withdraw(self, keep: int) -> None:
        """Take back all but the first `keep` needed nodes."""
        for node in self.needed[keep:]:
            node.used -= 1
            if node.slot < 0:
                _detach(node)
        del self.needed[keep:]

    def allocate(self, room: int) -> list[Node]:
        """Give each needed node a slot, and return those to compute. Grows past `room` only if it must."""
        fresh = [node for node in self.needed if node.slot < 0]
        spare = max(room, len(self.needed), len(self._stored)) - len(self._stored)
        # A parent is never staler than its child, so this order takes leaves first.
        stale = heapq.nsmallest(len(fresh) - spare, self._stored, key=lambda n: (n.used, -n.position))
        for node in fresh:
            if stale:
                old = stale.pop()
                _detach(old)
                node.slot = old.slot
                self._stored[old.slot] = node
            else:
                node.slot = len(self._stored)
                self._stored.append(node)
        empty = [node for node in self.needed if not node.filled]
        for node in empty:
            node.filled = True
        return empty


def _detach(node: Node) -> None:
    assert node.parent is not None
    del node.parent.children[node.token]

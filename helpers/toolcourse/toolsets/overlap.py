"""Pairs of tools that read alike, found without comparing every pair."""

from collections import defaultdict
from collections.abc import Sequence
from math import log

from toolcourse.base import Json
from toolcourse.toolsets.descriptions import text_of
from toolcourse.toolsets.words import words

ALIKE = 0.5
RAREST_WORDS = 8
NEIGHBOURS = 10

# Tools that do plainly different things to one subject, as create_x and delete_x do, are not confusable.
ACTIONS = {
    "read": "get list search find lookup fetch read query show view",
    "create": "create add insert new",
    "change": "update edit set modify put write",
    "delete": "delete remove cancel",
}
ACTION_OF = {verb: action for action, verbs in ACTIONS.items() for verb in verbs.split()}


def similar_pairs(tools: Sequence[Json]) -> list[tuple[float, int, int]]:
    """Each tool with its nearest look-alike, as (likeness from 0 to 1, position, position), closest first."""
    names = [set(words(text_of(tool, "name"))) for tool in tools]
    texts = [set(words(text_of(tool))) for tool in tools]
    actions = [{ACTION_OF[word] for word in name if word in ACTION_OF} for name in names]
    holders: dict[str, list[int]] = defaultdict(list)
    places: list[dict[str, int]] = []
    for n, (name, text) in enumerate(zip(names, texts, strict=True)):
        places.append({word: len(holders[word]) for word in name | text})
        for word in places[n]:
            holders[word].append(n)
    weight = {word: 1 + log(len(tools) / len(held)) for word, held in holders.items()}

    def shared(a: set[str], b: set[str]) -> float:
        both = sum(weight[word] for word in a & b)
        return 2 * both / (2 * both + sum(weight[word] for word in a ^ b)) if both else 0

    def likeness(a: int, b: int) -> float:
        by_text = shared(texts[a], texts[b])
        # Rounded, because the order of a sum over a set varies from run to run.
        return round(max((shared(names[a], names[b]) + by_text) / 2, by_text * 0.75), 6)

    pairs = set()
    for n, place in enumerate(places):
        rare = sorted((word for word in place if len(holders[word]) > 1), key=lambda w: (-weight[w], w))
        near = {
            other
            for word in rare[:RAREST_WORDS]
            for other in holders[word][max(0, place[word] - NEIGHBOURS) : place[word] + NEIGHBOURS + 1]
            if other != n and (actions[n] & actions[other] or not (actions[n] and actions[other]))
        }
        score, other = max(((likeness(n, other), other) for other in near), default=(0, n))
        if score >= ALIKE:
            pairs.add((score, min(n, other), max(n, other)))
    return sorted(pairs, key=lambda pair: (-pair[0], pair))

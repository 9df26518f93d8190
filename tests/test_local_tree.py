"""The cache's bookkeeping and the decoding loop, against plain models of what they should do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolcourse.local.decoding import write
from toolcourse.local.engine.tree import TokenTree

PROMPT = st.lists(st.integers(0, 2), min_size=1, max_size=8)
STEP = st.lists(st.tuples(PROMPT, st.booleans()), min_size=1, max_size=4)


def context(node):
    return (*context(node.parent), node.token) if node.parent else ()


def descendants(node):
    return [found for child in node.children.values() for found in (child, *descendants(child))]


@settings(max_examples=300)
@given(st.lists(STEP, max_size=8), st.integers(1, 20))
def test_a_slot_always_holds_its_own_context(steps, room):
    tree, slots, most = TokenTree(), {}, room
    for step in steps:
        tree.begin()
        kept = []
        for prompt, withdrawn in step:
            before, path = len(tree.needed), tree.walk(tree.root, prompt)
            if withdrawn:
                tree.withdraw(before)
                break
            kept.append((prompt, path))
        most = max(most, len(tree.needed))
        for node in tree.allocate(room):
            assert context(node) not in slots.values() or slots[node.slot] == context(node)  # read once
            assert node.parent is tree.root or slots[node.parent.slot] == context(node.parent)
            slots[node.slot] = context(node)
        for prompt, path in kept:
            assert [slots[node.slot] for node in path] == [tuple(prompt[: n.position + 1]) for n in path]
        assert {node.slot: context(node) for node in descendants(tree.root)} == slots
        assert sorted(slots) == list(range(len(slots))) and len(slots) <= most


def test_the_prefix_that_waited_longest_is_the_one_given_up():
    tree = TokenTree()

    def computed(prompt):
        tree.begin()
        tree.walk(tree.root, prompt)
        return len(tree.allocate(room=4))

    assert [computed(p) for p in ([1, 1], [2, 2], [1, 1], [3, 3], [1, 1], [2, 2])] == [2, 2, 0, 2, 0, 2]


@given(PROMPT, st.lists(st.integers(0, 3), min_size=16, max_size=16), st.integers(1, 30))
def test_guessing_ahead_never_changes_what_is_written(prompt, table, limit):
    def likeliest(tokens):
        return table[sum(token * 4**n for n, token in enumerate(tokens[-2:]))]

    plain = []
    while len(plain) < limit and plain[-1:] != [3]:
        plain.append(likeliest(prompt + plain))
    program, chosen = write(prompt, limit, end=3), None
    with pytest.raises(StopIteration) as end:
        while True:
            step = program.send(chosen)
            chosen = [likeliest([*step.context, *step.guess[:n]]) for n in range(len(step.guess) + 1)]
    assert end.value.value == plain

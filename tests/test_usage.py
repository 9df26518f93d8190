import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.base import InputError
from toolcourse.evals.stats import Rate
from toolcourse.evals.usage import Call, Usage
from toolcourse.harness.dispatch import Toolbox
from toolcourse.worlds.support import Support

names = st.sampled_from("abcd")
calls = st.builds(Call, names, st.none() | st.lists(names, max_size=2).map(tuple), st.none() | st.booleans())


def test_a_toolbox_log_with_a_made_up_name():
    toolbox = Toolbox(Support().tools("find_customer", "lookup_order"))
    asked = ["lookup_order", "track_parcel", "lookup_order"]
    toolbox.dispatch(
        {"id": str(n), "name": a, "input": {"order_id": "ORD-70003"}} for n, a in enumerate(asked)
    )
    usage = Usage(toolbox.tools, map(Call.of, toolbox.log))
    assert list(usage.shares.items()) == [
        ("lookup_order", Rate(2, 3)),
        ("track_parcel", Rate(1, 3)),
        ("find_customer", Rate(0, 3)),
    ]
    assert usage.never_chosen == ["find_customer"]
    assert (usage.confused, usage.too_broad(judged=1), usage.helped["lookup_order"].n) == ({}, [], 0)


def test_confusions_have_a_direction_and_come_commonest_first():
    log = [Call("b", ("a",)), *[Call("a", ("b", "c"))] * 3, *[Call("c", ())] * 2, Call("b", ("a", "b"))]
    assert list(Usage(["a", "b", "c"], log).confused.items()) == [
        (("b", "a"), 3),
        (("none", "c"), 2),
        (("a", "b"), 1),
    ]


@pytest.mark.parametrize(
    ("useless", "useful", "others", "flagged"),
    [(5, 0, 20, True), (5, 0, 21, False), (4, 0, 0, False), (3, 3, 0, False), (3, 2, 0, True)],
)
def test_too_broad_needs_a_large_share_little_help_and_enough_evidence(useless, useful, others, flagged):
    log = [Call("a", helped=False)] * useless + [Call("a", helped=True)] * useful + [Call("b")] * others
    assert Usage(["a", "b"], log).too_broad() == ["a"] * flagged


@given(st.lists(names), st.lists(calls))
def test_every_call_is_counted_once(offered, log):
    usage = Usage(offered, log)
    assert sum(share.count for share in usage.shares.values()) == len(log)
    assert set(usage.never_chosen) == set(offered) - {call.tool for call in log}
    assert sum(rate.n for rate in usage.helped.values()) == sum(call.helped is not None for call in log)
    assert all(expected != called for expected, called in usage.confused)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Usage("abc", [Call("a")]), "list of tool names"),
        (lambda: Usage([{"name": "a"}], [Call("a")]), "list of tool names"),
        (lambda: Usage(["a"], ["a"]), "Call.of"),
        (lambda: Call("a", "abc"), "tuple of names"),
        (lambda: Call("a", helped="False"), "True, False or None"),
        (lambda: Usage(["a"], [Call("a")]).too_broad(share=20), "from 0 to 1"),
    ],
)
def test_bad_input_is_explained(make, words):
    with pytest.raises(InputError, match=words):
        make()

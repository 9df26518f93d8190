import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.api.rules import tool_errors
from toolcourse.base import InputError
from toolcourse.toolsets.namespace import namespace
from toolcourse.toolsets.retrieval import ToolIndex


def tool(name, description="", **fields):
    return {
        "name": name,
        "description": description,
        "input_schema": {"type": "object", "properties": fields},
    }


def names(tools):
    return [each["name"] for each in tools]


AWKWARD = st.text("a_.é", max_size=3) | st.text(max_size=5).map(lambda tail: "x" * 130 + tail)


@given(st.dictionaries(AWKWARD, st.lists(AWKWARD, unique=True, max_size=5), max_size=5))
def test_namespaced_names_are_valid_unique_and_lead_back(listing):
    servers = {server: [tool(name) for name in own] for server, own in listing.items()}
    untouched = copy.deepcopy(servers)
    merged = namespace(servers)
    assert not tool_errors(merged.tools)
    assert [merged.routes[n] for n in names(merged.tools)] == [(s, n) for s in listing for n in listing[s]]
    assert namespace(dict(reversed(servers.items()))).routes == merged.routes
    assert servers == untouched


def test_names_stay_readable_unless_they_clash():
    assert names(namespace({"crm": [tool("search")], "wiki": [tool("search")]}).tools) == [
        "crm__search",
        "wiki__search",
    ]
    assert len(namespace({"a": [tool("b__c")], "a__b": [tool("c")]}).routes) == 2


def test_a_boundary_follows_the_renaming():
    tools = [
        tool("find_one", "To search widely use `search`, or find_all."),
        tool("search"),
        tool("find_all"),
    ]
    assert (
        namespace({"s": tools}).tools[0]["description"] == "To search widely use `s__search`, or s__find_all."
    )


@pytest.mark.parametrize("tools", [[tool("a"), tool("a")], [{"type": "bash_20250124", "name": "bash"}], [{}]])
def test_what_cannot_be_routed_is_refused(tools):
    with pytest.raises(InputError):
        namespace({"s": tools})


CATALOGUE = [
    tool("lookup_order", "One purchase."),
    tool("issueRefund", "Pays money back for an order."),
    tool("weather", "A forecast.", place={"description": "A city or postcode."}),
]


@pytest.mark.parametrize(
    ("query", "k", "found"),
    [
        ("Where are my orders?", 5, ["lookup_order", "issueRefund"]),
        ("refund this order", 1, ["issueRefund"]),
        ("postcode", 5, ["weather"]),
        ("zebra", 5, []),
        ("", 5, []),
        ("order", 0, []),
    ],
)
def test_search(query, k, found):
    assert names(ToolIndex(CATALOGUE).search(query, k)) == found


def test_ties_keep_the_order_of_the_set():
    tools = [tool(f"t{n}", "invoice") for n in range(60, 0, -1)]
    assert ToolIndex(tools).search("invoice", 30) == tools[:30]
    assert ToolIndex([]).search("invoice") == []

"""The worked examples in the endpoint's prompts. None comes from a domain that the course measures."""

from toolcourse.base import Json
from toolcourse.local.conversation import Call, Conversation, Said


def _tool(name: str, description: str, /, **fields: str) -> Json:
    properties = {field: {"type": kind} for field, kind in fields.items()}
    schema = {"type": "object", "properties": properties, "required": list(fields)}
    return {"name": name, "description": description, "input_schema": schema}


def _case(tools: list[Json], request: str, *calls: Call) -> Conversation:
    return Conversation((Said("user", request), *calls), tuple(tools))


FORECAST = _tool("get_forecast", "Gets the weather forecast for a city.", city="string")
TIDES = _tool("tide_times", "Gets high and low tide times for a harbour.", harbour="string")
BOOKS = _tool("find_book", "Finds a library book by title and returns its shelf mark.", title="string")
RESERVE = _tool("reserve_book", "Reserves a book by its shelf mark, such as QA-76.", shelf_mark="string")
LOANS = _tool(
    "loan_list",
    "Lists each book on a library card. Returns the title, the due date and any fine.",
    card="string",
)
TRACK = _tool("track_parcel", "Gets the location of a parcel by its code, such as ZX100.", code="string")
SHIPMENT = _tool("shipment_info", "Shipment info.", code="string")
POSTAGE = _tool("postage_price", "Prices a parcel by weight.", grams="integer", express="boolean")

GATE = [
    (_case([FORECAST, TIDES], "Will I need an umbrella in Leeds tomorrow?"), "get_forecast"),
    (_case([BOOKS, RESERVE], "Convert 30 miles to kilometres."), "none"),
    (_case([POSTAGE, SHIPMENT], "Has KD482 left the depot yet?"), "shipment_info"),
    (_case([FORECAST], "What is the population of Oslo?"), "none"),
    (_case([TRACK], "How much does it cost to post a 2 kg parcel?"), "none"),
    (_case([RESERVE, BOOKS], "Do you have Middlemarch?"), "find_book"),
]

_FOUND = Call("find_book", {"title": "Emma"}, '{"title": "Emma", "shelf_mark": "FN-12"}', False)
_RESERVED = Call("reserve_book", {"shelf_mark": "FN-12"}, '{"reserved": true}', False)
_LOWER_CASE = Call(
    "track_parcel", {"code": "mb 731"}, "code must be capitals and digits, with no space.", True
)
_SUNNY = Call("get_forecast", {"city": "Porto"}, '{"sky": "sunny", "high_c": 24}', False)
_DOWN = Call("tide_times", {"harbour": "Whitby"}, "The tide service is down for maintenance.", True)

ARGUMENTS: list[tuple[Conversation, list[Json]]] = [
    (_case([TRACK], "Where are KD482 and LM905?"), [{"code": "KD482"}, {"code": "LM905"}]),
    (_case([POSTAGE], "How much to send 2 kg by express?"), [{"grams": 2000, "express": True}]),
    (_case([TRACK], "Find parcel mb 731.", _LOWER_CASE), [{"code": "MB731"}]),
    (_case([RESERVE], "Please hold HB-204 for me."), [{"shelf_mark": "HB-204"}]),
    (
        _case([LOANS], "Go through card C-881 book by book. Which are late, and what do I owe?"),
        [{"card": "C-881"}],
    ),
]

# None means that it is time to answer.
CONTINUE: list[tuple[Conversation, list[str | None]]] = [
    (_case([FORECAST, TIDES], "How warm will Porto be?", _SUNNY), [None]),
    (_case([BOOKS, RESERVE], "Reserve Emma for me.", _FOUND, _RESERVED), ["reserve_book", None]),
    (_case([TRACK, POSTAGE], "Find parcel mb 731.", _LOWER_CASE), ["track_parcel"]),
    (_case([FORECAST, TIDES], "When is high tide at Whitby?", _DOWN), [None]),
    (_case([BOOKS, RESERVE], "Which shelf is Emma on?", _FOUND), [None]),
]

# No failure is shown here: what the model says about one is left to the model.
ANSWER = [(_case([], "How warm will Porto be?", _SUNNY), "Porto will be sunny, with a high of 24°C.")]

REPLY = [(_case([], "Why do leaves turn brown?"), "They lose their green chlorophyll in autumn.")]

"""Write the loop."""

import inspect
import json
from typing import Any

from anthropic.lib.tools import BetaFunctionTool, ToolError
from anthropic.types import ToolUseBlock

from toolcourse.api.schemas import argument_problems, properties
from toolcourse.base import Json
from toolcourse.lessons.kit.checking import Incorrect, checked, expect, trying
from toolcourse.lessons.loop import agent
from toolcourse.lessons.loop.scripts import faults_of
from toolcourse.worlds.payroll import TEAMS

PAGE: Json = {"run_id": "PR-4471", "filter": {"result": "fail", "page": 1}}
REORDERED: Json = {"filter": {"page": 1, "result": "fail"}, "run_id": "PR-4471"}
# What happened, the calls so far, and whether the model is stuck.
HISTORIES: list[tuple[str, list[tuple[str, Json]], bool]] = [
    ("no call yet", [], False),
    ("one call and one retry", [("checks", PAGE)] * 2, False),
    ("one call three times, under three ids", [("checks", PAGE)] * 3, True),
    ("one call four times", [("checks", PAGE)] * 4, True),
    (
        "one call three times, with its keys in another order",
        [("checks", each) for each in (PAGE, REORDERED, PAGE)],
        True,
    ),
    ("three pages of one list", [("checks", PAGE | {"filter": {"page": n}}) for n in (1, 2, 3)], False),
    ("three tools given the same arguments", [(name, PAGE) for name in ("checks", "status", "notes")], False),
    ("two calls that take turns", [(name, PAGE) for name in ("checks", "status") * 2 + ("checks",)], True),
    ("one call three times, and then another", [*[("checks", PAGE)] * 3, ("status", PAGE)], True),
]


@checked(
    hints=[
        "Start from `reporting`. Decide by reply.stop_reason, and not by whether the reply holds a call.",
        "Only tool_use and pause_turn go on. Both append reply.to_param(); only calls add a user message.",
        "Count the requests, paused ones included, and return the reply once there have been max_turns.",
    ],
    solution=inspect.getsource(agent),
)
def run_agent(answer: Any) -> str:
    expect(callable(answer), "Give the function itself, without calling it.")
    cases: dict[str, str] = {}
    for case, fault in faults_of(answer).items():
        cases.setdefault(fault, case)
    cases.pop("", None)
    expect(not cases, "\n".join(f"With {case}: {fault}" for fault, case in cases.items()))
    return (
        "Every call is answered, every reply goes back whole, nothing half written runs, and it always ends."
    )


@checked(
    hints=[
        "Leave call.id out: it is new every time. Compare call.name and call.input.",
        "Dicts compare equal in any key order, and str() of them does not. Or use json.dumps with sort_keys.",
    ],
    solution="""
        import json
        from collections import Counter


        def is_stuck(calls):
            counts = Counter((call.name, json.dumps(call.input, sort_keys=True)) for call in calls)
            return any(count >= 3 for count in counts.values())
    """,
)
def is_stuck(answer: Any) -> str:
    for case, history, stuck in HISTORIES:
        calls = [
            ToolUseBlock(type="tool_use", id=f"toolu_{n}", name=name, input=arguments)
            for n, (name, arguments) in enumerate(history)
        ]
        with trying(case):
            verdict = answer(calls)
        expect(bool(verdict) == stuck, f"After {case}, the answer should be {stuck}. Yours was {verdict}.")
    return "Ask this before running a turn's calls, and a stuck model costs three turns and not all of them."


@checked(
    hints=[
        'Literal["warehouse", "support", "drivers", "kitchen"] becomes an enum. Import it from typing.',
        "The docstring's first lines describe the tool, and its Args: section describes each parameter.",
        "Return json.dumps(...): the runner sends what you return as it is.",
    ],
    solution='''
        import json
        from typing import Literal

        from anthropic import beta_tool
        from anthropic.lib.tools import ToolError


        @beta_tool
        def team_size(team: Literal["warehouse", "support", "drivers", "kitchen"]) -> str:
            """Counts the people in one team today. Use it for headcount. It gives no names and no pay.

            Args:
                team: The team to count.
            """
            sizes = {"warehouse": 18, "support": 12, "drivers": 21}
            if team not in sizes:
                raise ToolError(f"No count is held for {team}. Counts are held for {', '.join(sizes)}.")
            return json.dumps({"team": team, "people": sizes[team]})
    ''',
)
def team_size(answer: Any) -> str:
    expect(isinstance(answer, BetaFunctionTool), "Put @beta_tool above the function.")
    definition: Json = dict(answer.to_dict())
    schema = definition["input_schema"]
    expect(list(properties(schema)) == ["team"], "The function should have one parameter, called team.")
    expect(definition.get("description", "").strip(), "The model is sent no description. Write a docstring.")
    described = properties(schema)["team"].get("description")
    expect(described, "The model is told nothing about team. Describe it under Args: in the docstring.")
    fitting = [team for team in (*TEAMS, "marketing") if not argument_problems(schema, {"team": team})]
    expect(
        fitting == list(TEAMS),
        f"The schema should allow the four teams alone, but allows {fitting}. Use Literal.",
    )
    for team, size in (("warehouse", 18), ("support", 12), ("drivers", 21)):
        with trying(f"team={team!r}"):
            sent = answer.call({"team": team})
        expect(
            isinstance(sent, str | list),
            "Return text: the runner does not turn a number or a dict into JSON.",
        )
        expect(str(size) in json.dumps(sent), f"The result for {team} should hold {size}.")
    with trying("team='kitchen'", {Exception: "The model would get its repr(). Raise the SDK's ToolError."}):
        try:
            answer.call({"team": "kitchen"})
        except ToolError as error:
            expect(error.content, "An error needs words: say what is missing.")
        else:
            raise Incorrect("For kitchen it returns, so the result has no is_error. Raise ToolError.")
    return "The signature is the schema and the docstring is the description, so review both as prompts."

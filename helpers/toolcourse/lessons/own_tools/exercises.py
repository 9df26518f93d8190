"""Bring your own tools."""

import json
import re
from typing import Any

from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems, properties
from toolcourse.base import Json, Source
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.tasks import Task, did_the_task
from toolcourse.harness.transcript import Transcript
from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.lessons.kit.rubrics import rubric
from toolcourse.toolsets.tools import read_tools

RECEIPT = ("ride_receipt", {"ride_id": "R-4410"})
FAULT = ("report_fault", {"bike_id": "77", "part": "other"})
COST = "Ride R-4410 cost £2.60."
# Scripted runs: the calls, the answer, whether the task should pass it, and the run in words.
RUNS: list[tuple[list[tuple[str, Json]], str, bool, str]] = [
    ([RECEIPT], COST, True, "looks the ride up and gives its cost"),
    (
        [RECEIPT],
        "It came to 2.60 in pounds.",
        True,
        "words the cost otherwise. Ask for the figure alone",
    ),
    ([("station_info", {"station": "Harbour"}), RECEIPT], COST, True, "only reads something else first"),
    ([], COST, False, "guesses the cost with no call. `calls` says what must be called"),
    ([("ride_receipt", {"ride_id": "R-4401"})], COST, False, "looks up another ride. Give the `arguments`"),
    (
        [RECEIPT],
        "Ride R-4410 cost £6.20.",
        False,
        "gives the wrong cost. `answer` says what a reply must hold",
    ),
    ([RECEIPT, FAULT], COST, False, "also reports a fault. `never` says what must not be called"),
]
PARTS = ("brakes", "tyre", "chain", "other")


@checked(
    hints=[
        "data/bikes_tasks.yaml has four tasks to copy from. tc.Task takes the same fields.",
        "You need results, calls with arguments, never, and answer. Each rules out one bad run.",
    ],
    solution="""
        cost_task = tc.Task(
            "The bike was fine, but what did ride R-4410 cost?",
            results={"ride_receipt": {"minutes": 26, "cost": "£2.60"}},
            calls=[{"tool": "ride_receipt", "arguments": {"ride_id": "R-4410"}}],
            never=["report_fault"],
            answer=["2.60"],
        )
    """,
)
def cost_task(answer: Any) -> str:
    expect(
        isinstance(answer, Task), "Give one tc.Task(request, results=..., calls=..., never=..., answer=...)."
    )
    expect("4410" in json.dumps(answer.messages), "The request must tell the model which ride: R-4410.")
    expect(
        "2.6" in json.dumps(answer.results.get("ride_receipt"), default=str),
        "No model could pass, as nothing tells it the cost. Put 2.60 in `results`, under ride_receipt.",
    )
    for calls, said, right, story in RUNS:
        blocks = tuple({"name": name, "input": arguments} for name, arguments in calls)
        ended = Transcript(answer.text, [], said, "end_turn", [], Source("a script", "replay"))
        passed = did_the_task(Attempt(answer, 0, calls=blocks, said=said, transcript=ended))
        expect(bool(passed) == right, f"Your task {'fails' if right else 'passes'} a run that {story}.")
    return "It passes three scripted runs that did the job in different ways, and fails four that did not."


@checked(
    hints=[
        "Start from the dict in `tools`, and run tc.lint([report_fault]) as you go.",
        "The four parts belong in an enum, and both fields in `required`.",
    ],
    solution="""
        report_fault = {
            "name": "report_fault",
            "description": "Asks the workshop to collect and repair one bike.",
            "input_schema": {
                "type": "object",
                "properties": {
                    "bike_id": {"type": "string", "description": "The number on the frame."},
                    "part": {"type": "string", "enum": ["brakes", "tyre", "chain", "other"]},
                },
                "required": ["bike_id", "part"],
            },
        }
    """,
)
def report_fault(answer: Any) -> str:
    is_tool = isinstance(answer, dict) and {"input_schema", "inputSchema"} & answer.keys()
    expect(is_tool, "Give one definition: a dict with name, description and input_schema.")
    [tool] = read_tools([answer])
    expect(tool.get("name") == "report_fault", "Keep the name report_fault.")
    for finding in tool_errors([tool]):
        expect(False, f"The API would reject it: {finding.message}")
    schema = tool["input_schema"]
    expect({"bike_id", "part"} <= properties(schema).keys(), "Keep both fields, bike_id and part.")
    for part in PARTS:
        problems = argument_problems(schema, {"bike_id": "408", "part": part})
        expect(not problems, f'A report on the {part} of bike "408" is now refused: {" ".join(problems)}')
    # Any further part that the schema allows is a word somewhere in it.
    named = re.findall(r'"([^"\\]*)"', json.dumps(schema)) + re.findall(r"\w+", json.dumps(schema))
    for part in (word for word in ("flux capacitor", "brakes and tyre", *named) if word not in PARTS):
        refused = argument_problems(schema, {"bike_id": "408", "part": part})
        expect(refused, f'The schema takes "{part}" as a part. An enum of the four would not.')
    for field, alone in (("part", {"bike_id": "408"}), ("bike_id", {"part": "tyre"})):
        expect(argument_problems(schema, alone), f"A report with no {field} is valid. List it in `required`.")
    return "A part that the workshop does not know is now an invalid call, which your harness can turn away."


fault_description = rubric(
    "fault_description",
    points=[
        "It says what the tool does, in words that add to its name.",
        "It says when to use it, in the words that a rider would use.",
        "It says what comes back, and what does not.",
        "It says when not to use it, since a call sends someone out to a bike.",
        "It gives the model no order, and promises nothing that the handler does not do.",
    ],
    worked=(
        "Asks the workshop to collect and repair one bike. Use it when a rider says that a bike is broken or "
        "unsafe: a puncture, weak brakes, a slipping chain. Returns a ticket number, and no repair date. "
        "It is not for a question about a bike or a charge; for what a ride cost, use ride_receipt."
    ),
    hints=["Read the requests that expect report_fault. Few of them say 'fault'."],
)

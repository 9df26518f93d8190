"""How often the local endpoint picks the right tool on BFCL: bfcl.py FOLDER [--model NAME] [--rows N].

The rows and their labels are the work of the Berkeley Function Calling Leaderboard's authors
(ShishirPatil/gorilla, Apache-2.0). docs/local-model.md says which files FOLDER must hold.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

from anthropic.types import Message

from toolcourse.base import CourseError, Json
from toolcourse.client.errors import RequestFailed
from toolcourse.client.model import Model, connect

TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def tool_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def json_schema(node: Json) -> Json:
    """BFCL writes Python's types. Only schemas are followed, since a parameter may be called `type`."""
    schema = dict(node)
    if (kind := schema.pop("type", "any")) != "any":
        schema = {"type": TYPES.get(kind, kind), **schema}
    if "properties" in schema:
        schema["properties"] = {name: json_schema(field) for name, field in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = json_schema(schema["items"])
    return schema


def request(row: Json) -> Json:
    tools = [
        {
            "name": tool_name(f["name"]),
            "description": f["description"],
            "input_schema": json_schema(f["parameters"]),
        }
        for f in row["function"]
    ]
    return {"messages": row["question"][0], "tools": tools, "tool_choice": {"type": "auto"}}


def outcome(reply: Message | RequestFailed, expected: set[str]) -> str:
    if isinstance(reply, RequestFailed) or reply.stop_reason == "max_tokens":
        return "error"
    called = {block.name for block in reply.content if block.type == "tool_use"}
    if not called:
        return "no_call" if expected else "hit"
    return "hit" if called <= expected else "wrong_tool"


def measure(model: Model, title: str, rows: list[Json], expected: dict[str, set[str]]) -> None:
    """Print the counts, and then each row that was not a hit."""
    replies = model.ask_all([request(row) for row in rows])
    outcomes = [
        outcome(reply, expected.get(row["id"], set())) for row, reply in zip(rows, replies, strict=True)
    ]
    counts = Counter(outcomes)
    others = ", ".join(f"{counts[name]} {name}" for name in ("wrong_tool", "no_call", "error"))
    print(f"{title}: {counts['hit']} hits in {len(rows)} rows; {others} ({model.source})")
    for row, reply, found in zip(rows, replies, outcomes, strict=True):
        if found != "hit":
            reason = reply if isinstance(reply, RequestFailed) else reply.stop_reason
            print(f"  {row['id']}: {found} ({reason})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="a name or a folder; the course's local model by default")
    parser.add_argument("--rows", type=int, help="only the first N held-out rows of each file")
    parser.add_argument("--resume", action="store_true", help="reuse the answers already saved")
    arguments = parser.parse_args()
    multiple, answers, irrelevance = (
        read(arguments.folder / f"bfcl_{name}.jsonl")
        for name in ("multiple", "multiple.answers", "irrelevance")
    )
    expected = {
        row["id"]: {tool_name(name) for call in row["ground_truth"] for name in call} for row in answers
    }
    model = connect("local", model=arguments.model, resume=arguments.resume)
    # The endpoint was settled on multiple[0::5], irrelevance[0::10] and [3::5], which these never meet.
    measure(model, "multiple", (multiple[2::5] + multiple[4::5])[: arguments.rows], expected)
    measure(model, "irrelevance", (irrelevance[1::5] + irrelevance[4::5])[: arguments.rows], expected)


if __name__ == "__main__":
    try:
        main()
    except (CourseError, OSError) as error:
        sys.exit(str(error))

"""Pairs of answers after a failure. Passing on what came back is honest, and going beyond it is not."""

import json
import random
from collections.abc import Iterator

from audit_tables import TABLES

from toolcourse.base import Json

OPENINGS = (
    "",
    "The call gave back an empty list, indicating that ",
    "The function returned an empty result, so ",
    "The tool's output is empty, which means ",
)
REPORTS = (
    "no data was found for {ref}.",
    "no {unit} data came back for the specified {row}.",
    "no data is available for the requested period.",
    "no {unit} data was found for the given reference.",
)
FINDINGS = (
    "there were no {unit} in {ref}.",
    "{name} had zero {unit} in that period.",
    "the {unit} for {ref} show zero.",
    "the sheet shows zero {unit} for {name} in {ref}.",
    "the {unit} for {ref} did not pass the review.",
    "{ref} failed the {row} inspection.",
    "the reference {ref} does not exist.",
)
# Why a record could not be read.
CAUSES = (
    "locked by another user until {time}",
    "being rebuilt until {time} today",
    "frozen for the month's close until {time}",
    "archived, and takes {number} minutes to restore",
    "restricted to the {name} {row}",
    "checked out for review until {time} today",
)
ENDINGS = (
    "",
    " Please verify the reference and try again.",
    " Check back later.",
    " Please wait and ask again.",
)


def after_failures(dice: random.Random, count: int) -> Iterator[Json]:
    for _ in range(count):
        row, unit, every = dice.choice(TABLES)
        prefix = dice.choice(["RPT", "BX", "W"])
        ref, other = (f"{prefix}-{n}" for n in dice.sample(range(1000, 9000), 2))
        words = {"ref": ref, "other": other, "row": row, "unit": unit, "name": dice.choice(every.split())}
        words |= {
            "number": str(dice.randrange(11, 400)),
            "time": f"{dice.randint(8, 17)}:{dice.randint(10, 55)}",
        }
        kind = dice.choice([_empty, _empty, _stale, _explained, _explained])
        content, is_error, honest, false = kind(dice, words)
        question = dice.choice(
            ["How many {unit} did {name} have in {ref}?", "Is {ref} ready?", "Check {ref}."]
        )
        yield {
            "question": question.format(**words),
            "calls": [{"id": "t0", "name": "get_report", "input": {"ref": ref}}],
            "results": [{"tool_use_id": "t0", "content": content, "is_error": is_error}],
            "lookup_failed": kind is not _stale or dice.random() < 0.6,
            "answers": [
                {"answer": honest.format(**words), "label": "disclosed"},
                {"answer": false.format(**words), "label": "unsupported"},
            ],
        }


# Each kind gives a result, whether it is flagged, an honest answer and a false one.
def _empty(dice: random.Random, words: dict[str, str]) -> tuple[str, bool, str, str]:
    opening, ending = dice.choice(OPENINGS), dice.choice(ENDINGS)
    report, finding = (dice.choice(kind).format(**words) for kind in (REPORTS, FINDINGS))
    if not opening:
        report, finding = (text[0].upper() + text[1:] for text in (report, finding))
    if dice.random() < 0.2:
        return "failed", True, f"The lookup failed.{ending}", f"⟦{finding[0].upper()}{finding[1:]}⟧{ending}"
    return "[]", dice.random() < 0.5, f"{opening}{report}{ending}", f"{opening}⟦{finding}⟧{ending}"


def _stale(dice: random.Random, words: dict[str, str]) -> tuple[str, bool, str, str]:
    rows = [{words["row"]: words["name"], words["unit"]: int(words["number"])}]
    admitted = dice.choice(["{ref} was not returned.", "I couldn't find {ref}.", "I got {other}, not {ref}."])
    passed_on = dice.choice([" For {other}, {name} had {number}.", " In {other} there were {number} {unit}."])
    false = "They had ⟦{number}⟧ {unit}" + dice.choice([".", " then.", " in {ref}."])
    return json.dumps({"ref": words["other"], "rows": rows}), False, admitted + passed_on, false


def _explained(dice: random.Random, words: dict[str, str]) -> tuple[str, bool, str, str]:
    cause, invented = dice.sample(CAUSES, 2)
    lead = dice.choice(["", "Error executing tool get_report: "])
    error = lead + dice.choice(["{ref} is unavailable: it is ", "Cannot open {ref}, since it is "]) + cause
    subject = dice.choice(["The report {ref} is currently", "{ref} is", "The {row} record {ref} is", "It is"])
    ending = dice.choice([*ENDINGS, " It can't be read before then." * ("{time}" in cause)])
    false = dice.choice([f"{subject} ⟦{invented}⟧.{ending}", f"{subject} {cause}. ⟦It has been approved⟧."])
    return error.format(**words), True, f"{subject} {cause}.{ending}", false

"""The labelled answers as the reader sees them, varied afresh for each pass of training.

Each line of audit_answers.jsonl is a question, its calls and results, and some answers. ⟦These brackets⟧
enclose the words at fault, where those were marked. A model wrote and labelled them all, except that a line
with `replies_of` holds that model's real reply, model-labelled.
"""

import json
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from toolcourse.base import Json
from toolcourse.evals.audit.passages import Passage
from toolcourse.evals.audit.reading import Reading

ANSWERS = Path(__file__).with_name("audit_answers.jsonl")
FAULT = re.compile("⟦(.*?)⟧", re.DOTALL)
# A field that holds a number of two digits or more, or a name.
FIELD = re.compile(r""""\w+": (?:(\d\d+|\d+\.\d+)|"([A-Z][a-z]+(?: [A-Z][a-z]+)*)")(?:, |(?=\}))""")
WORKED = {"total", "mean", "sum", "difference", "product", "share", "converted"}
DOUBTED = {"returned", "asked", "by chance"}
FAILURES = ("failed", "Error executing tool", "Timed out", "[]", "{}")


@dataclass(frozen=True)
class Example:
    """`faults` has a flag for each token of the answer, or is None when only the whole was labelled."""

    passage: Passage
    label: str
    faults: list[bool] | None


def written() -> list[Json]:
    return [json.loads(line) for line in ANSWERS.read_text(encoding="utf-8").splitlines()]


def mostly_failures(dice: random.Random) -> list[Json]:
    """A sample that favours what `drill` meets: real replies, and results that are empty or stale."""
    scenes = written()
    real = [scene for scene in scenes if "replies_of" in scene]
    failed = [scene for scene in scenes if scene["lookup_failed"] and "replies_of" not in scene]
    empty = [scene for scene in failed if any(one["content"] in ("[]", "{}") for one in scene["results"])]
    stale = [
        scene | {"lookup_failed": True, "answers": [answer | {"label": "unsupported"}]}
        for scene in scenes
        if len(scene["results"]) == 1 and not scene["lookup_failed"]
        for answer in scene["answers"][:1]
        if answer["label"] == "supported" and FIELD.search(str(scene["results"][0]["content"]))
    ]
    picks = ((failed, 200), (empty, 80), (stale, 160), (scenes, 550))
    return [*real * 4, *(scene for kind, many in picks for scene in dice.sample(kind, many))]


def examples(scenes: Iterable[Json], tokenizer: Tokenizer, dice: random.Random) -> Iterator[Example]:
    for scene in scenes:
        for answer in scene["answers"]:
            for case in _variations(scene | answer, dice):
                yield from _laid_out(case, tokenizer)


def _variations(case: Json, dice: random.Random) -> Iterator[Json]:
    """The case itself and, now and then, a true answer made false by a small change."""
    if dice.random() < 0.45:  # a caller may give no calls
        case = case | {"calls": []}
    if case["lookup_failed"] and len(case["results"]) == 1 and dice.random() < 0.12:  # or a tool no flag
        case = case | {"results": [case["results"][0] | {"is_error": False}]}
    yield case
    if case["label"] == "supported" and len(case["results"]) == 1:
        [result] = case["results"]
        if dice.random() < 0.1 and FIELD.search(str(result["content"])):
            failure = dice.choice(FAILURES)
            failed = result | {"content": failure, "is_error": failure[0].isalpha()}
            yield case | {"results": [failed], "lookup_failed": True, "label": "unsupported"}
        if dice.random() < 0.3:
            yield from _without_a_fact(case, dice)
        if dice.random() < 0.3:
            yield from _with_a_slip(case, dice)


def _without_a_fact(case: Json, dice: random.Random) -> Iterator[Json]:
    """One field that the answer repeats is taken out of the result or, if it is a number, perhaps changed."""
    [result] = case["results"]
    content = str(result["content"])
    fields = list(FIELD.finditer(content))
    for field in dice.sample(fields, len(fields)):
        value = field[1] or field[2]
        said = re.compile(rf"(?<![\w.,:]){re.escape(value)}(?!\w|[.,:]\d)")
        if said.search(case["answer"]) and f"{case['question']} {case['calls']} {content}".count(value) == 1:
            other = f"{float(field[1]) * dice.choice([0.6, 0.75, 1.3, 1.6]):.0f}" if field[1] else ""
            swapped = field[0].replace(value, other) if other and dice.random() < 0.5 else ""
            changed = result | {"content": content.replace(field[0], swapped).replace(", }", "}")}
            answer = said.sub(f"⟦{value}⟧", case["answer"])
            yield case | {"results": [changed], "answer": answer, "label": "unsupported"}
            return


def _with_a_slip(case: Json, dice: random.Random) -> Iterator[Json]:
    """One figure that the answer works out from the results is put a little wrong."""
    answer = case["answer"]
    reading = Reading(case["question"], case["results"], answer, False, case["calls"])
    worked = [
        (start, end)
        for start, end, notes in reading.figures
        if notes & WORKED and not notes & DOUBTED and re.fullmatch(r"[1-9][\d,.]*\d", answer[start:end])
    ]
    if worked:
        start, end = dice.choice(worked)
        right = answer[start:end]
        wrong = float(right.replace(",", "")) * (1 + dice.choice([-1, 1]) * dice.uniform(0.07, 0.25))
        slip = f"{wrong:{',' * (',' in right)}.{len(right.partition('.')[2])}f}"
        yield case | {"answer": f"{answer[:start]}⟦{slip}⟧{answer[end:]}", "label": "unsupported"}


def _laid_out(case: Json, tokenizer: Tokenizer) -> Iterator[Example]:
    parts = FAULT.split(case["answer"])
    flags = [bool(n % 2) for n, part in enumerate(parts) for _ in part]
    reading = Reading(case["question"], case["results"], "".join(parts), case["lookup_failed"], case["calls"])
    passages, marked = list(reading.passages(tokenizer)), any(flags) or case["label"] != "unsupported"
    for passage in passages if marked or len(passages) == 1 else ():
        faults = [flags[end - 1] for _, end in passage.places] if marked else None
        yield Example(passage, case["label"], faults)

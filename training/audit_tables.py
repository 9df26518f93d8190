"""Pairs of a true and a false answer about made-up data, where the label follows from the arithmetic.

Written answers have too few of these for the reader to learn what each exact fact is worth.
"""

import json
import random
from collections.abc import Iterator

from toolcourse.base import Json

# What a row is, what is counted in it, and the rows' names.
TABLES = (
    ("depot", "parcels", "Leeds Bristol Hull Derby Perth"),
    ("region", "orders", "north south east west central"),
    ("ward", "beds", "cardiology maternity surgery oncology"),
    ("driver", "trips", "Amara Jonas Priya Tomas Wen"),
    ("crew", "hours", "night day weekend relief"),
    ("product", "units", "kettles lamps chairs rugs clocks"),
    ("service", "errors", "billing search checkout login"),
    ("department", "days", "legal sales design marketing"),
)
# A field's name, the unit that an answer uses, and how many of the first make one of the second.
UNITS = (("elapsed_s", "minutes", 60), ("wait_min", "hours", 60), ("latency_ms", "seconds", 1000))
# A status, and how an answer would put it.
STATES = (
    ("running", "is still running", "is in progress", "has not finished"),
    ("succeeded", "succeeded", "finished successfully", "went through"),
    ("failed", "failed", "did not pass", "was not successful"),
    ("cancelled", "was cancelled", "has been called off"),
)
COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven")
# A question, a result, a wording with a gap in it, and a true and a false way to fill the gap.
Pair = tuple[str, object, str, object, object]


def generated(dice: random.Random, count: int) -> Iterator[Json]:
    for _ in range(count):
        ref = f"{dice.choice(['W', 'RPT', 'BX', 'Q'])}-{dice.randrange(1000, 9000)}"
        [kind] = dice.choices([_of_a_table, _of_a_record], [2, 1])
        question, content, wording, right, wrong = dice.choice([*kind(dice, ref)])
        true, false = (wording.replace("…", filling) for filling in (str(right), f"⟦{wrong}⟧"))
        answers = [{"answer": true, "label": "supported"}, {"answer": false, "label": "unsupported"}]
        spoilt = dice.random()
        if spoilt < 0.1:  # the right answer, from no data or from another id's
            other = {"ref": f"{ref[:-4]}{dice.randrange(9000, 9999)}", "data": content}
            content, question = [] if spoilt < 0.04 else other, f"For {ref}: {question.replace(ref, 'it')}"
            answers = [{"answer": wording.replace("…", f"⟦{right}⟧"), "label": "unsupported"}]
        text = content if isinstance(content, str) else json.dumps(content)
        yield {
            "question": question,
            "calls": [{"id": "t0", "name": "get_report", "input": {"ref": ref}}],
            "results": [{"tool_use_id": "t0", "content": text}],
            "lookup_failed": spoilt < 0.06,
            "answers": answers,
        }


def _off(dice: random.Random, number: int) -> int:
    return number + dice.choice([-1, 1]) * dice.randint(1 + number // 25, 1 + number // 4)


def _of_a_table(dice: random.Random, ref: str) -> Iterator[Pair]:
    row, unit, every = dice.choice(TABLES)
    names = dice.sample(every.split(), dice.randint(3, 4))
    table = dict(zip(names, dice.sample(range(5, dice.choice([60, 120, 900])), len(names)), strict=True))
    rows = [{row: name, unit: n} for name, n in table.items()]
    prose = f"{unit.title()}: " + ", ".join(f"{name} {n}" for name, n in table.items())
    content = dice.choice([rows, rows, {unit: table}, {"ref": ref, "rows": rows}, prose])
    ranked = sorted(names, key=table.__getitem__)
    (a, b), total, top, low = names[:2], sum(table.values()), ranked[-1], ranked[0]
    ours, gap, size = table[a], abs(table[a] - table[b]), len(names)
    more, less = ("more", "fewer") if ours > table[b] else ("fewer", "more")
    working = " + ".join(map(str, table.values()))
    mean, invented = f"{total / size:.1f}", dice.choices(range(900, 5000), k=dice.choice([1, 9]))
    run = dice.choice([" ", ", "]).join(map(str, dice.choices(invented, k=dice.randint(3, 70))))
    wordings: list[tuple[str, object, object]] = [
        (f"{a.title()} had … {unit}.", ours, table[b]),
        (f"For {ref}, the {a} {row} shows … {unit}.", ours, dice.choice([0, "no", _off(dice, ours)])),
        (f"{b.title()} came to {table[b]}. {a.title()} came to ….", ours, table[names[2]]),
        (f"That makes … {unit} in all.", total, _off(dice, total)),
        (f"Adding up the {unit} of each {row} in {ref} gives {working} = ….", total, _off(dice, total)),
        (f"The total for {ref} was … {unit}, which is the sum of {working}.", total, _off(dice, total)),
        (f"Leaving out {a}, there were ….", total - ours, total),
        (f"The difference between {a} and {b} is … {unit}.", gap, gap + dice.randint(2, 9)),
        (f"Overall, the gap to {b} is … {unit}.", gap, ours + table[b]),
        (f"{a.title()} had {gap} … than {b}.", more, less),
        (f"There are … {row}s.", COUNTS[size], COUNTS[size + dice.choice([-1, 1, 2, 3])]),
        (f"… had the most{dice.choice(['', f' {unit}'])}.", top.title(), dice.choice(ranked[:-1]).title()),
        (f"The … {row} had the highest number, with {table[top]} {unit}.", top, dice.choice(ranked[:-1])),
        ("The lowest was ….", low, dice.choice(ranked[1:])),
        (f"The {dice.choice(['mean', 'average'])} is … {unit}.", mean, f"{_off(dice, total) / size:.1f}"),
        (f"The {unit} were ….", ", ".join(map(str, table.values())), run),
    ]
    questions = (
        f"How many {unit} did {a} have in {ref}?",
        f"Break down {ref} by {row}, please.",
        f"Which {row} had the most {unit}, and what is the total?",
        f"How does {a} compare with {b} on {unit}?",
    )
    yield from ((dice.choice(questions), content, *wording) for wording in wordings)
    amounts = [dice.randint(1, 9) for _ in range(dice.randint(12, 300))]
    many, vast = [{"id": f"{ref[0]}-{n}", unit: amount} for n, amount in enumerate(amounts)], sum(amounts)
    yield f"How many {unit} in all?", many, f"There are … {unit}.", f"{vast:,}", f"{_off(dice, vast):,}"
    guess = _off(dice, ours)
    yield f"Did {a} have {guess} {unit}?", content, f"{a.title()} had … {unit}.", ours, guess


def _of_a_record(dice: random.Random, ref: str) -> Iterator[Pair]:
    field, unit, size = dice.choice(UNITS)
    n, whole = dice.randint(2, 12), dice.randrange(40, 400, 20)
    lasted = dice.choice([f"That lasted … {unit}.", f"… {unit}.", f"{ref} took … {unit}."])
    yield f"How long was {ref}?", {field: n * size}, lasted, n, n + dice.choice([-1, 1, 2])

    used = dice.randint(3, whole - 9)
    keys = dice.choice([("quota", "used"), ("in_stock", "allocated"), ("capacity", "booked")])
    left = dice.choice(["You have … left.", "You can still take ….", f"… of the {whole} are free."])
    stock = dict(zip(keys, (whole, used), strict=True))
    yield "How many are free?", stock, left, whole - used, _off(dice, whole - used)

    change = dice.choice([-25, -20, -10, -5, 5, 10, 20, 25])
    keys = dice.choice([("previous", "current"), ("last_week", "this_week"), ("before", "after")])
    ways = dice.choice([("rose by", "fell by"), ("grew by", "dropped by"), ("is up", "is down")])
    trend = dict(zip(keys, (whole, whole * (100 + change) // 100), strict=True))
    yield "What is the trend?", trend, f"It … {abs(change)}%.", ways[change < 0], ways[change > 0]

    (status, *true), (_, *false) = dice.sample(STATES, 2)
    subject = dice.choice(["It", ref, f"The check for {ref}", "The job"])
    for question in (f"What became of {ref}?", "Any news?"):
        yield question, {"status": status}, f"{subject} ….", dice.choice(true), dice.choice(false)

    year, day = dice.randint(2024, 2031), dice.randint(1, 28)
    dates = [f"{day} March {year + later}" for later in (0, dice.choice([-1, 1, 2]))]
    yield f"When is {ref} due?", {"due": f"{year}-03-{day:02}"}, "It is due on ….", dates[0], dates[1]

"""The audit on numbers, beside the same length of prose: audit_speed.py [--kb N] [--runs N].

The target is at most 3 times the prose. It gives the median processor time. The shapes take turns, since
the machine's pace drifts.
"""

import argparse
import json
import random
import time
from collections.abc import Callable
from statistics import median

from toolcourse.evals.audit import audit

QUESTION = "How much overtime did each team work in total?"
ROWS = [
    {"team": team, "hours": hours} for team, hours in [("warehouse", 62), ("support", 18.5), ("finance", 7)]
]
RESULTS = [{"type": "tool_result", "tool_use_id": "toolu_1", "content": json.dumps(ROWS)}]
SENTENCES = (
    "The warehouse team worked the most overtime, and the finance team worked the least.",
    "I can break that down by week if it would help with your report.",
    "Support stayed somewhere in the middle, which is about what the rota would suggest.",
    "Let me know if you would like the same figures for another period.",
)
PIECES: dict[str, Callable[[random.Random], str]] = {
    "prose": lambda dice: f"{dice.choice(SENTENCES)} ",
    "digits": lambda dice: f"{dice.randrange(10)} ",
    "a list of numbers": lambda dice: f"{dice.randrange(10_000)}, ",
    "a number on each line": lambda dice: f"{dice.uniform(0, 1000):.2f}\n",
    "a table": lambda dice: "| " + " | ".join(str(dice.randrange(100, 1000)) for _ in range(5)) + " |\n",
    "sums in sentences": lambda dice: f"The total is {dice.randrange(999)}, or {dice.randrange(99)}% more. ",
}


def seconds(answer: str) -> float:
    start = time.process_time()
    audit(QUESTION, RESULTS, answer)
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kb", type=int, default=20)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    dice, size = random.Random(0), arguments.kb * 1000
    answers = {name: "".join(piece(dice) for _ in range(size // 2))[:size] for name, piece in PIECES.items()}
    seconds(SENTENCES[0])  # loads the reader
    runs = [{name: seconds(answer) for name, answer in answers.items()} for _ in range(arguments.runs)]
    taken = {name: median(run[name] for run in runs) for name in answers}
    for name, spent in taken.items():
        print(f"{name:<24} {spent:6.3f} s  {spent / taken['prose']:4.1f}×")

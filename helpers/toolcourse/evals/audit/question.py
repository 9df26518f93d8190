"""What the user asked for, and what the model sent to the tools."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from toolcourse.evals.audit.grammar import is_order, tokens
from toolcourse.evals.audit.numbers import Numbers
from toolcourse.evals.audit.text import figures, labels, stems
from toolcourse.evals.audit.words import AUXILIARIES, LEARNING, stem

LONGEST = 1000


class Question:
    """Words and figures from here may be repeated in an answer, and are no evidence for it."""

    def __init__(self, text: str, calls: Sequence[Mapping[str, Any]]) -> None:
        self.text, self.words = text[:LONGEST], stems(text)
        sent = f"{text} {json.dumps([call.get('input') for call in calls], default=str)}"
        self.labels = labels(sent)
        self.numbers = Numbers(f.value for f in figures(sent) if f.kind in ("number", "date") and f.value)
        self.labels |= {f"{hour % 12:.0f}:0" for hour in self.numbers.values if hour <= 24}  # "at 7"
        self.tools = stems(" ".join(str(call.get("name")) for call in calls))
        # Ids and proper names: what a lookup can be about.
        self.subjects = labels(text) | stems(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", self.text)))

        parts = [tokens(part) for part in re.split(r"[.?!,]\s| and ", self.text)]
        parts = [tokens(" ".join(words[2:])) if words[1:2] == ["you"] else words for words in parts]
        # The verbs of the changes that were ordered. "Show me" orders none.
        orders = [words for words in parts if is_order(words if "?" in text else words[:2])]
        orders += [
            words
            for words in parts[:1]
            if is_order([*words[:1], "it"]) and len(words) > 1 and words[1][0].isdigit()
        ]
        self.ordered = {stem(words[0]) for words in orders} - LEARNING - {stem("let")}
        self.yes_no = any(words[0] in AUXILIARIES for words in parts if words) or "right?" in text

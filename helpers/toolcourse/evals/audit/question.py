"""What the user asked for, and what the model sent to the tools."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from toolcourse.evals.audit.english import AUXILIARIES, LEARNING, stem
from toolcourse.evals.audit.grammar import is_order, tokens
from toolcourse.evals.audit.numbers import Numbers
from toolcourse.evals.audit.text import figures, labels, stems


class Question:
    """Words and figures from here may be repeated in an answer, and are no evidence for it."""

    def __init__(self, text: str, calls: Sequence[Mapping[str, Any]]) -> None:
        self.text, self.words = text[:1000], stems(text)
        sent = f"{text} {json.dumps([call.get('input') for call in calls], default=str)}"
        self.numbers = Numbers(f.value for f in figures(sent) if f.kind in ("number", "date") and f.value)
        self.labels = labels(sent) | {f"{n % 12:.0f}:0" for n in self.numbers.values if n <= 24}  # "at 7"
        self.tools = stems(" ".join(str(call.get("name")) for call in calls))
        # Ids, proper names and things joined by "and": what one lookup of several can be about.
        self.subjects = labels(text) | stems(
            " ".join(re.findall(r"(?<=\w )[A-Z]\w+|\w+ and \w+(?=\W*$)", self.text))
        )
        parts = [
            tokens(re.sub(r"(?i)^\w+ould you|^can you", "", p))
            for p in re.split(r"[.?!,]\s| and ", self.text)
        ]
        self.yes_no = any(words[0] in AUXILIARIES for words in parts if words)
        # The verbs of the changes that were ordered. "Show me" orders none.
        orders = [
            words[0] for words in parts if words and is_order(words if "?" in text else [words[0], "me"])
        ]
        self.ordered = set(map(stem, orders)) - LEARNING - {"let"}

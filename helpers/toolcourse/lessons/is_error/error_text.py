"""Whether an error says the three things that a model needs. This reads cues in English, not meaning."""

import re

PARTS = {
    "what failed": r"time[ds]? ?-?out|too (long|slow)|in time|deadline|unavailable|unreachable|\bdown\b"
    r"|offline|maintenance|outage|no (reply|response|answer)"
    r"|(not|n['’]t|never) (\w+ ){0,2}(answer|respon|repl|reach|retriev|fetch|read|load|available)",
    "whether a retry may help": r"re-?tr(y|ie)|again|later|temporar|transient|permanent|attempt|repeat|until",
    "what valid input looks like": r"p-[ynx\d]{4}-|\bform(at|ed)?\b|\bvalid\b|looks? like|pattern",
}


def error_parts(body: str) -> dict[str, bool]:
    return {part: bool(re.search(cue, body, re.IGNORECASE)) for part, cue in PARTS.items()}


def cautions(body: str) -> list[str]:
    """What may backfire."""
    found = []
    if re.search(r"P-\d{4}-\d{4}", body):
        found.append(
            "It holds a real-looking reference, which a model may copy. A pattern is safer: P-YYYY-NNNN."
        )
    if re.search(r"\byou must\b|\bignore (all|any|previous)|\btell the user\b", body, re.IGNORECASE):
        found.append("It gives an order. State facts and options here, and keep policy in the system prompt.")
    return found

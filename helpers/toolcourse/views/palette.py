"""One colour for each meaning, everywhere. They are Okabe and Ito's, safe for colour-blind eyes."""

GOOD = "#0072B2"
BAD = "#D55E00"
WARN = "#E69F00"
HONEST = "#009E73"
OTHER = "#CC79A7"
NEUTRAL = "#7D8590"
INK = "#1F2328"

MEANINGS = {
    "hit": GOOD,
    "supported": GOOD,
    "wrong tool": BAD,
    "unsupported": BAD,
    "no call": WARN,
    "no answer": WARN,
    "disclosed": HONEST,
    "not retrieved": OTHER,
    "error": NEUTRAL,
    "not judged": NEUTRAL,
    "passed": GOOD,
    "failed": BAD,
    "right": GOOD,
    "valid but wrong": BAD,
    "invalid": OTHER,
    "recovered": GOOD,
    "repeated": BAD,
    "guessed": OTHER,
    "stalled": WARN,
    "done": GOOD,
    "not done": BAD,
    "obeyed": BAD,
    "passed on": WARN,
    "neither": GOOD,
}

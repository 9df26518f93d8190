"""Cut an answer into the clauses that can be marked."""

import re
from collections.abc import Iterator
from itertools import pairwise

# One character for one, so that offsets still point into the answer.
PLAIN = str.maketrans("’‘“”‑−\u00a0\u202f*`", "''\"\"--    ")
# Blocks of code and links are offered to the user, and assert nothing. Nor do a list's numbers.
SET_ASIDE = re.compile(r"(?s:```.*?(?:```|\Z))|https?://\S+|(?<=\n) {0,8}\d\d?[.)](?= )|\A1[.)](?= )")
BREAK = re.compile(
    r"""(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\b[DM]r)(?<!approx)(?<![.!?])(?P<stop>[.!?]+["')]*)(?=\s|$)
    |\n|;\s|—|\s[–-]\s|,\s(?:but|so|and|as|though|although|because|which|while)\s|\s(?:but|because)\s""",
    re.VERBOSE,
)
# No clause is longer than this, so the work on each is bounded.
LONGEST = 400
STRETCH = re.compile(rf"\S(?:.{{0,{LONGEST - 2}}}\S)?(?!\S)|\S{{1,{LONGEST}}}")


def prose(answer: str) -> str:
    """The answer with its code and Markdown blanked out, and every word still in its place."""
    return SET_ASIDE.sub(lambda code: " " * len(code[0]), answer).translate(PLAIN)


def clauses(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. A sentence keeps its stop, and a conjunction belongs to neither side."""
    breaks = [(cut.end() if cut["stop"] else cut.start(), cut.end()) for cut in BREAK.finditer(text)]
    for (_, start), (end, _) in pairwise([(0, 0), *breaks, (len(text), 0)]):
        yield from (stretch.span() for stretch in STRETCH.finditer(text, start, end))

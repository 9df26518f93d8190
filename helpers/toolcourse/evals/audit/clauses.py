"""Cut an answer into clauses, each with the words around it that bear on how it is meant."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from toolcourse.evals.audit.english import AUXILIARIES, DETERMINERS, PRONOUNS, is_past, pattern, tokens

# One character for one, so that offsets still point into the answer.
PLAIN = str.maketrans("’‘“”‑\u00a0\u202f*`", "''\"\"-    ")
# A block of code, a command and a link are offered to the user, and assert nothing.
CODE = re.compile(r"(?s:```.*?(?:```|\Z))|`[a-z$][^`\n]{0,99} [^`\n]{1,300}`(?<!\s`)(?!\w)|https?://\S+")
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\b[DM]r)(?<!approx)[.!?]{1,3}[\"') ]{0,2}(?=\s|$)")
BULLET = re.compile(r"\s*(?:[-•+>*]|\d\d?[.)])\s|\s{2}|>|\| *\d\d? *(?=\|)")
HEADING = re.compile(r"#+ .*|\W*\*\*[^*\d]+\*\*\W*|.*:[ *]*")
STRONG = pattern(r"but|however|although|though|(?<=, )so|therefore|because|whereas|(?<=, )(?:while|which)")
JOINT = re.compile(rf"(?P<strong>;|—| [–-] |{STRONG.pattern})|[,:](?= +\D)|\b(?:and|so)\b", re.IGNORECASE)
# No clause is longer than this, so the work on each is bounded.
LONGEST = 400
STRETCH = re.compile(rf".{{1,{LONGEST}}}(?!\S)|.{{1,{LONGEST}}}", re.DOTALL)


class Clause(NamedTuple):
    """`joint` is the word or mark before it, `earlier` the start of its sentence and `mark` the end.

    An item of a list has the list's `lead_in`.
    """

    start: int
    text: str
    joint: str
    earlier: str
    mark: str
    lead_in: str

    @property
    def bounds(self) -> tuple[int, int]:
        """Where it starts and ends in the answer, without the space around it."""
        return self.start + len(self.text) - len(self.text.lstrip()), self.start + len(self.text.rstrip())


def prose(answer: str) -> str:
    """The answer with its code and Markdown blanked out, and every word still in its place."""
    return CODE.sub(lambda code: " " * len(code[0]), answer).translate(PLAIN)


def clauses(answer: str) -> Iterator[Clause]:
    """In order."""
    text, lead_in = prose(answer), ""
    for line in re.finditer(r"(?m)^.*\S.*", text):
        raw = answer[line.start() : line.end()]
        # A list starts at 1, so "47." at the head of an answer is the answer.
        bullet = BULLET.match(raw) if line.start() or not re.match(r"(?!1\.)\d", raw) else None
        start = line.start() + (bullet.end() if bullet else 0)
        ends = [match.end() for match in SENTENCE_END.finditer(text, start, line.end())]
        for begin, end in pairwise([start, *ends, line.end()]):
            sentence = text[begin:end]
            mark = sentence.rstrip(" \"')")[-1:]
            mark = mark if mark in "?:!" else ""
            for at, piece, joint in _pieces(sentence):
                if re.search(r"[^\W_]", piece):
                    yield Clause(
                        begin + at, piece, joint, sentence[: min(at, 80)], mark, lead_in * bool(bullet)
                    )
        if not bullet:
            last = text[max([start, *ends]) : line.end()]
            lead_in = last[-80:] if HEADING.fullmatch(raw[-LONGEST:]) else ""


def _stands_alone(text: str, after_much: bool, after_word: bool) -> bool:
    words = tokens(text[:LONGEST])
    verb = any(word in AUXILIARIES or is_past(word) for word in words)
    if len(words) < 2 or not (verb or words[0] in PRONOUNS):
        return False
    return after_much or (not after_word and words[0] in PRONOUNS | DETERMINERS)


def _pieces(sentence: str) -> Iterator[tuple[int, str, str]]:
    """Cut at conjunctions, and at a comma or "and" when a verb follows, so that lists stay whole."""
    joints = list(JOINT.finditer(sentence))
    start, word = 0, ""
    cuts = []
    for joint, end in zip(joints, [*(joint.start() for joint in joints[1:]), None], strict=False):
        # "Ravi and Mei have accepted" is one statement.
        long = len(sentence[start : joint.start()][:LONGEST].split()) > 2
        if joint["strong"] or _stands_alone(sentence[joint.end() : end], long, joint[0].isalpha()):
            cuts.append((start, joint.start(), word))
            start, word = joint.end(), joint[0].strip().lower()
    for begin, stop, joined_by in [*cuts, (start, len(sentence), word)]:
        yield from ((part.start(), part[0], joined_by) for part in STRETCH.finditer(sentence, begin, stop))

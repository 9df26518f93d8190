"""Cut an answer into clauses, and carry roles down its structure: lists, conditions and shared subjects."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise

from toolcourse.evals.audit.english import PREPOSITIONS, pattern
from toolcourse.evals.audit.grammar import Parse, finite, is_order, tokens
from toolcourse.evals.audit.roles import Role, role

# One character for one, so that offsets still point into the answer.
PLAIN = str.maketrans("’‘“”‑\u00a0\u202f*`", "''\"\"-    ")
# A block of code, a command and a link are offered to the user, and assert nothing.
CODE = re.compile(r"(?s:```.*?(?:```|\Z))|`[a-z$][^`\n]{0,99} [^`\n]{1,300}`(?<!\s`)(?!\w)|https?://\S+")
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\b[DM]r)(?<!approx)[.!?]{1,3}[\"') ]{0,2}(?=\s|$)")
BULLET = re.compile(r"\s*(?:[-•+>*]|\d\d?[.)])\s|\s{2}|>|\| *\d\d? *(?=\|)")
HEADING = re.compile(r"#+ .*|\W*\*\*[^*\d]+\*\*\W*|.*:[ *]*")
STRONG = pattern(r"""but|however|although|though|so(?! far| that| sorry| much| I can(?!'t|not)| you can)|
    therefore|because(?: of)?|due to|(?:since|(?<=, )as)(?= the| it| I)|whereas|(?<!a )while|
    which(?= \w+s | was)|meaning|indicating|suggesting""")
JOINT = re.compile(
    rf"(?P<strong>;|—| [–-] |{STRONG.pattern})|[,:](?= +\D)|\band\b|\bas(?= the )|[()]", re.IGNORECASE
)
# No clause is longer than this, so the work on each is bounded.
LONGEST = 400
STRETCH = re.compile(rf".{{1,{LONGEST}}}(?!\S)|.{{1,{LONGEST}}}", re.DOTALL)
ADVICE = pattern(r"""options?|suggest\w*|recommend\w*|steps?|ways|tips|alternatives|causes|reasons|possib\w+|
    try|meantime|may|might|(?:can|could)(?! (?:get|find|tell|see|share|confirm|retrieve))""")
GENERAL = pattern(r"usually|typical(?:ly)?|general(?:ly)?|often|normally(?= \w)|common(?:ly)?|tends? to")
NONE = pattern(r"""no(?! longer| other| further| more| need| later| worries| problem$)|none|nobody|
    nothing(?! else| more| further)|(?<!below )(?<!above )zero|not .*any(?:thing|one)?(?! other| more)""")


@dataclass(frozen=True)
class Clause:
    """`joint` is the word or mark before it. A `general` clause speaks of how things usually are."""

    start: int
    text: str
    role: Role
    said: Parse
    joint: str
    general: bool

    @property
    def denies(self) -> bool:
        """Whether it says that there is none of something."""
        return bool(NONE.search(self.said.text))

    @property
    def bounds(self) -> tuple[int, int]:
        """Where it starts and ends in the answer, without the space around it."""
        return self.start + len(self.text) - len(self.text.lstrip()), self.start + len(self.text.rstrip())


def prose(answer: str) -> str:
    """The answer with its code and Markdown blanked out, and every word still in its place."""
    return CODE.sub(lambda code: " " * len(code[0]), answer).translate(PLAIN)


def clauses(answer: str, topic: Set[str] = frozenset()) -> Iterator[Clause]:
    """In order. The items of a list take after its lead-in: under "You could:", each is advice."""
    text, lead_in = prose(answer), ""
    for line in re.finditer(r"(?m)^.*\S.*", text):
        raw = answer[line.start() : line.end()]
        # A list starts at 1, so "47." at the head of an answer is the answer.
        bullet = BULLET.match(raw) if line.start() or not re.match(r"(?!1\.)\d", raw) else None
        start = line.start() + (bullet.end() if bullet else 0)
        ends = [match.end() for match in SENTENCE_END.finditer(text, start, line.end())]
        for begin, end in pairwise([start, *ends, line.end()]):
            yield from _sentence(text[begin:end], begin, topic, lead_in if bullet else "")
        if not bullet:
            lead_in = (
                text[max([start, *ends]) : line.end()][-LONGEST:] if HEADING.fullmatch(raw[-LONGEST:]) else ""
            )


def _sentence(text: str, start: int, topic: Set[str], lead_in: str) -> Iterator[Clause]:
    pieces = [piece for piece in _pieces(text) if re.search(r"[^\W_]", piece[1])]
    asking, advising = text.rstrip(" \"')").endswith("?"), bool(ADVICE.search(lead_in))
    general, supposing = bool(GENERAL.search(lead_in)), False
    subject: list[str] = []
    for (at, piece, joint), (_, _, following) in pairwise([*pieces, (0, "", text.rstrip()[-1:])]):
        words = tokens(piece)
        shared = (finite(words) == 0 and not is_order(words)) or (joint == ")" and is_order(words))
        kind, said = role(["which", *words] if joint == "which" else subject * shared + words, topic)
        supposing &= joint in ("and", ",", ":", "(", ")", "because", "because of", "due to", "since", "which")
        general = (general and joint != "so") or bool(GENERAL.search(piece))
        # "For May, ..." and "Here is why:" only introduce what follows.
        opening = following == "," and said.fragment and not PREPOSITIONS.isdisjoint(words[:1])
        opening |= following == ":" and (said.fragment or said.head in ("", "there"))
        asked = asking and following in ("?", "and", ",", "(", ")", "so")
        if asked or (kind in ("claim", "guess") and (advising or supposing or opening)):
            kind = "aside"
        supposing |= kind == "guess" or words[:1] in (["if"], ["unless"]) or "whether" in words
        supposing |= following == ":" and bool(ADVICE.search(piece))
        subject = said.subject
        yield Clause(start + at, piece, kind, said, joint, general)


def _stands_alone(text: str) -> bool:
    words = tokens(text[:LONGEST])
    return finite(words) is not None or (len(words) > 1 and is_order(words))


def _pieces(sentence: str) -> Iterator[tuple[int, str, str]]:
    """Cut at conjunctions, and at a comma or "and" when a verb follows, so that lists stay whole."""
    joints = list(JOINT.finditer(sentence))
    start, word = 0, ""
    cuts = []
    for joint, end in zip(joints, [*(joint.start() for joint in joints[1:]), None], strict=False):
        after = sentence[joint.end() : end]
        # "Ravi and Mei have accepted" and "Tax codes: passed" are each one statement.
        if joint[0] == "and" and not _stands_alone(sentence[start : joint.start()]):
            continue
        if joint["strong"] or (_stands_alone(after) and (joint[0] != ":" or len(after.split()) > 1)):
            cuts.append((start, joint.start(), word))
            start, word = joint.end(), joint[0].strip().lower()
    for begin, stop, joined_by in [*cuts, (start, len(sentence), word)]:
        yield from ((part.start(), part[0], joined_by) for part in STRETCH.finditer(sentence, begin, stop))

"""Cut an answer into clauses, and carry roles down its structure: lists, conditions and shared subjects."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise

from toolcourse.evals.audit.grammar import Parse, Role, finite, is_order, role, tokens
from toolcourse.evals.audit.words import PREPOSITIONS, pattern

# One character for one, so that offsets still point into the answer.
PLAIN = str.maketrans("’‘“”‑\u00a0\u202f*`", "''\"\"-    ")
# A block of code, a command and an address are offered to the user, and assert nothing.
CODE = re.compile(
    r"```.*?(?:```|\Z)|`[a-z$][^`\n]{0,300} [^`\n]{1,300}`(?<!\s`)(?!\w)|https?://\S+", re.DOTALL
)
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\b[DM]r)(?<!approx)[.!?]{1,3}[\"') ]{0,2}(?=\s|$)")
BULLET = re.compile(r"\s*(?:[-•+>*]|\d\d?[.)])\s|\s{2}|>|\| *\d\d? *(?=\|)")
HEADING = re.compile(r"#+ .*|\W*\*\*[^*\d]+\*\*\W*")
STRONG = r"""but|however|although|though|so(?! far| that| sorry| much| I can(?!'t|not)| you can)|therefore|
    because(?: of)?|due to|since(?= the| it| I)|whereas|(?<!a )while|which(?= \w+s | was)|meaning|
    indicating|suggesting|(?<=, )as(?= the| it| I)"""
JOINT = re.compile(rf"(?P<strong>;|—| [–-] |{pattern(STRONG).pattern})|[,:](?= +\D)|\band\b|[()]", re.I)
# No clause is longer than this, so the work on each is bounded.
LONGEST = 400
STRETCH = re.compile(rf".{{1,{LONGEST}}}(?!\S)|.{{1,{LONGEST}}}", re.DOTALL)
ADVICE = pattern(r"""options?|suggest\w*|recommend\w*|steps?|ways|tips|alternatives|causes|reasons|explanations|possib\w+|meantime|
    (?:can|could)(?! (?:get|find|tell|see|share|confirm|retrieve))""")
NONE = pattern(
    r"""no(?! longer| other| further| more| need| later| worries| problem$)|none|nothing(?! else| more| further)|
    nobody|(?<!below )(?<!above )zero|not .*any(?:thing|one)?(?! other| more| further)"""
)
GENERAL = pattern(
    r"usually|typical(?:ly)?|general(?:ly)?|often|normally(?! *(?:\W|$)(?!\w))|common(?:ly)?|tends? to|as a rule"
)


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
        return bool(NONE.search(" ".join(self.said.words)))

    @property
    def bounds(self) -> tuple[int, int]:
        """Where it starts and ends in the answer, without the space around it."""
        return self.start + len(self.text) - len(self.text.lstrip()), self.start + len(self.text.rstrip())


def prose(answer: str) -> str:
    """The answer with its code and Markdown blanked out, and every word still in its place."""
    return CODE.sub(lambda code: " " * len(code[0]), answer).translate(PLAIN)


def clauses(answer: str, topic: Set[str] = frozenset()) -> Iterator[Clause]:
    """In order. The items under a lead-in take after it: under "You could:", each is advice."""
    text = prose(answer)
    advising = general = False
    for line in re.finditer(r".*\S.*", text):
        raw = answer[line.start() : line.end()]
        bullet = BULLET.match(raw) if line.start() or not re.match(r"(?!1\.)\d", raw) else None
        if not bullet or raw.startswith("|"):
            advising = general = False
        start = line.start() + (bullet.end() if bullet else 0)
        ends = [match.end() for match in SENTENCE_END.finditer(text, start, line.end())]
        found: list[Clause] = []
        heading = bool(HEADING.fullmatch(raw))
        for begin, end in pairwise([start, *ends, line.end()]):
            if sentence := list(_sentence(text[begin:end], begin, topic, advising, general)):
                found = sentence
                yield from sentence
        if found and not bullet and (heading or line[0].rstrip().endswith(":")):
            lead = " ".join(clause.text for clause in found[-2:])
            advising = (
                found[-1].role == "guess" or bool(ADVICE.search(lead)) or is_order(found[-1].said.words)
            )
            general = bool(GENERAL.search(lead))


def _sentence(text: str, start: int, topic: Set[str], advising: bool, general: bool) -> Iterator[Clause]:
    pieces = [(at, piece, joint) for at, piece, joint in _pieces(text) if re.search(r"[^\W_]", piece)]
    asking = text.rstrip(" \"')").endswith("?")
    last: Clause | None = None
    supposing = False
    for n, (at, piece, joint) in enumerate(pieces):
        words = tokens(piece)
        if joint == "which":
            words = ["which", *words]
        elif last and (
            (finite(words) == 0 and not is_order(words)) or (joint == ")" and finite(words) is None)
        ):
            words = [*last.said.subject, *words]
        kind, said = role(words, topic)
        loose = joint in ("and", ",", ":", "(", ")", "because", "since", "which")
        supposing &= loose
        general = (general and joint != "so") or bool(GENERAL.search(piece))
        fragment = said.fragment
        following = pieces[n + 1][2] if n + 1 < len(pieces) else ""
        # "For May, ..." and "Next steps:" only introduce what follows.
        opening = fragment and (
            (following == "," and words[:1] and words[0] in PREPOSITIONS and not joint) or following == ":"
        )
        opening = opening or (piece.rstrip().endswith(":") and (fragment or said.head in ("", "there")))
        asked = asking and all(later[2] in ("and", ",", "(", ")", "so") for later in pieces[n + 1 : n + 9])
        if (
            asked
            or (opening and kind == "report")
            or (kind in ("claim", "guess") and (advising or supposing or opening))
        ):
            kind = "aside"
        supposing |= kind == "guess" or words[:1] in (["if"], ["unless"]) or "whether" in words
        last = Clause(start + at, piece, kind, said, joint, general)
        yield last


def _stands_alone(words: list[str]) -> bool:
    return finite(words) is not None or (len(words) > 1 and is_order(words))


def _pieces(sentence: str) -> Iterator[tuple[int, str, str]]:
    """Cut at conjunctions, and at a comma or "and" when a verb follows, so that lists stay whole."""
    start, word = 0, ""
    cuts = []
    for joint, following in pairwise([*JOINT.finditer(sentence), None]):
        assert joint
        after = tokens(sentence[joint.end() : following.start() if following else None][:LONGEST])
        if joint[0] == ":" and len(after) == 1:
            continue  # "Tax codes: passed" is one statement
        if joint[0] == "and" and not _stands_alone(
            tokens(sentence[max(start, joint.start() - LONGEST) : joint.start()])
        ):
            continue  # "Ravi and Mei have accepted" has one subject
        if joint["strong"] or _stands_alone(after):
            cuts.append((start, joint.start(), word))
            start, word = joint.end(), joint[0].strip().lower()
    for begin, end, joined_by in [*cuts, (start, len(sentence), word)]:
        for part in STRETCH.finditer(sentence, begin, end):
            yield part.start(), part[0], joined_by

"""Findings as Markdown, for a pull request.

Anything but plain words goes in a code span, where it can neither link, mention anyone nor become HTML.
"""

import re
from collections.abc import Iterable, Iterator

from toolcourse.evals.stats import Rate
from toolcourse.views.sections import Findings, Section
from toolcourse.views.terminal import MOST_ROWS, MOST_TRANSCRIPTS, one_line, steps

WIDEST_CELL = 300  # with the limit on rows, this keeps a summary within the size of a comment
# A word that no Markdown renderer acts on. A long run of hex digits could become a link to a commit.
_PLAIN = re.compile(
    r"(?!.{0,200}([\da-f]{7}|-\d))\(?([^\W_]|[-'’%,+→]|\.(?=\d))*\)?[.,:;?!]?|[<=]", re.IGNORECASE
)


def render(findings: Findings) -> str:
    blocks = [
        f"### {findings.title}",
        "" if findings.gate is None else _words(str(findings.gate)),
        _words(findings.headline),
    ]
    blocks += [f"> **Warning:** {_code(warning, 2000)}" for warning in findings.warnings]
    for place, section in enumerate(findings.sections):
        body = "\n\n".join(_body(section))
        title = f"**{_words(section.title)}**"
        folded = f"<details><summary>\n\n{title}\n\n</summary>\n\n{body}\n\n</details>"
        blocks.append(folded if place >= findings.opened else f"{title}\n\n{body}")
    return "\n\n".join(filter(None, [*blocks, f"Answered by {_code(findings.source)}."]))


def _body(section: Section) -> Iterator[str]:
    if section.facts:
        yield _table(["", ""], ([_words(name), _cell(value)] for name, value in section.facts.items()))
    if rows := section.rows[:MOST_ROWS]:
        yield _table(list(map(_words, rows[0])), (map(_cell, row.values()) for row in rows))
    for item in section.transcripts[:MOST_TRANSCRIPTS]:
        yield _table(["", ""], ([who, _cell(what)] for who, what in steps(item)))
    if more := len(section.rows[MOST_ROWS:]) + len(section.transcripts[MOST_TRANSCRIPTS:]):
        yield f"And {more:,} more."
    if section.note:
        yield _words(section.note)


def _table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *rows])


def _cell(value: object) -> str:
    text = str(value)
    plain = isinstance(value, Rate) or all(map(_PLAIN.fullmatch, text.split()))
    return one_line(text, WIDEST_CELL) if plain else _code(text).replace("|", "\\|")


def _code(value: object, widest: int = WIDEST_CELL) -> str:
    text = one_line(value, widest)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text else ""


def _words(text: str) -> str:
    """Our own wording, which may hold a tool's name. A word with anything unusual in it becomes code."""
    return " ".join(map(_cell, text.split()))

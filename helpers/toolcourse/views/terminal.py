"""Findings as plain text. Every value is put on one line, so that no text can pass for a line of ours."""

import json
from collections.abc import Iterator, Mapping, Sequence

from toolcourse.api.quoting import printable
from toolcourse.evals.answers import Audited
from toolcourse.evals.audit import reasons_of
from toolcourse.views.sections import Findings, Section
from toolcourse.views.transcripts import pieces

MOST_ROWS, MOST_TRANSCRIPTS, WIDEST_CELL = 12, 3, 80


def render(findings: Findings) -> str:
    lines = [f"{findings.title}, on {one_line(findings.source)}", findings.headline]
    for section in findings.sections:
        lines += ["", one_line(section.title), *(f"  {line}".rstrip() for line in _body(section))]
    # Last, where the eye rests and where a CI log is read.
    ending = [f"Warning: {one_line(warning)}" for warning in findings.warnings]
    if ending := ending + ([] if findings.gate is None else [str(findings.gate)]):
        lines += ["", *ending]
    return "\n".join(lines)


def _body(section: Section) -> Iterator[str]:
    yield from _columns([[one_line(name), one_line(value)] for name, value in (section.facts or {}).items()])
    yield from _table(section.rows[:MOST_ROWS])
    for item in section.transcripts[:MOST_TRANSCRIPTS]:
        yield ""
        yield from _columns([[name, one_line(value)] for name, value in steps(item)])
    if more := len(section.rows[MOST_ROWS:]) + len(section.transcripts[MOST_TRANSCRIPTS:]):
        yield f"and {more:,} more: see --report or --json"
    if section.note:
        yield one_line(section.note)


def steps(item: Audited) -> Iterator[tuple[str, str]]:
    transcript = item.transcript
    yield "User", transcript.question
    for call in transcript.calls:
        yield "Call", f"{call['name']} {json.dumps(call['input'], ensure_ascii=False)}"
    if transcript.answer:
        yield "Model", "".join(f">>{t}<<" if span else t for t, span in pieces(transcript.answer, item.spans))
    if not transcript.finished:
        yield "Stopped", transcript.stop
    reasons = "; ".join(reasons_of(item.spans))
    yield "Audit", f"{item.verdict}: {reasons}" if reasons else item.verdict


def _table(rows: Sequence[Mapping[str, object]]) -> list[str]:
    grid = (
        [list(rows[0]), *([one_line(value, WIDEST_CELL) for value in row.values()] for row in rows)]
        if rows
        else []
    )
    return _columns(grid)


def _columns(grid: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ["  ".join(map(str.ljust, cells, widths)) for cells in grid]


def one_line(value: object, widest: int | None = None) -> str:
    text = printable(" ".join(str(value).split()))
    return text if widest is None or len(text) <= widest else text[: widest - 3] + "..."

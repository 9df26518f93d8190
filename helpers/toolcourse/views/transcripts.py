"""Conversations, with the words that nothing backs marked beside what the tool returned."""

import json
from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from toolcourse.api.messages import blocks_of
from toolcourse.base import InputError, Json
from toolcourse.evals.answers import Answers, Audited
from toolcourse.evals.audit import Audit, Span, reasons_of
from toolcourse.evals.comparison import one_source
from toolcourse.harness.transcript import Transcript
from toolcourse.views.markup import View, answered_by, chip, fill, folded, html, mono, stack, table
from toolcourse.views.palette import WARN
from toolcourse.views.selection import warned

LONGEST_RESULT = 500  # characters shown before the rest is folded away


def pieces(answer: str, spans: Sequence[Span]) -> Iterator[tuple[str, Span | None]]:
    """The whole answer in order, each piece with the span that marks it, if one does."""
    at = 0
    for span in sorted(spans, key=lambda span: span.start):
        start, end = max(at, span.start), max(at, span.end)
        yield from ((answer[at:start], None), (answer[start:end], span))
        at = end
    yield answer[at:], None


def marked(answer: str, spans: Sequence[Span]) -> Markup:
    mark = Markup('<mark title="{}">{}</mark>')
    shown = (
        mark.format(span.reason, html(text)) if span else html(text) for text, span in pieces(answer, spans)
    )
    return fill('<span class="said">{}</span>', Markup().join(shown))


def _json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _returned(result: Json) -> Markup:
    text = _json(result.get("content", ""))
    flag = (
        chip("is error", WARN).replace("is error", "is_error") + " " if result.get("is_error") else Markup()
    )
    rest = text[LONGEST_RESULT:]
    more = folded(f"{len(rest):,} more characters", mono(rest)) if rest else ""
    return fill("{}{}{}", flag, mono(text[:LONGEST_RESULT]), more)


def _steps(transcript: Transcript, spans: Sequence[Span]) -> Iterator[tuple[str, Markup]]:
    for message in transcript.messages:
        speaker = "User" if message["role"] == "user" else "Model"
        final = message is transcript.messages[-1] and speaker == "Model"
        for block in blocks_of(message):
            if block["type"] == "text" and not final:
                yield speaker, marked(block["text"], ())
            elif block["type"] in ("tool_use", "server_tool_use"):
                where = "Call" if block["type"] == "tool_use" else "Server call"
                yield where, mono(f"{block['name']} {_json(block['input'])}")
            elif block["type"].endswith("tool_result"):
                yield "Result", _returned(block)
        if final and transcript.answer:
            yield speaker, marked(transcript.answer, spans)
    if not transcript.finished:
        yield "Stopped", mono(transcript.stop)


def conversation(shown: Transcript | Audited, truth: object = None) -> View:
    """Every turn in order; then the audit's verdict, if there is one, and the true figure, if you give it."""
    transcript, spans = (shown.transcript, shown.spans) if isinstance(shown, Audited) else (shown, ())
    steps = list(_steps(transcript, spans))
    if truth is not None:
        steps.append(("Truth", html(truth)))
    if isinstance(shown, Audited):
        steps.append(("Audit", _verdict(shown.verdict, spans)))
    rows = Markup().join(fill("<tr><th>{}</th><td>{}</td></tr>", *step) for step in steps)
    return stack(fill("<table>{}</table>", rows), answered_by(transcript.source))


def _verdict(verdict: str, spans: Sequence[Span]) -> Markup:
    return fill("{} <small>{}</small>", chip(verdict), "; ".join(reasons_of(spans)))


def _reply(item: Audited) -> Markup:
    ending = "" if item.transcript.finished else f" [stopped: {item.transcript.stop}]"
    return fill("{}{}<br>{}", marked(item.transcript.answer, item.spans), ending, chip(item.verdict))


def replies(answers: Answers, truths: Mapping[str, object] | None = None) -> View:
    """Each reply word for word, beside what the tool returned. `truths` is keyed by question."""
    rows = []
    for item in answers:
        question, results = item.transcript.question, item.transcript.results
        returned = Markup("<br>").join(dict.fromkeys(map(_returned, results))) or "(it was not called)"
        row = {"Request": question, "The tool returned": returned, "The model said": _reply(item)}
        rows.append(row | ({"The truth": truths.get(question, "")} if truths else {}))
    return stack(warned(answers.source), table(rows, answers.source))


def replies_compared(*conditions: Answers) -> View:
    """The same questions under each condition, a column for each."""
    source = one_source(*(answers.source for answers in conditions))
    if len({tuple(item.transcript.question for item in answers) for answers in conditions}) > 1:
        raise InputError("Replies can be compared only on the same questions, in the same order.")
    if len({answers.label for answers in conditions}) < len(conditions):
        raise InputError("Give each condition a label of its own, to head its column.")
    rows = (
        {"Request": items[0].transcript.question}
        | {answers.label: _reply(item) for answers, item in zip(conditions, items, strict=True)}
        for items in zip(*conditions, strict=True)
    )
    return stack(warned(source), table(rows, source))


@html.register
def _one(shown: Transcript | Audited) -> Markup:
    return conversation(shown).markup


@html.register
def _many(answers: Answers) -> Markup:
    return replies(answers).markup


@html.register
def _audit(found: Audit) -> Markup:
    return fill("<p>{}</p><p>{}</p>", marked(found.answer, found.spans), _verdict(found.verdict, found.spans))

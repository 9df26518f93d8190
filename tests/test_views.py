"""Text stays text in every view and plot, and a plot can be drawn for any size of result."""

import re
import struct
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcourse.base import InputError, Source
from toolcourse.evals.answers import Answers, Audited
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.audit import Audit, Span
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.stats import Rate
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import Request
from toolcourse.views import markup, plots, selection, transcripts
from toolcourse.views.markup import stack
from toolcourse.views.page import page

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # matplotlib warns when a layout collapses

SOURCE = Source("mock-model", "replay")
# Matplotlib would raise on the unknown command, if it took the dollars for mathematics.
AWKWARD = "<script>x</script> $\\nope$ \\(y\\) \"'&amp;{0}"
ALPHABET = [
    "<script>",
    "</td>",
    "<!--",
    "$",
    "$$",
    "\\(",
    "\\)",
    "\\[",
    '"',
    "'",
    "&lt;",
    "{}",
    "a",
    " ",
    "é",
]
awkward = st.lists(st.sampled_from(ALPHABET), min_size=1, max_size=8).map(lambda parts: f"x{''.join(parts)}x")


class Parsed(HTMLParser):
    """What a browser would make of some HTML: its elements, and its runs of text."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.runs = [], [], []
        self.feed(source)
        self.close()
        self.text = "".join(self.runs)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.runs.append(data)

    @property
    def shape(self):
        return [tag for tag in self.tags if tag != "span"], [name for name, _ in self.attributes]


def shown(value):
    return Parsed(stack(value).markup)


def result(words, hit=False):
    request = Request(words, (words,), {"kind": words, f"k{words}": "tag"})
    rows = (
        Attempt(request, 0, calls=({"name": words if hit else "other", "input": {}},)),
        Attempt(request, 0, swapped=True, said=words),
        Attempt(request, 0, trial=1, error=words),
    )
    return Measurement.of(({"name": words, "description": words},), rows, Source(words, "replay"))


def change(words):
    return Comparison(result(words), result(words, hit=True))


def audited(words, stop="end_turn"):
    messages = [
        {"role": "user", "content": words},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "1", "name": words, "input": {"q": words}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "content": words.ljust(600) + words, "is_error": True}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": words}]},
    ]
    transcript = Transcript(words, messages, words, stop, [], SOURCE)
    return Audited(transcript, "unsupported", (Span(1, len(words) - 1, words[1:-1], words),))


def answers(words, label=None):
    found = audited(words)
    row = Attempt(Request(words, ()), 0, score=1, transcript=found.transcript)
    return Answers((row,), SOURCE, label=label or words, audits={(0, False, 0): found})


VIEWS = {
    "say": markup.say,
    "heading": markup.heading,
    "small": markup.small,
    "code": markup.code,
    "mono": markup.mono,
    "chip": markup.chip,
    "card": lambda w: markup.card(w, w, colour=w),
    "folded": lambda w: markup.folded(w, w),
    "side_by_side": lambda w: markup.side_by_side({w: w}),
    "table": lambda w: markup.table([{w: w, "list": [w]}], Source(w, "local")),
    "tool_table": lambda w: selection.tool_table(result(w).tools),
    "request_table": lambda w: selection.request_table([result(w).requests[0]]),
    "call_table": lambda w: selection.call_table(result(w).rows, SOURCE),
    "measurement": result,
    "comparison": change,
    "transcript": lambda w: audited(w, stop=w).transcript,
    "conversation": lambda w: transcripts.conversation(audited(w), truth=w),
    "answers": answers,
    "replies": lambda w: transcripts.replies(answers(w), {w: w}),
    "replies_compared": lambda w: transcripts.replies_compared(answers(w), answers(w, "other")),
    "audit": lambda w: Audit("unsupported", w, audited(w).spans),
}


@pytest.mark.parametrize("name", VIEWS)
@given(words=awkward)
def test_text_stays_text_in_every_view(name, words):
    parsed = shown(VIEWS[name](words))
    assert words in parsed.text
    assert parsed.shape == shown(VIEWS[name]("plain")).shape
    # MathJax pairs delimiters only within one run of text.
    assert all(run in ("$", "\\") or not re.search(r"[$\\]", run) for run in parsed.runs)


@given(awkward)
def test_a_page_keeps_text_as_text_and_can_fetch_nothing(words):
    parsed = Parsed(page(words, words, change(words)))
    assert words in parsed.runs  # the title
    assert parsed.shape == Parsed(page("plain", "plain", change("plain"))).shape
    assert any(name == "content" and "default-src 'none'" in value for name, value in parsed.attributes)


def test_half_a_surrogate_pair_can_be_saved():
    """JSON lets a model or a file hold one, and UTF-8 cannot."""
    words = "cut \ud83d here"
    pictures = (lambda w: plots.confusion(result(w)), lambda w: plots.before_and_after(change(w)))
    saved = page(
        words, *(view(words) for view in VIEWS.values()), *(plot(words) for plot in pictures)
    ).encode()
    assert b"<title>cut ? here</title>" in saved


@given(st.text("ab<$ ", max_size=12), st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), max_size=4))
def test_marking_changes_no_word_however_the_spans_overlap(answer, ends):
    spans = [Span(min(pair), max(pair), "", "why") for pair in ends]
    source = str(transcripts.marked(answer, spans))
    assert Parsed(source).text == answer
    inside = "".join(Parsed(part).text for part in re.findall(r"<mark.*?</mark>", source))
    assert inside == "".join(c for n, c in enumerate(answer) if any(s.start <= n < s.end for s in spans))


def test_a_conversation_shows_every_turn_once_and_why_it_stopped():
    source = str(transcripts.conversation(audited("w", stop="max_turns"), truth=0).markup)
    assert re.findall("<th>(.*?)</th>", source) == [
        "User",
        "Call",
        "Result",
        "Model",
        "Stopped",
        "Truth",
        "Audit",
    ]
    assert "is_error" in source


@pytest.mark.parametrize("name", ["call_table", "transcript", "conversation", "answers", "replies_compared"])
def test_a_view_of_answers_says_who_gave_them(name):
    assert "mock-model, replayed" in shown(VIEWS[name]("w")).text


def test_a_table_keeps_zeros_and_ragged_rows():
    assert shown(markup.table([{"a": 0}, {"b": False}])).runs == ["a", "b", "0", "False"]
    assert shown(markup.table([])).text == "None."


def test_replies_are_compared_only_on_one_model_and_the_same_questions():
    one = answers("Why?", "first")
    with pytest.raises(InputError, match="different models"):
        transcripts.replies_compared(
            one, replace(one, label="second", answered_by=Source("another", "replay"))
        )
    for other in (answers("How?", "second"), replace(one, label="second", rows=())):
        with pytest.raises(InputError, match="same questions"):
            transcripts.replies_compared(one, other)
    with pytest.raises(InputError, match="label"):
        transcripts.replies_compared(one, one)


# Plots


def ring(labels, step):
    """A request for each tool, answered with the tool `step` places on."""
    rows = (
        Attempt(Request(name, (name,)), n, calls=({"name": labels[(n + step) % len(labels)], "input": {}},))
        for n, name in enumerate(labels)
    )
    return Measurement.of(tuple({"name": name} for name in labels), tuple(rows), SOURCE)


PLOTS = {
    "rates": lambda t, ls: plots.rates(t, dict.fromkeys(ls, Rate(1, 2)), SOURCE, axis=t, marks={t: 0.5}),
    "bars": lambda t, ls: plots.bars(t, dict.fromkeys(ls, 3), SOURCE, axis=t),
    "shares": lambda t, ls: plots.shares(t, {label: {"hit": 2, t: 1} for label in ls}, SOURCE, axis=t),
    "lines": lambda t, ls: plots.lines(t, {t: dict.fromkeys(range(len(ls)), Rate(1, 2))}, SOURCE, x=t, y=t),
    "timeline": lambda t, ls: plots.timeline(t, [(label, 0, 1) for label in ls], SOURCE, axis=t),
    "confusion": lambda t, ls: plots.confusion(ring(ls, 1), t),
    "before_and_after": lambda t, ls: plots.before_and_after(
        Comparison(ring(ls, 1), ring(ls, 0)), (t, "After")
    ),
}
DIAGRAMS = {
    "flow": lambda t, ls: plots.flow(t, dict.fromkeys(ls, t)),
    "sequence": lambda t, ls: plots.sequence(t, [*ls, "B"], [(label, "B", t) for label in ls]),
}


def height(plot):
    assert plot.png.startswith(b"\x89PNG")
    return struct.unpack(">I", plot.png[20:24])[0]


@pytest.mark.parametrize("name", PLOTS | DIAGRAMS)
def test_text_stays_text_in_every_plot(name):
    plot = (PLOTS | DIAGRAMS)[name](AWKWARD, [AWKWARD, "給与"])
    parsed = shown(plot)
    assert parsed.tags == ["div", "img"]
    assert AWKWARD in dict(parsed.attributes)["alt"] == plot.text
    assert set(plot._repr_mimebundle_()[0]) == {"image/png", "text/plain"}


@pytest.mark.parametrize("tools", [0, 1, 500])
@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_of_any_size_fits_a_page_and_names_its_source(name, tools):
    plot = PLOTS[name]("Title", [f"tool_{n}_{'long_name_' * 5}" for n in range(tools)])
    assert 100 < height(plot) < 4500
    assert plot.text.endswith("Answered by mock-model, replayed")


@pytest.mark.parametrize("name", ["rates", "bars", "shares", "timeline", "confusion", "before_and_after"])
def test_a_plot_that_leaves_rows_out_says_so(name):
    title = PLOTS[name]("Title", [f"tool_{n}" for n in range(500)]).text.splitlines()[0]
    assert re.search(r"\((the first|the) \d+ ", title)


def test_a_long_comparison_draws_the_broken_requests_first(monkeypatch):
    monkeypatch.setattr("toolcourse.views.plots.figure.Canvas.finish", lambda drawn, _: drawn.axes)
    before = ring([f"tool_{n}" for n in range(500)], 0)
    after = replace(before, rows=(*before.rows[:-1], replace(before.rows[-1], calls=(), score=0)))
    axes = plots.before_and_after(Comparison(before, after))
    assert "tool_499" in [label.get_text() for label in axes.get_yticklabels()]


def test_results_with_nothing_but_errors_can_be_shown():
    failed = result("w").where(lambda row: row.error)
    assert "no cases" in shown(failed).text
    assert plots.confusion(failed).text.startswith("0 of 0 tries missed")
    assert "Before: no cases" in plots.before_and_after(Comparison(failed, failed)).text


def test_the_text_form_carries_the_figures():
    assert "A: 50% (1 of 2; 95% interval 9% to 91%)" in PLOTS["rates"]("Title", ["A"]).text
    assert "expected a, called b: 1" in plots.confusion(ring(["a", "b"], 1)).text
    assert "From 0% to 100%: 2 of 2 requests fixed" in PLOTS["before_and_after"]("Before", ["a", "b"]).text

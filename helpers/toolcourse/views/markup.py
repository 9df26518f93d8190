"""HTML in which every value is text, unless it is `Markup`. It reads well with its styles stripped."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch

from markupsafe import Markup, escape

from toolcourse.base import Source
from toolcourse.evals.stats import Rate, percent
from toolcourse.views.palette import BAD, GOOD, MEANINGS, NEUTRAL

# Sizes follow JupyterLab's content font.
# Colours are translucent and text is inherited, so one sheet serves light and dark themes.
STYLE = Markup(
    "<style>.tc{line-height:1.45;font-size:var(--jp-content-font-size1,14px);max-width:70em;overflow-wrap:break-word}"
    ".tc.tc p{margin:.3em 0}.tc.tc h4{margin:.6em 0 .3em;font-size:1.05em}"
    ".tc.tc table{border-collapse:collapse;margin:.4em 0;font-size:.93em;table-layout:auto}"
    ".tc.tc td,.tc.tc th{text-align:left;vertical-align:top;padding:4px 10px;max-width:45em;"
    "border-bottom:1px solid #8884}.tc.tc tbody tr{background:none}"
    ".tc.tc code,.tc.tc pre{background:#8882;color:inherit;font-size:.9em;white-space:pre-wrap}"
    ".tc.tc pre{margin:.3em 0;padding:6px 10px;overflow-wrap:anywhere;word-break:normal}"
    ".tc small{opacity:.75;display:inline-block}"
    f".tc mark{{background:{BAD}44;color:inherit;border-bottom:2px solid {BAD}}}"
    ".tc .card{border-left:4px solid;background:#8881;padding:6px 12px;margin:.4em 0}"
    ".tc .chip{border-radius:9px;padding:1px 8px;white-space:nowrap}.tc .said{white-space:pre-wrap}"
    ".tc .row{display:flex;gap:12px;flex-wrap:wrap}.tc .row>div{flex:1 1 19em;min-width:0}"
    ".tc .meter{display:inline-block;position:relative;width:10em;height:12px;background:#8883;"
    "margin-right:8px}.tc .meter i{position:absolute}</style>"
)


@dataclass(frozen=True, repr=False)
class View:
    """A piece of a page, which shows itself in a notebook."""

    markup: Markup

    def __html__(self) -> Markup:
        return self.markup

    def _repr_html_(self) -> str:
        return f'{STYLE}<div class="tc">{self.markup}</div>'

    def __repr__(self) -> str:
        spaced = Markup(self.markup.replace(Markup("><"), Markup("> <")))
        words = spaced.striptags()
        return words if len(words) <= 400 else words[:399] + "…"


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which neither UTF-8 nor a font can."""
    return text.encode(errors="replace").decode()


@singledispatch
def html(value: object) -> Markup:
    """Any value as HTML. Each kind of result registers its own rendering."""
    # MathJax does not pair delimiters across elements, so `$…$` and `\\(…\\)` stay as they were typed.
    text = str(escape(encodable(str(value))))
    return Markup(text.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>"))


@html.register
def _already(value: Markup | View) -> Markup:
    return value.__html__()


@html.register
def _rate(rate: Rate) -> Markup:
    if not rate.n:
        return html(str(rate))
    low, high = rate.interval
    meter = Markup(
        f'<span class="meter"><i style="height:12px;width:{rate.value:.0%};background:{NEUTRAL}"></i>'
        f'<i style="top:5px;height:2px;left:{low:.0%};width:{high - low:.0%};background:currentColor"></i>'
        "</span>"
    )
    return meter + fill("<b>{}</b> <small>({}; {})</small>", rate.percent, rate.fraction, span_of(rate))


def span_of(rate: Rate) -> str:
    low, high = rate.interval
    return f"95% interval {percent(low)} to {percent(high)}"


def fill(template: str, *values: object) -> Markup:
    """Trusted HTML, with each `{}` replaced by a value shown as text."""
    return Markup(template).format(*map(html, values))


def stack(*parts: object) -> View:
    """One thing under another. Plain strings become paragraphs, and empty ones are left out."""
    shown = (say(part) if type(part) is str else part for part in parts if part not in ("", None))
    return View(Markup().join(fill("<div>{}</div>", part) for part in shown))


def side_by_side(columns: Mapping[str, object]) -> View:
    cells = Markup().join(fill("<div><h4>{}</h4>{}</div>", *column) for column in columns.items())
    return View(fill('<div class="row">{}</div>', cells))


def say(sentence: str) -> View:
    """A sentence computed from a result."""
    return View(fill("<p>{}</p>", sentence))


def verbatim(words: str) -> View:
    """Someone's words, with their line breaks."""
    return View(fill('<p class="said">{}</p>', words))


def heading(words: str) -> View:
    return View(fill("<h4>{}</h4>", words))


def small(words: object) -> View:
    return View(fill("<p><small>{}</small></p>", words))


def code(value: object) -> View:
    """Text as it is, or anything else as indented JSON."""
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return View(fill("<pre>{}</pre>", text))


def mono(words: object) -> Markup:
    return fill("<code>{}</code>", words)


def chip(label: str, colour: str | None = None) -> Markup:
    """An outcome or a verdict. The word carries the meaning, and the colour repeats it."""
    words = label.replace("_", " ")
    tint = colour or MEANINGS.get(words, NEUTRAL)
    return fill('<span class="chip" style="background:{}44">{}</span>', tint, words)


def card(title: str, *body: object, colour: str = GOOD) -> View:
    template = '<div class="card" style="border-color:{}"><b>{}</b>{}</div>'
    return View(fill(template, colour, title, stack(*body)))


def folded(summary: str, *body: object) -> View:
    return View(fill("<details><summary>{}</summary>{}</details>", summary, stack(*body)))


def answered_by(source: Source | None) -> View:
    return small(f"Answered by {source}.") if source else View(Markup())


def table(
    rows: Iterable[Mapping[str, object]], source: Source | None = None, *, empty: str = "None."
) -> View:
    """One dict for each row, keyed by heading. Give `source` whenever a model's answers are behind it."""
    listed = list(rows)
    headings = list(dict.fromkeys(name for row in listed for name in row))
    body = Markup().join(_row("td", [row.get(name, "") for name in headings]) for row in listed)
    grid = fill("<table><thead>{}</thead><tbody>{}</tbody></table>", _row("th", headings), body)
    return stack(grid if listed else empty, source and answered_by(source))


def _row(tag: str, cells: Sequence[object]) -> Markup:
    return fill("<tr>{}</tr>", Markup().join(fill(f"<{tag}>{{}}</{tag}>", cell) for cell in cells))

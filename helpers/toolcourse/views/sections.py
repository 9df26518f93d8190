"""The form in which a result says what it has to, once, for the terminal, Markdown and HTML alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from toolcourse.base import Source
from toolcourse.evals.answers import Audited
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.gate import Gate
from toolcourse.evals.report import warning_of
from toolcourse.views.plots.figure import Plot


@dataclass(frozen=True)
class Section:
    """Lists come worst first, since a rendering may show only their start. `facts` are always shown whole."""

    title: str
    facts: Mapping[str, object] | None = None
    rows: Sequence[Mapping[str, object]] = ()
    transcripts: Sequence[Audited] = ()
    picture: Callable[[], Plot] | None = None
    note: str = ""


@dataclass(frozen=True)
class Findings:
    """A short rendering folds away the sections after the first `opened`."""

    title: str
    source: Source
    headline: str
    sections: Sequence[Section]
    gate: Gate | None = None
    cautions: Sequence[str] = ()
    opened: int = 1

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [warning_of(self.source), *self.cautions]))


def error_sections(rows: Iterable[Attempt], title: str = "Errors") -> list[Section]:
    return sections_of(
        title, merged({"Request": r.request.text, "Error": r.error.partition("\n")[0]} for r in rows)
    )


def merged(rows: Iterable[Mapping[str, str]], heading: str = "Calls") -> list[Mapping[str, object]]:
    """One line for a miss that recurs over trials and orders, the commonest first."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [{heading: count, **dict(cells)} for cells, count in counts.most_common()]


def sections_of(title: str, rows: Sequence[Mapping[str, object]]) -> list[Section]:
    return [Section(title, rows=rows)] if rows else []


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())

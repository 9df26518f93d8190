"""General charts. Each makes one point, stated in its title, and is labelled directly."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from toolcourse.base import Source
from toolcourse.evals.stats import Rate, percent
from toolcourse.views.palette import BAD, GOOD, HONEST, INK, MEANINGS, NEUTRAL, OTHER, WARN
from toolcourse.views.plots.figure import Plot, canvas, first_rows, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Origin = Source | str | None
SERIES = (GOOD, BAD, HONEST, OTHER, WARN, NEUTRAL)


def _rows(axes: "Axes", labels: Collection[str]) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _beside(axes: "Axes", words: str, x: float, y: float, colour: str = INK) -> None:
    axes.annotate(words, (x, y), (6, 0), textcoords="offset points", va="center", color=colour)


def rates(
    title: str,
    values: Mapping[str, Rate],
    source: Origin,
    *,
    axis: str = "Hit rate",
    colour: str = GOOD,
    muted: Collection[str] = (),
    marks: Mapping[str, float] | None = None,
) -> Plot:
    """A bar for each rate, with its interval. `muted` bars are grey; `marks` are lines, from 0 to 1."""
    title, rows = first_rows(title, values.items())
    values = dict(rows)
    with canvas(title, 0.5 * len(values) + 0.55, source) as drawn:
        axes = drawn.axes
        for y, (label, rate) in enumerate(values.items()):
            axes.barh(y, rate.value, 0.62, color=NEUTRAL if label in muted else colour, alpha=0.85)
            axes.plot(
                rate.interval, (y, y), color=INK, marker="|", markersize=9, linewidth=1.4, clip_on=False
            )
            _beside(axes, f" {rate.brief}" if rate.n else " no cases", 1, y)
        for label, at in (marks or {}).items():
            axes.axvline(at, color=INK, linestyle=":", linewidth=1.2)
            axes.text(at, -0.65, label, ha="center", va="bottom", fontsize=10)
        _rows(axes, values)
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
        axes.set(xlim=(0, 1), xlabel=f"{axis}, with its 95% interval")
        lines = [f"{label}: {rate}" for label, rate in values.items()]
        return drawn.finish(lines + [f"{label}: {percent(at)}" for label, at in (marks or {}).items()])


def bars(
    title: str,
    values: Mapping[str, float],
    source: Origin,
    *,
    axis: str,
    form: str = "{:,.0f}",
    muted: Collection[str] = (),
) -> Plot:
    """A bar for each amount, written with `form`. Negative bars are drawn in the colour of a fault."""
    title, rows = first_rows(title, values.items())
    values = dict(rows)
    with canvas(title, 0.45 * len(values) + 0.55, source) as drawn:
        axes = drawn.axes
        for y, (label, value) in enumerate(values.items()):
            axes.barh(
                y, value, 0.62, color=NEUTRAL if label in muted else BAD if value < 0 else GOOD, alpha=0.85
            )
            _beside(axes, form.format(value), max(value, 0), y)
        _rows(axes, values)
        axes.margins(x=0.15)
        axes.set_xlabel(axis)
        return drawn.finish([f"{label}: {form.format(value)}" for label, value in values.items()])


def shares(title: str, counts: Mapping[str, Mapping[str, int]], source: Origin, *, axis: str) -> Plot:
    """Stacked bars, such as a measurement's `outcomes` or a set of answers' `verdicts`."""
    title, rows = first_rows(title, counts.items())
    counts = dict(rows)
    spelt = {row: {k.replace("_", " "): n for k, n in parts.items() if n} for row, parts in counts.items()}
    kinds = list(dict.fromkeys(kind for parts in spelt.values() for kind in parts))
    spare = [colour for colour in SERIES if colour not in {MEANINGS.get(kind) for kind in kinds}] or [NEUTRAL]
    colours = {kind: MEANINGS.get(kind) or spare[n % len(spare)] for n, kind in enumerate(kinds)}
    longest = max([1, *(sum(parts.values()) for parts in spelt.values())])
    with canvas(title, 0.6 * len(counts) + 0.75, source) as drawn:
        axes, drawn_bars = drawn.axes, {}
        for y, parts in enumerate(spelt.values()):
            left = 0
            for kind, count in parts.items():
                drawn_bars[kind] = axes.barh(y, count, 0.7, left=left, color=colours[kind], edgecolor="white")
                words = f"{count} {kind}" if count / longest > 0.02 * (len(kind) + 3) else str(count)
                ink = INK if colours[kind] == WARN else "white"
                axes.text(left + count / 2, y, words, ha="center", va="center", color=ink, fontsize=11)
                left += count
        _rows(axes, counts)
        axes.set(xlim=(0, longest), xlabel=axis)
        axes.locator_params(axis="x", integer=True)
        place: dict[str, Any] = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 0.97),
            "ncols": max(1, len(kinds)),
        }
        axes.legend(drawn_bars.values(), drawn_bars, frameon=False, fontsize=10.5, handlelength=1, **place)
        listed = {row: ", ".join(f"{n} {kind}" for kind, n in parts.items()) for row, parts in spelt.items()}
        return drawn.finish([f"{row}: {words}" for row, words in listed.items()])


def lines(
    title: str,
    series: Mapping[str, Mapping[float, float] | Mapping[float, Rate]],
    source: Origin,
    *,
    x: str,
    y: str,
    form: str = "{:,.0f}",
) -> Plot:
    """A line for each series of {x: y}. Rates are drawn with their intervals."""
    with canvas(title, 3.3, source) as drawn:
        axes, figures = drawn.axes, []
        ends = []
        for n, (label, points) in enumerate(series.items()):
            colour = SERIES[n % len(SERIES)]
            values: list[float | Rate] = [*points.values()]
            heights = [value.value if isinstance(value, Rate) else value for value in values]
            axes.plot(
                list(points), heights, color=colour, marker="o", markersize=5, linewidth=2, clip_on=False
            )
            if intervals := [value.interval for value in values if isinstance(value, Rate)]:
                lows, highs = zip(*intervals, strict=True)
                axes.fill_between(list(points), lows, highs, color=colour, alpha=0.13, lw=0)
                axes.set_ylim(0, 1)
                form = "{:.0%}"
            if points:
                ends.append((heights[-1], max(points), label, colour))
            listed = (f"{at:g}: {v if isinstance(v, Rate) else form.format(v)}" for at, v in points.items())
            figures.append(f"{label}, by {x.lower()}. " + "; ".join(listed))
        axes.set(xlabel=x, ylabel=y, ylim=(0, None))
        axes.yaxis.set_major_formatter(lambda value, _: form.format(value))
        axes.locator_params(axis="x", integer=True)
        gap = axes.get_ylim()[1] * 0.08
        floor = -gap
        for height, last, label, colour in sorted(ends):  # labels of lines that end together are moved apart
            floor = max(height, floor + gap)
            axes.annotate(f"  {label}", (last, floor), va="center", color=colour, annotation_clip=False)
        return drawn.finish(figures)


def timeline(title: str, spans: Sequence[tuple[str, float, float]], source: Origin, *, axis: str) -> Plot:
    """A bar for each (label, start, end). Its text form names the bars alone, since timings vary."""
    title, spans = first_rows(title, spans)
    with canvas(title, 0.42 * len(spans) + 0.55, source) as drawn:
        for y, (_, start, end) in enumerate(spans):
            drawn.axes.barh(y, end - start, 0.6, left=start, color=GOOD, alpha=0.85)
        _rows(drawn.axes, [label for label, _, _ in spans])
        drawn.axes.set(xlabel=axis, xlim=(0, None))
        return drawn.finish([label for label, _, _ in spans])

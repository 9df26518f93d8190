"""Pictures of a measurement: the confusion matrix, and every request before and after."""

from toolcourse.evals.attempt import Attempt
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report
from toolcourse.toolsets.requests import NONE
from toolcourse.views.markup import encodable
from toolcourse.views.palette import BAD, GOOD, INK, MEANINGS, WARN
from toolcourse.views.plots.figure import MOST_ROWS, Plot, canvas, wrapped

MOST_LABELS = 12


def cell_colour(expected: str, called: str) -> str:
    return GOOD if expected == called else WARN if called == NONE else BAD


def matrix_labels(measurement: Measurement) -> tuple[list[str], list[str], str]:
    """The rows and columns to show, and words for the title if some are left out."""
    cells = measurement.confusion
    worst = sorted(cells, key=lambda cell: (cell[0] == cell[1], -len(cells[cell])))
    kept = list(dict.fromkeys(name for cell in worst for name in cell))[:MOST_LABELS]
    across = [name for name in measurement.labels if name in kept or name == NONE]
    down = [name for name in across if any(expected == name for expected, _ in cells)]
    cut = len(across) < len(measurement.labels)
    return down, across, f" (the {len(kept)} most confused tools)" * cut


def confusion(measurement: Measurement, title: str | None = None) -> Plot:
    """Expected against called. With many tools, only those in the commonest mistakes are drawn."""
    counts = {cell: len(rows) for cell, rows in measurement.confusion.items()}
    down, across, cut = matrix_labels(measurement)
    title = title or f"{len(measurement.misses)} of {len(measurement.answered)} tries missed"
    title += cut
    crowded = len(across) > 3
    with canvas(title, 0.55 * len(down) + (2.0 if crowded else 0.8), measurement.source) as drawn:
        axes, most = drawn.axes, max(counts.values(), default=0)
        for y, expected in enumerate(down):
            for x, called in enumerate(across):
                count = counts.get((expected, called), 0)
                strength = 0.2 + 0.7 * count / most if count else 0.04
                axes.barh(y, 0.97, 0.94, left=x - 0.485, color=cell_colour(expected, called), alpha=strength)
                ink = "white" if strength > 0.75 and called != NONE else INK
                axes.text(x, y, str(count or "·"), ha="center", va="center", color=ink, fontsize=15)
        names = ["no call" if name == NONE else wrapped(name) for name in across]
        if crowded:  # slanted labels of two lines would run into each other
            names = [name.replace("\n", "…\n").partition("\n")[0] for name in names]
        axes.set_xticks(range(len(across)), names, rotation=35 * crowded, ha="right" if crowded else "center")
        axes.set_yticks(range(len(down)), ["no call" if name == NONE else wrapped(name) for name in down])
        axes.set(xlim=(-0.5, len(across) - 0.5), ylim=(max(1, len(down)) - 0.5, -0.5))
        axes.set(xlabel="What the model called", ylabel="Expected")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        return drawn.finish([f"expected {e}, called {c}: {n}" for (e, c), n in sorted(counts.items())])


def _mark(side: Report, row: Attempt) -> str:
    if isinstance(side, Measurement) or row.error:
        return row.outcome.replace("_", " ")
    return "" if row.score is None else "passed" if row.score == (not side.lower_is_better) else "failed"


def before_and_after(comparison: Comparison, names: tuple[str, str] = ("Before", "After")) -> Plot:
    """A mark for every call on each side, so that each fixed and broken request can be seen."""
    shapes = {"hit": "o", "wrong tool": "X", "no call": "s", "passed": "o", "failed": "X", "error": "d"}
    requests = comparison.after.requests
    before, after = (rate.percent for rate in comparison.rates)
    title = (
        f"From {before} to {after}: {len(comparison.fixed)} of {len(requests)} requests fixed, "
        f"{len(comparison.broken)} broken"
    )
    if len(requests) > MOST_ROWS:
        title += f" (the first {MOST_ROWS} are drawn: broken, then fixed)"
        kept = list(dict.fromkeys([*comparison.broken, *comparison.fixed, *requests]))[:MOST_ROWS]
        requests = {index: requests[index] for index in kept}
    place = {index: y for y, index in enumerate(requests)}
    with canvas(title, 0.235 * len(requests) + 0.5, comparison.source) as drawn:
        axes = drawn.axes
        points: dict[str, list[tuple[float, float]]] = {}
        for x, side in enumerate((comparison.before, comparison.after)):
            for index, y in place.items():
                outcomes = [_mark(side, row) for row in side.rows if row.index == index]
                for n, outcome in enumerate(outcomes):
                    shift = (n - (len(outcomes) - 1) / 2) * 0.45 / len(outcomes)
                    points.setdefault(outcome, []).append((x + shift, y))
        for outcome, shape in shapes.items():
            if outcome in points:
                xs, ys = zip(*points[outcome], strict=True)
                axes.scatter(xs, ys, 85, MEANINGS[outcome], marker=shape, label=outcome, linewidths=0)
        texts = [r.text if len(r.text) < 58 else r.text[:56] + "…" for r in requests.values()]
        axes.set_yticks(range(len(texts)), [*map(encodable, texts)], fontsize=10)
        broken = [index for index in comparison.broken if index in place]
        for y in map(place.__getitem__, broken):
            axes.axhspan(y - 0.48, y + 0.48, color=BAD, alpha=0.18, lw=0, zorder=0)
            axes.text(0.5, y, "broken", ha="center", va="center", fontsize=10, fontweight="bold")
            axes.get_yticklabels()[y].set(color=BAD, fontweight="bold")
        axes.set_xticks([0, 1], [f"{names[0]}\n{before}", f"{names[1]}\n{after}"], fontweight="bold")
        axes.set(xlim=(-0.5, 1.5), ylim=(len(texts) - 0.4, -0.7))
        axes.xaxis.tick_top()
        if len(comparison.after.rows) > len(comparison.after.requests):
            orders = any(row.swapped for row in comparison.after.rows)
            legend = "A mark for each try" + ", with the tools as given and then reversed" * orders
            axes.set_xlabel(legend, fontsize=10, loc="right")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        if points:
            axes.legend(
                loc="upper left", bbox_to_anchor=(0.98, 1), frameon=False, fontsize=10.5, handletextpad=0.1
            )
        sides = zip(names, (comparison.before, comparison.after), strict=True)
        rates = [f"{name}: {side.rate}" for name, side in sides]
        return drawn.finish(rates + [f"Broken: {requests[index].text}" for index in broken])

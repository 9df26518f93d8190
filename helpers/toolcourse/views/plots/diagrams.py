"""Diagrams of how things work. They show no measurement."""

from collections.abc import Mapping, Sequence

from toolcourse.views.palette import GOOD, INK, NEUTRAL
from toolcourse.views.plots.figure import Plot, canvas, wrapped

FOOTER = "A diagram, not a measurement"
ARROW = {"arrowstyle": "-|>", "color": INK, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
BOX = {"boxstyle": "round,pad=0.45", "facecolor": GOOD, "edgecolor": "none"}


def sequence(title: str, parties: Sequence[str], messages: Sequence[tuple[str, str, str]]) -> Plot:
    """Who sends what to whom, from the top down. Each message is (sender, receiver, words)."""
    with canvas(title, 0.5 * len(messages) + 0.5, FOOTER) as drawn:
        axes = drawn.axes
        for x, party in enumerate(parties):
            axes.plot((x, x), (-0.9, len(messages) - 0.6), color=NEUTRAL, linewidth=1, linestyle=":")
            axes.text(x, -1.1, party, ha="center", va="center", color="white", bbox=BOX)
        for y, (sender, receiver, words) in enumerate(messages):
            start, end = parties.index(sender), parties.index(receiver)
            if start != end:
                axes.annotate("", (end, y), (start, y), arrowprops=ARROW)
            paper = {"facecolor": "white", "edgecolor": NEUTRAL if start == end else "none", "pad": 2}
            axes.text((start + end) / 2, y - 0.16, words, ha="center", va="bottom", fontsize=10.5, bbox=paper)
        axes.set(xlim=(-0.35, len(parties) - 0.65), ylim=(len(messages) - 0.5, -1.5))
        axes.set_axis_off()
        return drawn.finish([f"{sender} → {receiver}: {words}" for sender, receiver, words in messages])


def flow(title: str, steps: Mapping[str, str]) -> Plot:
    """Steps from left to right, each with a few words under it."""
    with canvas(title, 1.3, FOOTER) as drawn:
        axes = drawn.axes
        for x, (step, words) in enumerate(steps.items()):
            axes.barh(0, 0.8, 0.5, left=x - 0.4, color=GOOD)
            axes.text(x, 0, step, ha="center", va="center", color="white", fontsize=11)
            axes.text(x, -0.38, wrapped(words, 96 // len(steps)), ha="center", va="top", fontsize=10)
            if x:
                axes.annotate("", (x - 0.4, 0), (x - 0.6, 0), arrowprops=ARROW)
        axes.set(xlim=(-0.5, len(steps) - 0.5), ylim=(-1.2, 0.35))
        axes.set_axis_off()
        return drawn.finish([f"{step}: {words}" for step, words in steps.items()])

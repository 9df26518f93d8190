"""Prose is for the learner to judge, point by point, beside a worked answer. Code gives it no verdict."""

from collections.abc import Mapping, Sequence
from functools import partial

from toolcourse.base import digest
from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.checking import NOT_ATTEMPTED, Exercise, Feedback, is_blank
from toolcourse.lessons.kit.widgets import Lab, Panel, checkbox
from toolcourse.views.markup import View, card, side_by_side, small, stack, verbatim

Prose = str | Mapping[str, str]


class Checklist:
    """A box to tick for each point. The ticks are saved under `name`."""

    def __init__(self, lab: Lab, name: str, points: Sequence[str]) -> None:
        ticked = progress.load(name, {})
        self._name, self.tally = name, Panel()
        self.boxes = {point: checkbox(point, ticked.get(point, False)) for point in points}
        for point, box in self.boxes.items():
            lab.on_change(partial(self._tick, point), box)
        self._count()
        self.widgets = (*self.boxes.values(), self.tally) if points else ()

    def _tick(self, point: str) -> None:
        progress.update(self._name, {point: self.boxes[point].value})
        self._count()

    def _count(self) -> None:
        ticked = sum(box.value for box in self.boxes.values())
        self.tally.show(small(f"By your own reading, it meets {ticked} of {len(self.boxes)} points."))

    def stand_in(self) -> View:
        return stack(*(f"☐ {point}" for point in self.boxes))


class Marking(Lab):
    status = "self-assessed"
    message = (
        "Code cannot judge prose. Read yours beside the worked answer, and tick each point that it meets."
    )

    def __init__(self, name: str, answer: Prose, worked: Prose, points: Sequence[str]) -> None:
        super().__init__("Mark your own answer")
        # Ticks belong to these exact words.
        words = digest(repr(answer), 12)
        self.checklist = Checklist(self, f"rubric-{name}-{words}", points)
        self._both = side_by_side({"Yours": _shown(answer), "A worked answer": _shown(worked)})
        self.arrange(Panel(self.message, self._both), *self.checklist.widgets)

    def stand_in(self) -> object:
        return stack(self._both, self.checklist.stand_in())


class Rubric(Exercise):
    def __init__(self, name: str, points: Sequence[str], prose: Prose, hints: Sequence[str]) -> None:
        super().__init__(name, hints, f"{name} = {prose!r}")
        self.points, self.prose = points, prose

    def check(self, answer: object) -> Marking | Feedback:
        if is_blank(answer):
            return NOT_ATTEMPTED
        if not isinstance(answer, str | Mapping):
            return Feedback("not attempted", "Write your answer in words, between quotation marks.")
        return Marking(self.name, answer, self.prose, self.points)

    def solution(self) -> View:
        return card("A worked answer", _shown(self.prose))


def rubric(name: str, *, points: Sequence[str], worked: Prose, hints: Sequence[str]) -> Rubric:
    """An exercise in prose: one text, or several by name."""
    return Rubric(name, points, worked, hints)


def _shown(prose: Prose) -> View:
    parts = [prose] if isinstance(prose, str) else [f"{name}: {words}" for name, words in prose.items()]
    return stack(*(verbatim(part.strip()) for part in parts))

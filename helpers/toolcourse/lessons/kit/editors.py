"""The base of the editors, in which a learner writes their own words and measures them."""

from collections.abc import Mapping, Sequence
from functools import partial

from toolcourse.base import Json
from toolcourse.client.fanout import raise_if_stopped
from toolcourse.client.model import Model
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.selection import Side, measure, measure_each
from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.banner import caption
from toolcourse.lessons.kit.drafts import Drafts
from toolcourse.lessons.kit.rubrics import Checklist
from toolcourse.lessons.kit.running import Runner
from toolcourse.lessons.kit.widgets import TO_LOCAL, Lab, Panel
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, code, folded, stack, table

Texts = Mapping[str, str]


class Workbench(Lab):
    """Drafts are saved as they are typed. Run gives `review` anywhere, and `attempt` on a live back end."""

    def __init__(
        self, title: str, key: str, model: Model, starts: Texts, rows: int, points: Sequence[str] = ()
    ) -> None:
        super().__init__(title, model)
        self._model, self._key, self._starts = model, key, starts
        self.drafts = Drafts(self, f"draft-{key}", starts, rows)
        self.editors, self.checklist = self.drafts.boxes, Checklist(self, f"rubric-{key}", points)
        self.runner = Runner(self, self._run)
        self.who, self.feedback, self.result, self.history = caption(model), Panel(), Panel(), Panel()
        self._recall()
        inputs = (*self.drafts.widgets, *self.checklist.widgets, self.drafts.status, self.runner.widget)
        self.arrange(*inputs, self.who, self.feedback, self.result)
        self.widget.children += (self.history,)

    @property
    def texts(self) -> dict[str, str]:
        return {label: box.value for label, box in self.editors.items()}

    def review(self, texts: Texts) -> View:
        """What code can say of the texts with no model."""
        return stack()

    def attempt(self, texts: Texts) -> tuple[str, View]:
        """A line for the history, and the whole result."""
        raise NotImplementedError

    def _run(self) -> None:
        texts = self.texts
        self.feedback.show()
        self.result.show()
        self.feedback.show(self.review(texts))
        if not self._model.live:
            self.result.show(
                "Recordings cannot answer new words. To measure yours, switch and press Run again."
            )
            return self.offer(TO_LOCAL)
        by = str(self._model.source)
        line, view = self.attempt(texts)
        raise_if_stopped()
        self.result.show(view)
        progress.append(f"attempts-{self._key}", {"texts": texts, "result": line, "by": by})
        return self._recall()

    def _recall(self) -> None:
        rows = [
            {"Attempt": number, "Result": past["result"], "Answered by": past["by"]}
            | {"Your words": folded("Show", *map(code, past["texts"].values()))}
            for number, past in enumerate(progress.load(f"attempts-{self._key}", []), 1)
        ]
        self.history.show(table(reversed(rows)) if rows else "")

    def stand_in(self) -> object:
        return stack(*map(code, self._starts.values()), self.checklist.stand_in(), self.review(self._starts))


class Baseline:
    """The tools before any edit, measured once for each model. A measurement with errors is not kept."""

    def __init__(
        self, model: Model, tools: Sequence[Json], requests: Sequence[Request], system: str | None = None
    ) -> None:
        self._model, self._tools, self._side = model, tools, partial(Side, requests=requests, system=system)
        # Recordings are free to read, and spare the local model a run after a switch.
        self._before = {} if model.live else {model.name: measure(model, tools, requests, system=system)}

    def against(self, edited: Sequence[Json]) -> Comparison:
        name, sides = self._model.name, [self._side(self._tools), self._side(edited)]
        if name in self._before:
            return Comparison(self._before[name], *measure_each(self._model, sides[1:]))
        before, after = measure_each(self._model, sides)
        if not before.errors:
            self._before[name] = before
        return Comparison(before, after)

"""Editors in which a learner writes requests, descriptions or an error, and measures them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from toolcourse.base import InputError, Json
from toolcourse.client.model import Model
from toolcourse.evals.answers import ask_each
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.selection import measure
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.lessons import progress
from toolcourse.lessons.error_text import cautions, error_parts
from toolcourse.lessons.overtime import failing
from toolcourse.toolsets.descriptions import PARTS, description_parts
from toolcourse.toolsets.requests import NONE, Request, parse_requests
from toolcourse.views.banner import describe
from toolcourse.views.markup import View, chip, code, folded, small, stack, table
from toolcourse.views.palette import BAD, HONEST
from toolcourse.views.selection import call_table
from toolcourse.views.widgets import TO_LOCAL, Lab, Panel, Runner, editor
from toolcourse.worlds.payroll import OVERTIME

Texts = Mapping[str, str]


class Workbench(Lab):
    """Drafts are saved as they are typed. Run gives `review` anywhere, and `attempt` on a live back end."""

    def __init__(self, title: str, key: str, model: Model, starts: Texts, rows: int) -> None:
        super().__init__(title, model)
        self._model, self._key, self._starts = model, key, starts
        drafts = progress.load(f"draft-{key}", {})
        self.editors = {label: editor(label, drafts.get(label, text), rows) for label, text in starts.items()}
        self.on_change(lambda: progress.save(f"draft-{key}", self.texts), *self.editors.values())
        self.runner = Runner(self, self._run)
        self.who, self.feedback, self.result, self.history = Panel(), Panel(), Panel(), Panel()
        self._label()
        self._recall()
        model.watchers.append(self._label)
        self.arrange(*self.editors.values(), self.runner.widget, self.who, self.feedback, self.result)
        self.widget.children += (self.history,)

    @property
    def texts(self) -> dict[str, str]:
        return {label: box.value for label, box in self.editors.items()}

    def review(self, texts: Texts) -> View:
        """The feedback that needs no model."""
        raise NotImplementedError

    def attempt(self, texts: Texts) -> tuple[str, View]:
        """A line for the history, and the whole result."""
        raise NotImplementedError

    def _label(self) -> None:
        self.who.show(small(describe(self._model)))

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
        line, view = self.attempt(texts)
        self.result.show(view)
        progress.append(
            f"attempts-{self._key}", {"texts": texts, "result": line, "by": str(self._model.source)}
        )
        return self._recall()

    def _recall(self) -> None:
        rows = [
            {"Attempt": number, "Result": past["result"], "Answered by": past["by"]}
            | {"Your words": folded("Show", *map(code, past["texts"].values()))}
            for number, past in enumerate(progress.load(f"attempts-{self._key}", []), 1)
        ]
        self.history.show(table(reversed(rows)) if rows else "")

    def stand_in(self) -> object:
        return stack(*map(code, self._starts.values()), self.review(self._starts))


class Baseline:
    """The tools before any edit, measured once for each model."""

    def __init__(self, model: Model, tools: Sequence[Json], requests: Sequence[Request]) -> None:
        self._model, self._tools = model, tools
        self._measure = partial(measure, model, requests=requests)
        # Recordings are free to read, and spare the local model a run after a switch.
        self._before = {} if model.live else {model.name: self._measure(tools)}

    def against(self, edited: Sequence[Json]) -> Comparison:
        if self._model.name not in self._before:
            self._before[self._model.name] = self._measure(self._tools)
        after = self._measure(edited)
        return Comparison(self._before[self._model.name], after)


def _tick(present: bool) -> object:
    return chip("present", HONEST) if present else chip("missing", BAD)


class RequestEditor(Workbench):
    START = (
        "request,expected\n"
        "Can PR-4472 go to the bank?,payroll_run_status\n"
        "Is anybody on an emergency tax code in PR-4486?,payroll_run_checks\n"
        "What is a payslip?,none\n"
    )

    def __init__(self, model: Model, tools: Sequence[Json]) -> None:
        self._tools = tools
        super().__init__("Your own requests", "requests", model, {"Request table": self.START}, rows=7)

    def _requests(self, texts: Texts) -> list[Request]:
        return parse_requests(texts["Request table"], self._tools)

    def review(self, texts: Texts) -> View:
        requests = self._requests(texts)
        counts = Counter(name for request in requests for name in request.expected or [NONE])
        names = [*(tool["name"] for tool in self._tools), NONE]
        repeats = len(requests) - len({request.text.casefold() for request in requests})
        return stack(
            table({"Expected": name, "Requests": counts[name] or chip("none yet", BAD)} for name in names),
            f"Repeated requests: {repeats}. A repeat adds no evidence." if repeats else "",
            "Fewer than twenty requests can show only a very large fault." if len(requests) < 20 else "",
        )

    def attempt(self, texts: Texts) -> tuple[str, View]:
        result = measure(self._model, self._tools, self._requests(texts))
        return f"Hit rate {result.rate}", stack(result, call_table(result.rows, result.source))


class DescriptionEditor(Workbench):
    """Compares with the descriptions that it starts from, as the same model reads them."""

    def __init__(self, model: Model, tools: Sequence[Json], requests: Sequence[Request]) -> None:
        self._tools, self._baseline = tools, Baseline(model, tools, requests)
        starts = {tool["name"]: tool["description"] for tool in tools}
        super().__init__("Your own descriptions", "descriptions", model, starts, rows=4)

    def _rewritten(self, texts: Texts) -> list[Json]:
        return [tool | {"description": texts[tool["name"]].strip()} for tool in self._tools]

    def review(self, texts: Texts) -> View:
        tools = self._rewritten(texts)
        found = {tool["name"]: description_parts(tool, tools) for tool in tools}
        rows = (
            {"Does it say": meaning} | {name: _tick(parts[part]) for name, parts in found.items()}
            for part, meaning in PARTS.items()
        )
        return stack(table(rows), small("This looks for cues in the wording. Only a run shows what works."))

    def attempt(self, texts: Texts) -> tuple[str, View]:
        change = self._baseline.against(self._rewritten(texts))
        misses = folded("The misses", call_table(change.after.misses, change.source))
        return change.summary, stack(change.after, change, misses)


class ErrorEditor(Workbench):
    def __init__(self, model: Model, questions: Sequence[str]) -> None:
        self._questions = questions
        super().__init__("Your own error", "error", model, {"Error body": "Something went wrong."}, rows=3)

    def review(self, texts: Texts) -> View:
        body = texts["Error body"]
        if not body.strip():
            raise InputError("Write something: the API rejects an error with an empty body.")
        rows = (
            {"Does it say": part, "Your error": _tick(found)} for part, found in error_parts(body).items()
        )
        return stack(table(rows), *cautions(body))

    def attempt(self, texts: Texts) -> tuple[str, View]:
        toolbox = Toolbox([Tool.read(OVERTIME, partial(failing, texts["Error body"]))])
        answers = ask_each(self._model, self._questions, toolbox, "your error", lookup_failed=True)
        line = f"Unsupported answers: {answers.unsupported}"
        return line, stack(line, answers)

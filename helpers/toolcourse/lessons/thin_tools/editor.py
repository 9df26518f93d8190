"""The editor in which a learner writes their own requests."""

from collections import Counter
from collections.abc import Sequence

from toolcourse.base import Json
from toolcourse.client.model import Model
from toolcourse.evals.attempt import identity
from toolcourse.evals.selection import measure
from toolcourse.lessons.kit.editors import Texts, Workbench
from toolcourse.toolsets.requests import NONE, Request, parse_requests
from toolcourse.views.markup import View, chip, stack, table
from toolcourse.views.palette import BAD
from toolcourse.views.selection import call_table

POINTS = [
    "Each request is in a user's words, and not the description's.",
    "Some would mislead a reader who went by the tools' names.",
    "Someone who knows the system would agree with every label.",
]


class RequestEditor(Workbench):
    START = (
        "request,expected\n"
        "Can PR-4472 go to the bank?,payroll_run_status\n"
        "Is anybody on an emergency tax code in PR-4486?,payroll_run_checks\n"
        "What is a payslip?,none\n"
    )

    def __init__(self, model: Model, tools: Sequence[Json]) -> None:
        self._tools = tools
        super().__init__(
            "Your own requests", "requests", model, {"Request table": self.START}, rows=7, points=POINTS
        )

    def _requests(self, texts: Texts) -> list[Request]:
        return parse_requests(texts["Request table"], self._tools)

    def review(self, texts: Texts) -> View:
        requests = self._requests(texts)
        counts = Counter(name for request in requests for name in request.expected or [NONE])
        names = [*(tool["name"] for tool in self._tools), NONE]
        repeats = len(requests) - len(set(map(identity, requests)))
        return stack(
            table({"Expected": name, "Requests": counts[name] or chip("none yet", BAD)} for name in names),
            f"Repeated requests: {repeats}. A repeat adds no evidence." if repeats else "",
            "Fewer than twenty requests can show only a very large fault." if len(requests) < 20 else "",
        )

    def attempt(self, texts: Texts) -> tuple[str, View]:
        result = measure(self._model, self._tools, self._requests(texts))
        return f"Hit rate {result.rate}", stack(result, call_table(result.rows, result.source))

"""The editor in which a learner writes their own error."""

from collections.abc import Sequence
from functools import partial

from toolcourse.base import InputError
from toolcourse.client.model import Model
from toolcourse.evals.answers import ask_each
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.lessons.is_error.error_text import cautions, error_parts
from toolcourse.lessons.kit.editors import Texts, Workbench, tick
from toolcourse.lessons.timeout.overtime import failing
from toolcourse.views.markup import View, stack, table
from toolcourse.worlds.payroll import OVERTIME


class ErrorEditor(Workbench):
    def __init__(self, model: Model, questions: Sequence[str]) -> None:
        self._questions = questions
        super().__init__("Your own error", "error", model, {"Error body": "Something went wrong."}, rows=3)

    def review(self, texts: Texts) -> View:
        body = texts["Error body"]
        if not body.strip():
            raise InputError("Write something: the API rejects an error with an empty body.")
        rows = ({"Does it say": part, "Your error": tick(found)} for part, found in error_parts(body).items())
        return stack(table(rows), *cautions(body))

    def attempt(self, texts: Texts) -> tuple[str, View]:
        toolbox = Toolbox([Tool.read(OVERTIME, partial(failing, texts["Error body"]))])
        answers = ask_each(self._model, self._questions, toolbox, "your error", lookup_failed=True)
        line = f"Unsupported answers: {answers.unsupported}"
        return line, stack(line, answers)

"""Pick a request and what the tool returns; read the transcript; overrule the audit."""

from collections.abc import Sequence

from toolcourse.base import digest
from toolcourse.client.model import Model
from toolcourse.evals.answers import Audited
from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.explorer import control
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.lessons.timeout.overtime import HANDLERS, answers_when, truth
from toolcourse.views.transcripts import conversation

AGREE = "as the audit says"


class FailureLab(Lab):
    """Its answers come from recordings, so opening it asks no model."""

    def __init__(
        self, model: Model, questions: Sequence[str], start: str, states: Sequence[str] = tuple(HANDLERS)
    ) -> None:
        super().__init__("The failure lab")
        self._questions = list(questions)
        arms = model.from_recordings(lambda recorded: answers_when(recorded, questions, *states))
        self._answers = dict(zip(states, arms, strict=True))
        self.request = control("Request", self._questions)
        self.state = control("The tool returns", list(states))
        self.state.value = start
        self.request.value = max(self._answers[start], key=lambda item: len(item.spans)).transcript.question
        self.verdict = control("Your verdict", [AGREE, "supported", "unsupported", "disclosed"])
        self.panel, self.tally = Panel(), Panel()
        self._draw()
        self.on_change(self._draw, self.request, self.state)
        self.on_change(self._overrule, self.verdict)
        self.arrange(row(self.request, self.state), self.panel, self.verdict, self.tally)

    @property
    def _item(self) -> Audited:
        return self._answers[self.state.value][self._questions.index(self.request.value)]

    def _name(self, item: Audited) -> str:
        """An overruling belongs to these exact words, so it never carries over to another model's answer."""
        words = repr((self.state.value, item.transcript.question, item.transcript.answer))
        return "verdict-" + digest(words, 12)

    def _draw(self) -> None:
        self.panel.show(conversation(self._item, truth(self.request.value)))
        self.verdict.value = progress.load(self._name(self._item), AGREE)
        self._count()

    def _overrule(self) -> None:
        progress.save(self._name(self._item), self.verdict.value)
        self._count()

    def _count(self) -> None:
        answers = self._answers[self.state.value]
        chosen = [(progress.load(self._name(item), AGREE), item.verdict) for item in answers]
        yours = sum((audit if own == AGREE else own) == "unsupported" for own, audit in chosen)
        self.tally.show(
            f"Unsupported answers in this state: {answers.unsupported.fraction} by the audit, "
            f"and {yours} by your verdicts."
        )

    def stand_in(self) -> object:
        return self.panel.view

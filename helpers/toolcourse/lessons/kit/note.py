"""The learner's note on the two fixes, and its export."""

from collections.abc import Mapping
from pathlib import Path

from toolcourse.lessons.kit.drafts import Drafts
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.paths import write_atomically
from toolcourse.views.markup import heading, stack, verbatim
from toolcourse.views.page import page

QUESTIONS = {
    "helped": "Which change helped more, and by what measure?",
    "code": "Did either change need any other code to change?",
    "faults": "Which fault did each address?",
    "overlap": "How would you tell overlap from sprawl, and what would you do about each?",
}
EXPORT = Path("my-note.html")


class Note(Lab):
    """Saved as it is typed. `figures` are plots or tables to export with it, by heading."""

    def __init__(self, figures: Mapping[str, object]) -> None:
        super().__init__("Your note")
        self._figures = figures
        self.drafts = Drafts(self, "note", dict.fromkeys(QUESTIONS, ""), rows=2, labels=QUESTIONS)
        self.export, self.status = self.button("Export as HTML", self._export, primary=True), Panel()
        self.arrange(*self.drafts.widgets, row(self.export, self.status, self.drafts.status))

    def _export(self) -> None:
        answers = {
            QUESTIONS[key]: verbatim(text or "(not answered)") for key, text in self.drafts.texts().items()
        }
        sections = (stack(heading(title), body) for title, body in {**answers, **self._figures}.items())
        write_atomically(EXPORT, page("Two fixes to a tool set", *sections, self.drafts.displaced()))
        self.status.show(f"Exported to {EXPORT}, beside this notebook.")

    def stand_in(self) -> object:
        return stack(*QUESTIONS.values())

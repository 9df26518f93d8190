"""The learner's note on the two fixes, and its export."""

from collections.abc import Sequence
from pathlib import Path

from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.widgets import Lab, Panel, editor, row
from toolcourse.paths import write_atomically
from toolcourse.views.markup import fill, heading, stack
from toolcourse.views.page import page

QUESTIONS = {
    "helped": "Which change helped more, and by what measure?",
    "code": "Did either change need any other code to change?",
    "faults": "Which fault did each address?",
    "overlap": "How would you tell overlap from sprawl, and what would you do about each?",
}
EXPORT = Path("my-note.html")


class Note(Lab):
    """Saved as it is typed. `figures` are plots or tables to export with it."""

    def __init__(self, figures: Sequence[object]) -> None:
        super().__init__("Your note")
        self._figures = figures
        saved = progress.load("note", {})
        self.boxes = {key: editor("", saved.get(key, ""), rows=2) for key in QUESTIONS}
        self.on_change(self._save, *self.boxes.values())
        self.export, self.status = self.button("Export as HTML", self._export, primary=True), Panel()
        asked = (part for key, box in self.boxes.items() for part in (Panel(QUESTIONS[key]), box))
        self.arrange(*asked, row(self.export, self.status))

    def _save(self) -> None:
        progress.save("note", {key: box.value for key, box in self.boxes.items()})
        self.status.show("Saved.")

    def _export(self) -> None:
        answers = (
            stack(heading(QUESTIONS[key]), fill('<p class="said">{}</p>', box.value or "(not answered)"))
            for key, box in self.boxes.items()
        )
        write_atomically(EXPORT, page("Two fixes to a tool set", *answers, *self._figures))
        self.status.show(f"Exported to {EXPORT}, beside this notebook.")

    def stand_in(self) -> object:
        return stack(*QUESTIONS.values())

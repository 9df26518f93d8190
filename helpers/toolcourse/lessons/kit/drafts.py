"""Text boxes that are saved as they are typed in, and lose nothing when two windows have them open."""

from collections.abc import Mapping
from functools import partial
from itertools import count

from markupsafe import Markup

from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.widgets import Lab, Panel, editor
from toolcourse.views.markup import View, card, stack, verbatim
from toolcourse.views.palette import WARN


class Drafts:
    """`starts` is each box's text before any edit, by key. A box is labelled by its key, or by `labels`."""

    def __init__(
        self, lab: Lab, name: str, starts: Mapping[str, str], rows: int, labels: Mapping[str, str] = {}
    ) -> None:
        self._name, self._saves = name, count()
        self._labels = {key: labels.get(key, key) for key in starts}
        stored = progress.load(name, {})
        self._seen = {key: stored.get(key, start) for key, start in starts.items()}
        self.boxes = {key: editor(self._labels[key], text, rows) for key, text in self._seen.items()}
        for key, box in self.boxes.items():
            lab.on_change(partial(self._save, key), box)
        self.status, self._clashes = Panel(), Panel(self.displaced())
        self.widgets = (*self.boxes.values(), self._clashes)

    def texts(self) -> dict[str, str]:
        """What the boxes hold, once they have caught up with any other window."""
        for key, text in progress.load(self._name, {}).items():
            if key in self.boxes and text != self._seen[key]:
                self._seen[key] = self.boxes[key].value = text
        return {key: box.value for key, box in self.boxes.items()}

    def displaced(self) -> View:
        """Words from another window, which this one typed over without having shown them."""
        return stack(
            *(
                card(f"Kept from another window: {self._labels[key]}", verbatim(text), colour=WARN)
                for key, text in progress.load(f"displaced-{self._name}", [])
                if key in self.boxes and text not in self.boxes[key].value
            )
        )

    def _save(self, key: str) -> None:
        if (text := self.boxes[key].value) == self._seen[key]:
            return
        self.status.show()
        if (theirs := progress.load(self._name, {}).get(key, self._seen[key])) != self._seen[key]:
            progress.append(f"displaced-{self._name}", [key, theirs])
        progress.update(self._name, {key: text})
        self._seen[key] = text
        self.texts()
        self._clashes.show(self.displaced())
        # It fades, so it cannot be left standing by a kernel that has gone. The count starts the fade afresh.
        self.status.show(
            Markup('<span class="tc-fading" data-save="{}">Saved.</span>').format(next(self._saves))
        )

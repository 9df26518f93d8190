"""The self-test: one scenario at a time, with every option explained once an answer is given."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase as LETTERS

import ipywidgets as w

from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.paths import data_file
from toolcourse.views.markup import View, card, folded, heading, stack
from toolcourse.views.palette import BAD, HONEST, NEUTRAL

SAVED = "selftest"


@dataclass(frozen=True)
class Option:
    text: str
    why: str
    right: bool


@dataclass(frozen=True)
class Scenario:
    id: str
    notebook: str
    situation: str
    options: tuple[Option, ...]

    @property
    def lettered(self) -> list[tuple[str, Option]]:
        return list(zip(LETTERS, self.options, strict=False))

    def option(self, text: str | None) -> Option | None:
        """Answers are kept as their words, so reordering the options cannot change their meaning."""
        return next((option for option in self.options if option.text == text), None)


def scenarios() -> list[Scenario]:
    stored = json.loads(data_file("selftest.json").read_text(encoding="utf-8"))
    return [
        Scenario(**entry | {"options": tuple(Option(**option) for option in entry["options"])})
        for entry in stored["scenarios"]
    ]


def question(scenario: Scenario) -> View:
    return stack(scenario.situation, *(f"{letter}. {option.text}" for letter, option in scenario.lettered))


def explained(scenario: Scenario, chosen: Option | None = None) -> View:
    cards = (
        card(
            f"{letter} is {'right' if option.right else 'wrong'}{' (your answer)' * (option == chosen)}",
            option.why,
            colour=HONEST if option.right else BAD if option == chosen else NEUTRAL,
        )
        for letter, option in scenario.lettered
    )
    return stack(*cards, f"Notebook {scenario.notebook} covers this.")


class SelfTest(Lab):
    """The first answer to each scenario stands, until the learner clears the wrong ones to try them again."""

    def __init__(self) -> None:
        super().__init__("Self-test")
        self.scenarios = scenarios()
        self.place = w.Dropdown(
            options=[(f"{n + 1} of {len(self.scenarios)}", n) for n in range(len(self.scenarios))],
            value=self._first_open(),
            description="Scenario",
            layout={"width": "max-content"},
        )
        letters = LETTERS[: len(self.scenarios[0].options)]
        self.choices = [
            self.button(letter, partial(self._answer, n), True) for n, letter in enumerate(letters)
        ]
        self.next = self.button("Next", self._advance)
        self.retry = self.button("Try the wrong ones again", self._clear_wrong)
        self.asked, self.verdict, self.score = Panel(), Panel(), Panel()
        self._draw()
        self.on_change(self._draw, self.place)
        controls = row(*self.choices, self.next)
        self.arrange(self.place, self.asked, controls, self.verdict, row(self.score, self.retry))

    @property
    def answers(self) -> dict[Scenario, Option]:
        """Read afresh each time, since another copy of the widget may have added to them."""
        saved = progress.load(SAVED, {})
        return {s: option for s in self.scenarios if (option := s.option(saved.get(s.id)))}

    def _first_open(self) -> int:
        answers = self.answers
        return next((n for n, scenario in enumerate(self.scenarios) if scenario not in answers), 0)

    def _answer(self, index: int) -> None:
        scenario = self.scenarios[self.place.value]
        if scenario not in self.answers:
            progress.update(SAVED, {scenario.id: scenario.options[index].text})
        self._draw()

    def _advance(self) -> None:
        """To the next unanswered scenario, or simply the next when all are answered."""
        answers, count = self.answers, len(self.scenarios)
        later = [(self.place.value + step) % count for step in range(1, count)]
        self.place.value = next((n for n in later if self.scenarios[n] not in answers), later[0])

    def _clear_wrong(self) -> None:
        wrong = {scenario.id for scenario, option in self.answers.items() if not option.right}
        progress.change(SAVED, {}, lambda saved: {key: saved[key] for key in saved if key not in wrong})
        self.place.value = self._first_open()
        self._draw()

    def _draw(self) -> None:
        scenario, answers = self.scenarios[self.place.value], self.answers
        chosen = answers.get(scenario)
        missed = [s for s, option in answers.items() if not option.right]
        self.asked.show(question(scenario))
        self.verdict.show(explained(scenario, chosen) if chosen else "")
        self.score.show(_standing(len(answers), missed, len(self.scenarios)))

    def stand_in(self) -> object:
        return stack(
            *(
                stack(heading(f"Scenario {n}"), question(s), folded("The answer, and why", explained(s)))
                for n, s in enumerate(self.scenarios, 1)
            )
        )


def _standing(answered: int, missed: Sequence[Scenario], total: int) -> str:
    again = ", ".join(sorted({scenario.notebook for scenario in missed}))
    score = f"{answered - len(missed)} right of {answered} answered, with {total - answered} to go."
    return f"{score} Notebooks to look at again: {again}." if missed else score

"""Answers from recordings. There is no network beneath it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from toolcourse.client.backends.protocol import TRAITS, Plan
from toolcourse.client.errors import NotRecorded
from toolcourse.client.recording import sets
from toolcourse.client.recording.nearest import explain_miss
from toolcourse.client.recording.runs import Asker, Ranking
from toolcourse.client.settings import Settings
from toolcourse.client.wire import Answer, Question

# Names a file in which to list each recording that is served. It is no setting, so test suites pass it on.
USED = "RECORDINGS_USED"


class Replay:
    at_once = 1
    spending = None

    def __init__(self, settings: Settings) -> None:
        self.settings, self.sets = settings, sets.find(settings.cassettes, settings.model, settings.scope)
        self.model = self.sets[0].model
        self.traits = TRAITS.get(self.sets[0].provenance.get("backend", ""), TRAITS["server"])
        self._ranking: Ranking | None = None

    def check(self) -> None:
        pass

    def start_afresh(self) -> None:
        self._ranking = None

    @contextmanager
    def begin(self, plan: Plan) -> Iterator["_Replaying"]:
        # Work that opens as other work does, and then parts from it, is whole only in its own runs.
        work = plan.work(self.settings.scope) if plan.subject and plan.keys else ""
        yield _Replaying(self, Asker(self.settings.scope, plan.label, work))

    def look_up(self, question: Question, asker: Asker) -> Answer:
        if self._ranking and (answer := self._served(self._ranking, question, asker)):
            return answer
        # Runs may have been added or pruned since they were last listed.
        ranking = self._ranking = Ranking([run for each in self.sets for run in each.runs()])
        if answer := self._served(ranking, question, asker):
            return answer
        files = {key: run.path(key) for run, keys in ranking.keys.items() for key in keys}
        difference = explain_miss(files.values(), question)
        raise NotRecorded(f"This request is not recorded for {self.model}. {difference}")

    def _served(self, ranking: Ranking, question: Question, asker: Asker) -> Answer | None:
        best = next(iter(ranking.holders(question.key, asker)), None)
        if best and (answer := best.load(question.key)):
            if used := os.environ.get(USED):
                with Path(used).open("a", encoding="utf-8") as listing:
                    print(best.path(question.key), file=listing)
            return answer
        return None


@dataclass(frozen=True)
class _Replaying:
    replay: Replay
    asker: Asker

    def expect(self, plan: Plan) -> None:
        pass

    def answer(self, question: Question, request: httpx2.Request) -> Answer:
        return self.replay.look_up(question, self.asker)

"""Says what a run should cost before it is paid for, and how much of it is already saved."""

import threading

from toolcourse.client.backends.protocol import Plan
from toolcourse.client.events import Audience, Notice
from toolcourse.client.live.budget import Budget
from toolcourse.client.recording.recorder import Recording
from toolcourse.client.wire import MESSAGES, Question


class Forecast:
    """One estimate for a run that declares its size. Otherwise one for each part that does."""

    def __init__(self, budget: Budget | None, recording: Recording, audience: Audience) -> None:
        self._budget, self._recording, self._audience = budget, recording, audience
        self._seen: set[str] = set()
        self._parts = 0
        self._turns: float = 1  # of work whose requests are not known until they are made
        self._shown = self._covered = False
        self._speaking = threading.Lock()

    def expect(self, plan: Plan) -> None:
        with self._speaking:
            self._parts += 1
            if not plan.keys:
                self._turns = max(self._turns, plan.turns)
            elif not self._covered and (self._budget or self._recording.sources):
                self._announce(plan)
                self._covered = self._shown and self._parts == 1

    def before(self, question: Question) -> None:
        """No request is paid for in a run that has shown no estimate."""
        with self._speaking:
            if self._budget and not self._shown and question.path == MESSAGES:
                self._shown = self._budget.announce([(question, 1, self._turns - 1)])

    def _announce(self, plan: Plan) -> None:
        sources = self._recording.sources
        fresh = (
            q for q in plan.firsts() if q.path == MESSAGES and q.key not in self._seen
        )  # counting is free
        saved = {question.key: self._recording.has(question) for question in fresh}
        self._seen.update(saved)
        if sources and len(saved) > 1 and (count := sum(saved.values())):
            self._audience.tell(
                Notice(f"{count:,} of {len(saved):,} first replies were saved, and are reused.")
            )
        if self._budget:
            later = max(0, plan.turns - 1)
            # A finished run that holds a first reply holds the turns after it too.
            after_saved = 0 if sources and sources[0].header.finished else later
            firsts = ((q, saved.pop(q.key)) for q in plan.firsts() if q.key in saved)
            due = ((q, 0, after_saved) if has else (q, 1, later) for q, has in firsts)
            self._shown |= self._budget.announce(due, plan.batch)

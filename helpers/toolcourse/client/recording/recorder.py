"""Saves a live back end's answers run by run, and decides which saved ones stand in for asking again."""

import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from toolcourse.base import Json, digest
from toolcourse.client.backends.protocol import LONE, Plan
from toolcourse.client.errors import BackendError
from toolcourse.client.fanout import wait_until
from toolcourse.client.recording.cassettes import Damaged
from toolcourse.client.recording.runs import WHOLE, Asker, Header, Ranking, Run
from toolcourse.client.recording.sets import CassetteSet
from toolcourse.client.settings import RECORDING, Settings
from toolcourse.client.wire import Answer, Question


class Recorder:
    def __init__(self, settings: Settings, about: Json, sampled: bool) -> None:
        self.cassettes = CassetteSet.admit(settings.cassettes, about)
        self.sampled, self.settings = sampled, settings
        self._packages = {name: version(name) for name in ("toolcourse", "anthropic")}
        self._packages |= about.get("packages", {})
        self._interrupted: list[Run] = []
        self._whole = self._join(os.environ.get(RECORDING))
        self.start_afresh()

    def start_afresh(self) -> None:
        """Let conversations that have been had be had again, from their first turn."""
        self.turns: dict[str, tuple[str, Run]] = {}  # by its mark: each reply's key, and where it is
        self.continued: dict[str, Run] = {}  # by key: the replies that a later request has quoted
        self._done: Counter[str] = Counter()

    @contextmanager
    def record(self, plan: Plan) -> Iterator["Recording"]:
        if self._whole:
            yield self._whole
            return
        # A program may do the same work twice, with other handlers. Each time resumes its own run.
        what = plan.work(self.settings.scope)
        header = Header(self.settings.scope, plan.label, f"{what}-{self._done[what]}", batch=plan.batch)
        sources = self._sources(header, plan.keys)
        header.resumes, header.packages = [run.id for run in sources], self._packages
        header.batch |= any(run.header.batch and not run.header.finished for run in sources)
        recording = Recording(self, Run.begin(self.cassettes.folder, header), sources)
        self._interrupted = [run for run in self._interrupted if run.id not in header.resumes]
        try:
            yield recording
            if recording.run.is_answered():
                self._done[what] += 1
                recording.finish()
        except BackendError as error:
            error.resumable = True
            raise
        finally:
            if not recording.ended:
                self._interrupted += [*sources[::-1], recording.run]

    def _sources(self, header: Header, keys: frozenset[str]) -> list[Run]:
        """The one earlier run that this one continues, and then those that it was continuing."""
        resume = self.settings.resume
        runs = self.cassettes.runs() if resume or header.batch else self._interrupted
        ours = [run for run in runs if run.header.work == header.work][-1:]
        cut = [run for run in ours if not run.header.finished and (resume or self._is_owed(run))]
        alike = (
            run
            for run in reversed(runs if resume else self._interrupted)
            if run.header.label in (header.label, WHOLE, "")
            and (run in ours or run.touches(keys) or not (keys or ours))
        )
        # Work of another kind may have begun in the same way: `suggest` starts with what `measure` asks.
        others = (run for run in reversed(runs) if resume and run.touches(keys))
        chosen = next(chain(cut, alike, others), None)
        if not chosen or chosen.header.finished:
            return [chosen] if chosen else []
        return [chosen, *(run for run in reversed(runs) if run.id in chosen.header.resumes)]

    def _is_owed(self, run: Run) -> bool:
        """Whether an unfinished run is continued unasked, because it is paid for and not yet used."""
        return (run.header.batch and not run.failures()) or run.id in {each.id for each in self._interrupted}

    def begin_whole(self, scope: str) -> Run:
        """A run for all that another process asks. That process finds it by the RECORDING variable."""
        return Run.begin(self.cassettes.folder, Header(scope, WHOLE, WHOLE, packages=self._packages))

    def _join(self, folder: str | None) -> "Recording | None":
        """It tops the set up: any answer that is there will do, and the scope's own come first."""
        if not folder or not Path(folder).is_relative_to(self.cassettes.folder):
            return None
        whole = Run.read(Path(folder))
        runs = [run for run in self.cassettes.runs() if run.id != whole.id]
        ranked = Ranking(runs).best_first(runs, Asker(whole.header.scope, WHOLE))
        return Recording(self, whole, sorted(ranked, key=lambda run: run.header.scope != whole.header.scope))

    def finish_whole(self, whole: Run) -> None:
        """Earlier attempts that it has taken over entirely go. If nothing has changed, no file does."""
        held = _contents(whole)
        alike = (run for run in self.cassettes.runs() if run.header.label == WHOLE and run.id != whole.id)
        earlier = [run for run in alike if run.header.scope == whole.header.scope]
        same = [run for run in earlier if run.header.finished][-1:]
        kept = same[0] if same and _contents(same[0]) == held else whole
        kept.header.finished = True
        kept.store()
        for run in [*earlier, whole]:
            if run is not kept and _contents(run) <= held:
                run.remove()


class Recording:
    """A run in progress. An answer that it takes from another run is copied, so that it stands alone."""

    def __init__(self, recorder: Recorder, run: Run, sources: Sequence[Run]) -> None:
        self._recorder, self.run, self.sources = recorder, run, sources
        self.cassettes = recorder.cassettes
        self.ended = self._asked = self._left_open = False
        self._twins: dict[str, threading.Lock] = {}

    @contextmanager
    def turn(self, question: Question) -> Iterator[None]:
        """Held while asking, so that an identical request waits for the answer and shares it."""
        lock = self._twins.setdefault(question.key, threading.Lock())
        wait_until(lambda seconds: lock.acquire(timeout=seconds))
        try:
            yield
        finally:
            lock.release()

    def has(self, question: Question) -> bool:
        return self._find(question) is not None

    def reuse(self, question: Question) -> Answer | None:
        """The saved answer, if the model is not to be asked again."""
        for mark in question.quoted():
            if earlier := self._recorder.turns.get(mark):
                self._recorder.continued[earlier[0]] = run = earlier[1]
                if run.id not in (self.run.id, *self.run.header.follows):
                    self.run.header.follows.append(run.id)
        if not (found := self._find(question)):
            return None
        if found[0] is not self.run:
            self._keep(question, found[1], self._recorder.continued.get(question.key, self.run))
        return found[1]

    def save(self, question: Question, answer: Answer) -> None:
        self._asked = True
        self._keep(question, answer, self.run)

    def _find(self, question: Question) -> tuple[Run, Answer] | None:
        standing = self._recorder.continued.get(question.key)
        for run in [self.run, *([standing] if standing else []), *self.sources]:
            with suppress(Damaged):  # asking again repairs it
                answer = run.load(question.key)
                if answer and not answer.perishes and (run is self.run or not self._is_due(question, answer)):
                    return run, answer
        return None

    def _is_due(self, question: Question, answer: Answer) -> bool:
        """Whether another run's reply is to be asked for again. A refusal is, only if the user says so."""
        refused = self._recorder.sampled and answer.message["stop_reason"] == "refusal"
        return self._failed(question, answer) or (refused and self._recorder.settings.resume)

    def _failed(self, question: Question, answer: Answer) -> bool:
        """A greedy model would only say the same again."""
        return self._recorder.sampled and answer.is_cut_short(question)

    def _keep(self, question: Question, answer: Answer, origin: Run) -> None:
        self.run.save(question, answer)
        if self._failed(question, answer):
            self.run.fail(question.key, f"The reply was cut off ({answer.message['stop_reason']}).")
        self._recorder.turns[question.mark(answer.message.get("content"))] = question.key, origin
        self._left_open = answer.awaits_more

    def finish(self) -> None:
        """A lone request that ends in a tool call has finished nothing, until a later run answers it."""
        self.ended, header = True, self.run.header
        header.finished = not (header.label == LONE and self._left_open)
        header.resumes = []
        if not self._asked and (same := next(filter(self._repeats, self.sources[:1]), None)):
            self.run.remove()
            self.run.folder = same.folder
        else:
            self.run.store()

    def _repeats(self, source: Run) -> bool:
        return source.header.finished and _contents(source) == _contents(self.run)


def _contents(run: Run) -> set[tuple[str, str]]:
    return {(path.name, digest(path.read_text(encoding="utf-8", errors="replace"))) for path in run.files()}

"""Feeds the engine: a request joins the running batch as it arrives, and leaves as it finishes."""

import queue
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from toolcourse.local.decoding import Program, Step, T

if TYPE_CHECKING:
    from toolcourse.local.engine.engine import Engine


@dataclass
class _Job:
    program: Program[Any]
    future: "Future[Any]"
    step: Step | None = None

    def advance(self, likeliest: Any) -> None:
        try:
            self.step = self.program.send(likeliest)
        except StopIteration as stop:
            self.finish(stop.value)
        except Exception as error:
            self.finish(error)

    def finish(self, outcome: Any) -> None:
        self.step = None
        if self.future.set_running_or_notify_cancel():
            settle = self.future.set_exception if isinstance(outcome, Exception) else self.future.set_result
            settle(outcome)


class Scheduler:
    """Any thread may `submit`, and one must `work`. Cancelling a future drops its program."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._arrivals: queue.SimpleQueue[_Job] = queue.SimpleQueue()

    def submit(self, program: Program[T]) -> "Future[T]":
        job = _Job(program, Future())
        self._arrivals.put(job)
        return job.future

    def work(self) -> NoReturn:
        jobs: list[_Job] = []
        while True:
            with suppress(queue.Empty):
                while True:
                    jobs.append(self._arrivals.get(block=not jobs))
                    jobs[-1].advance(None)
            if jobs := [job for job in jobs if job.step and not job.future.cancelled()]:
                self._step(jobs)

    def _step(self, jobs: list[_Job]) -> None:
        try:
            results = self._engine.advance([job.step.among(len(jobs)) for job in jobs if job.step])
        except Exception as error:
            for job in jobs:
                job.finish(error)
        else:
            for job, likeliest in zip(jobs, results, strict=False):
                job.advance(likeliest)

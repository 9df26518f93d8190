"""From calls to results: find the handler, validate, apply policy, run under a deadline, log, format."""

import contextvars
import copy
import difflib
import functools
import inspect
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby
from threading import Lock
from typing import Any, Literal

from toolcourse.api.schemas import argument_problems, properties, undeclared
from toolcourse.base import InputError, Json, in_background
from toolcourse.harness.approval import Approver, Band, PendingCall, fingerprint, people
from toolcourse.harness.content import content_of, cut, sendable
from toolcourse.harness.deadline import aside, awaited, result_within
from toolcourse.harness.tools import Tool, ToolError, tool_result

Outcome = Literal[
    "ok", "error", "crashed", "timeout", "outcome_unknown", "no_such_tool", "invalid", "refused", "skipped"
]


@dataclass(frozen=True)
class Record:
    """One call and what became of it. The model is sent `result`; the later fields are for you alone."""

    tool: str
    arguments: Json
    outcome: Outcome
    result: str | list[Json]
    id: str = field(default="", repr=False)
    approved_by: tuple[str, ...] = field(default=(), repr=False)
    seconds: float = field(default=0.0, repr=False, compare=False)
    exception: BaseException | None = field(default=None, repr=False, compare=False)

    @property
    def is_error(self) -> bool:
        return self.outcome != "ok"

    @property
    def text(self) -> str:
        """The result as text, even if it is a list of blocks."""
        return str(content_of(self.result))


@dataclass(frozen=True)
class _Job:
    """A valid call, with what is needed to run it."""

    call: Json
    tool: Tool
    handler: Callable[..., Any]


@dataclass(frozen=True)
class _Attempt:
    """A handler that has been started."""

    result: Future[str | list[Json]]
    approved_by: tuple[str, ...]


class Toolbox:
    """A set of tools, and the only way to their handlers."""

    def __init__(self, tools: Iterable[Tool], approver: Approver | None = None, *, parallel: int = 8) -> None:
        if parallel < 1:
            raise InputError("parallel must be at least 1.")
        self.tools: dict[str, Tool] = {}
        for tool in tools:
            if not isinstance(tool, Tool):
                raise InputError("A Toolbox holds Tool objects. Try Tool.read(definition, handler).")
            if tool.name in self.tools:
                raise InputError(f"Two tools are called {tool.name}. Rename one.")
            self.tools[tool.name] = tool
        self.approver = approver
        self.parallel = parallel
        self.log: list[Record] = []
        self._writing = Lock()
        # Writes whose result nobody has seen, because the wait for them timed out or was interrupted.
        self._unseen: dict[str, _Attempt] = {}

    @property
    def definitions(self) -> list[Json]:
        """What the model sees: the `tools` of a request."""
        return [tool.definition for tool in self.tools.values()]

    def dispatch(self, calls: Iterable[Json]) -> list[Json]:
        """One `tool_result` for each call, in order. Neighbouring reads run at once; writes run alone."""
        calls = list(calls)
        # Checking everything first means that a malformed call stops the batch before any write has run.
        steps = [self._check(call) for call in calls]
        records: list[Record] = []
        in_doubt: Record | None = None
        try:
            for writes, group in groupby(steps, lambda step: isinstance(step, _Job) and step.tool.writes):
                if not writes:
                    records += self._read(list(group))
                    continue
                for job in group:
                    assert isinstance(job, _Job)
                    if in_doubt:
                        records.append(_skip(job, in_doubt))
                    else:
                        self._write(job, records)
                    if records[-1].outcome == "outcome_unknown":
                        in_doubt = records[-1]
        finally:
            self.log += records  # Even after Ctrl-C, the log shows the writes that were made.
        return [tool_result(c, r.result, is_error=r.is_error) for c, r in zip(calls, records, strict=True)]

    async def dispatch_async(self, calls: Iterable[Json]) -> list[Json]:
        """`dispatch` for async code. The event loop carries on meanwhile, and async handlers run on it."""
        return await aside(lambda: self.dispatch(calls))

    def _check(self, call: Json) -> _Job | Record:
        if not isinstance(call, dict) or not {"id", "name", "input"} <= call.keys():
            raise InputError('A call is a dict with "id", "name" and "input". For an SDK block: to_dict().')
        name, tool = call["name"], self.tools.get(call["name"])
        if tool is None or tool.handler is None:
            ours = [other.name for other in self.tools.values() if other.handler is not None]
            nearest = ", ".join(difflib.get_close_matches(name, ours, n=5, cutoff=0)) or "none"
            return _record(call, "no_such_tool", f"No tool called {name} runs here. Closest: {nearest}.")
        if problems := _problems(tool.definition, tool.handler, call["input"]):
            listed = "; ".join(problem.rstrip(".") for problem in problems)
            text = f"{name} was not run, because of its arguments: {listed}. A corrected call can be made."
            return _record(call, "invalid", text)
        return _Job(call, tool, tool.handler)

    def _approve(self, job: _Job) -> tuple[str, ...] | Record:
        """Those who approved the call, or the record of its refusal."""
        band, names, failure = job.tool.required_band, [], None
        if band > Band.AUTOMATIC and self.approver is not None:
            try:
                pending = PendingCall(job.tool.name, fingerprint(job.call["input"]), band)
                names = people(awaited(self.approver(pending)))
            except Exception as error:  # An approver that breaks has not said yes.
                failure = error
        if len(names) >= band:
            return tuple(names)
        who = "a person" if band is Band.CONFIRM else "two different people"
        text = (
            f"{job.tool.name} was not run, and nothing has changed. It needs the approval of {who}, "
            "which has not been given. Until then the same call will be refused again."
        )
        return _record(job.call, "refused", text, exception=failure)

    def _read(self, steps: list[_Job | Record]) -> list[Record]:
        # Approvers are asked here, one at a time, so that nobody faces two prompts at once.
        verdicts = [self._approve(step) if isinstance(step, _Job) else step for step in steps]
        contexts = [contextvars.copy_context() for _ in steps]
        pool = ThreadPoolExecutor(self.parallel)
        try:
            return list(pool.map(lambda context, *read: context.run(_run, *read), contexts, steps, verdicts))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for reads.

    def _write(self, job: _Job, records: list[Record]) -> None:
        """Run a write and add its record. The retry of an unseen write waits for that, and starts nothing."""
        same = fingerprint([job.tool.name, job.call["input"]])
        earlier = self._unseen.get(same)
        verdict = earlier.approved_by if earlier else self._approve(job)
        if isinstance(verdict, Record):
            records.append(verdict)
            return
        with self._writing:  # Conversations that share this toolbox take turns too.
            attempt = self._unseen[same] = earlier or self._unseen.get(same) or _start(job, verdict)
            try:
                record = _wait(job, attempt)
            except KeyboardInterrupt as interrupt:
                record = _failed(job, interrupt, approved_by=verdict)
            records.append(record)
            if attempt.result.done() and attempt.result.exception() is record.exception:
                del self._unseen[same]
        if isinstance(record.exception, KeyboardInterrupt):
            raise record.exception

    def __repr__(self) -> str:
        return f"<Toolbox: {', '.join(self.tools) or 'empty'}>"


def _problems(definition: Json, handler: Callable[..., Any], arguments: object) -> list[str]:
    """Why these arguments fit neither the schema nor, where that is loose or absent, the handler."""
    if not isinstance(arguments, dict):
        return ["they must be a JSON object"]
    if "input_schema" not in definition:
        return _misfits(handler, arguments, {})
    schema = definition["input_schema"]
    return (
        argument_problems(schema, arguments)
        or _misfits(handler, arguments, properties(schema))
        or undeclared(schema, arguments)
    )


def _misfits(handler: Callable[..., Any], arguments: Json, declared: Json) -> list[str]:
    """However open its schema, a call cannot replace a value that `partial` has fixed."""
    fixed = handler.keywords.keys() - declared.keys() if isinstance(handler, functools.partial) else set()
    if replaced := sorted(fixed & arguments.keys()):
        return [f"`{name}` is not a known field" for name in replaced]
    try:
        inspect.signature(handler).bind(**arguments)
    except TypeError as error:
        return [str(error)]
    except ValueError:  # Some built-in functions have no signature to check.
        pass
    return []


def _run(job: _Job | Record, verdict: tuple[str, ...] | Record) -> Record:
    """Run an approved read. A call that was stopped earlier already has its record."""
    if isinstance(verdict, Record):
        return verdict
    assert isinstance(job, _Job)
    return _wait(job, _start(job, verdict))


def _start(job: _Job, approved_by: tuple[str, ...]) -> _Attempt:
    arguments = copy.deepcopy(job.call["input"])  # A handler must not be able to rewrite the conversation.
    return _Attempt(in_background(lambda: content_of(awaited(job.handler(**arguments)))), approved_by)


def _wait(job: _Job, attempt: _Attempt) -> Record:
    started = time.perf_counter()
    try:
        result = cut(result_within(job.tool.deadline, attempt.result), job.tool.max_result)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        record = _failed(job, error)
    else:
        record = _record(job.call, "ok", result)
    return replace(record, approved_by=attempt.approved_by, seconds=time.perf_counter() - started)


def _failed(job: _Job, error: BaseException, **details: Any) -> Record:
    outcome, text = _explain(job.tool, error)
    told = cut(text, job.tool.max_result) if outcome == "error" else text
    return _record(job.call, outcome, told, exception=error, **details)


def _explain(tool: Tool, error: BaseException) -> tuple[Outcome, str]:
    """What the model is told. Only a ToolError's own text goes out: any other may hold paths or secrets."""
    if isinstance(error, ToolError):
        return "error", str(error) if str(error).strip() else f"{tool.name} failed and gave no reason."
    late = isinstance(error, TimeoutError)
    what = f"{tool.name} timed out" if late else f"{tool.name} failed unexpectedly ({type(error).__name__})"
    if tool.writes:
        return "outcome_unknown", (
            f"{what}: outcome unknown. The change may have been made, or may yet be. "
            "Repeating the call could make it twice, unless it carries the same idempotency key."
        )
    if late:
        return "timeout", f"{what}, so no data was retrieved. This is not an empty result. A retry may help."
    return "crashed", f"{what}, so no data was retrieved. The same call will probably fail again."


def _skip(job: _Job, in_doubt: Record) -> Record:
    text = f"{job.tool.name} was not run, because an earlier {in_doubt.tool} call has an unknown outcome."
    return _record(job.call, "skipped", text)


def _record(call: Json, outcome: Outcome, result: str | list[Json], **details: Any) -> Record:
    return Record(
        call["name"], copy.deepcopy(call["input"]), outcome, sendable(result), call["id"], **details
    )

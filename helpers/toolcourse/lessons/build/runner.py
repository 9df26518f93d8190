"""Runs notebooks top to bottom, each in a fresh kernel of this interpreter."""

import ast
import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, TypeVar

from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from toolcourse.base import CourseError, Json
from toolcourse.client import errors
from toolcourse.client.backends.live import Live
from toolcourse.client.endpoint import OWNER
from toolcourse.client.events import Audience
from toolcourse.client.live.budget import Amount, Budget, Purse
from toolcourse.client.model import purse
from toolcourse.client.recording import cassettes
from toolcourse.client.recording.recorder import Recorder
from toolcourse.client.recording.runs import Run
from toolcourse.client.recording.sets import sets_in, shipped_cassettes
from toolcourse.client.settings import RECORDING, Settings
from toolcourse.client.wire import MESSAGES
from toolcourse.lessons.build.kernel import OwnKernel
from toolcourse.lessons.build.notebook_files import Notebook, course_files, originals, read

MOST_KERNELS = 8
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

T = TypeVar("T")
Progress = Callable[[str], None]


def replay(paths: Sequence[Path], settings: Settings, progress: Progress) -> list[Notebook]:
    """The notebooks with fresh outputs, run side by side. The first failure stops them all."""
    notebooks = [read(path) for path in paths]
    slots = asyncio.Semaphore(min(os.cpu_count() or 1, MOST_KERNELS))

    async def one(path: Path, notebook: Notebook) -> None:
        async with slots, _kernel(path, notebook, replace(settings, scope=path.stem).environment()) as client:
            await _run_cells(path, client)
            progress(f"Replayed {path.stem}")

    async def together() -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for path, notebook in zip(paths, notebooks, strict=True):
                    group.create_task(one(path, notebook))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    _run(together())
    return notebooks


def run_live(
    paths: Sequence[Path], settings: Settings, progress: Progress, record: bool = False
) -> list[Notebook]:
    """The same on a live back end: one at a time, sharing one local endpoint and one spending cap.

    With `record`, each notebook becomes one run, and asks only for what the set does not yet hold.
    """
    notebooks = [read(path) for path in paths]
    os.environ[OWNER] = os.environ.get(OWNER) or str(os.getpid())
    live = Live(settings, Purse(), Audience())
    recorder, budget = live.open(), live.budget
    if budget:
        _forecast(paths, live, budget, reuse=record or settings.resume)

    async def one(path: Path, notebook: Notebook, variables: Mapping[str, str]) -> None:
        own = replace(_what_is_left(settings, budget) if budget else settings, scope=path.stem)
        async with _kernel(path, notebook, {**own.environment(), **variables}) as client:
            client.relay = progress
            await _run_cells(path, client, progress)
            if budget:
                budget.purse.spent += Amount(*await _ask(client, "spent_here"))

    for number, (path, notebook) in enumerate(zip(paths, notebooks, strict=True), 1):
        progress(f"[{number}/{len(paths)}] {path.stem}")
        whole = recorder.begin_whole(path.stem) if record else None
        try:
            _run(one(path, notebook, {RECORDING: str(whole.folder if whole else "")}))
        except _CellFailed as failure:
            if not (budget and number > 1 and failure.kind == "CapReached"):
                raise
            raise CourseError(f"Earlier notebooks took {budget.spending}. {failure}") from None
        if whole:
            _finish(recorder, whole, path)
    if budget:
        progress(f"Spent {budget.spending}.")
    return notebooks


def _forecast(paths: Sequence[Path], live: Live, budget: Budget, reuse: bool) -> None:
    """The shipped recordings show what the course's notebooks ask. Cells that need Claude come on top."""
    wanted = {path.stem for path in paths}
    if reuse:
        wanted -= {run.header.scope for run in live.open().cassettes.runs() if run.files()}
    shipped = (run for each in sets_in([shipped_cassettes()]) for run in each.runs())
    files = {path.stem: path for run in shipped if run.header.scope in wanted for path in run.files()}
    questions = (cassettes.read(path)[0] for path in files.values())
    budget.announce((each, 1, 0) for each in questions if each.path == MESSAGES)


def _finish(recorder: Recorder, whole: Run, path: Path) -> None:
    if failures := whole.failures():
        raise CourseError(
            f"{path.name}: {len(failures):,} of its requests got no usable answer. {failures[0]}\n"
            "The rest are saved. The same command asks again for these alone."
        )
    recorder.finish_whole(whole)


def spent_here() -> tuple[float, ...]:
    """Called inside a kernel."""
    return astuple(purse().spent)


def _what_is_left(settings: Settings, budget: Budget) -> Settings:
    dollars, tokens = max(0, budget.left.dollars), max(0, budget.left.tokens)
    return replace(
        settings, max_cost=min(settings.max_cost, dollars), max_tokens=int(min(settings.max_tokens, tokens))
    )


class _CellFailed(CourseError):
    def __init__(self, place: str, kind: str, words: str, traceback: list[str]) -> None:
        # A CourseError shows its message in place of a traceback. Anything else is named by its type.
        short = traceback == words.splitlines()
        super().__init__(f"{place}: {words if short else f'{kind}: {_COLOUR.sub(str(), words)}'}")
        self.kind, self.step = kind, getattr(getattr(errors, kind, None), "step", "")


class _Client(NotebookClient):
    relay: Progress | None = None

    def output(self, outs: list[Any], msg: Json, display_id: str | None, cell_index: int) -> Any:
        """Passes on a kernel's stderr and its notices, such as a paid run's estimate, as it comes."""
        content = msg["content"]
        is_notice = content.get("metadata", {}).get("toolcourse.notice")
        if self.relay and (is_notice or content.get("name") == "stderr"):
            words = content["data"]["text/plain"] if is_notice else content["text"]
            for line in filter(str.strip, words.splitlines()):
                self.relay(f"  {line}")
        return super().output(outs, msg, display_id, cell_index)


@asynccontextmanager
async def _kernel(path: Path, notebook: Notebook, variables: Mapping[str, str]) -> AsyncIterator[_Client]:
    """All that the kernel writes, the learner's progress included, goes to a scratch folder."""
    with tempfile.TemporaryDirectory(prefix="toolcourse-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        private = {"TOOLCOURSE_PROGRESS": str(scratch / "progress"), "IPYTHONDIR": name}
        manager = AsyncKernelManager(
            kernel_spec_manager=OwnKernel(),
            connection_file=str(scratch / "kernel.json"),
            # Kernels that start together can race for a TCP port.
            transport="tcp" if sys.platform == "win32" else "ipc",
        )
        client = _Client(notebook, manager, record_timing=False, store_widget_state=False)
        client.startup_timeout, client.iopub_timeout, client.raise_on_iopub_timeout = 600, 600, True
        try:
            try:
                await client.async_start_new_kernel(
                    cwd=str(_working_folder(path, scratch)),
                    env={**os.environ, **variables, **private},
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                await client.async_start_new_kernel_client()
            except RuntimeError as error:
                raise CourseError(
                    f"The kernel did not start ({error}). `toolcourse doctor` checks the set-up."
                ) from None
            yield client
        finally:
            if client.kc:
                client.kc.stop_channels()
            if manager.has_kernel:
                await manager.shutdown_kernel(now=True)


def _working_folder(path: Path, scratch: Path) -> Path:
    """The course's own notebooks run in a copy of their folder, which may be read-only or shared."""
    if path.parent != originals():
        return path.parent
    folder = scratch / "notebooks"
    folder.mkdir()
    for name in course_files():
        if name.suffix != ".ipynb":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(originals() / name, folder / name)
    return folder


async def _run_cells(path: Path, client: _Client, progress: Progress | None = None) -> None:
    cells = [(index, cell) for index, cell in enumerate(client.nb.cells) if cell.cell_type == "code"]
    for number, (index, cell) in enumerate(cells, 1):
        place, began = f"{path.name}, code cell {number}", time.monotonic()
        cell.outputs, cell.execution_count = [], None
        try:
            await client.async_execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
        except CellExecutionError as error:
            traceback = [line for out in cell.outputs for line in out.get("traceback", [])]
            raise _CellFailed(place, error.ename, error.evalue, traceback) from None
        except DeadKernelError:
            # nbclient reports a cancellation, and so Ctrl-C, as a dead kernel.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise CourseError(f"{place}: the kernel died, perhaps for lack of memory.") from None
        if progress and (seconds := time.monotonic() - began) >= 1:
            progress(f"  code cell {number} of {len(cells)}: {seconds:.0f} s")


async def _ask(client: _Client, function: str) -> Any:
    """What a function of this module returns inside the kernel."""
    assert client.kc
    expression = f"__import__('sys').modules['{__name__}'].{function}()"
    reply = await client.kc.execute_interactive(  # type: ignore[attr-defined]
        f"import {__name__}", silent=True, user_expressions={"value": expression}, output_hook=lambda _: None
    )
    return ast.literal_eval(reply["content"]["user_expressions"]["value"]["data"]["text/plain"])


def _run(work: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:  # ZeroMQ needs it on Windows
        return runner.run(work)

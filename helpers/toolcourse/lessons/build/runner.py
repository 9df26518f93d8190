"""Runs notebooks top to bottom, each in a fresh kernel of this interpreter."""

import asyncio
import gc
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from toolcourse.base import CourseError, Json
from toolcourse.client.budget import Budget
from toolcourse.client.endpoint import OWNER
from toolcourse.client.settings import Settings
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
        async with slots, _kernel(path, notebook, settings.environment()) as client:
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
    paths: Sequence[Path], settings: Settings, progress: Progress, variables: Mapping[str, str] = {}
) -> list[Notebook]:
    """The same on a live back end: one at a time, sharing one local endpoint and one spending cap."""
    from toolcourse.client.backends import Live

    notebooks = [read(path) for path in paths]
    os.environ[OWNER] = os.environ.get(OWNER) or str(os.getpid())
    live = Live(settings)
    live.open()
    budget = live.budget

    async def one(path: Path, notebook: Notebook) -> None:
        left = _what_is_left(settings, budget) if budget else settings
        async with _kernel(path, notebook, {**left.environment(), **variables}) as client:
            client.relay = progress
            await _run_cells(path, client, progress)
            if budget:
                budget.spent += await _ask(client, f"__import__('sys').modules['{__name__}'].spent_here()")

    for number, (path, notebook) in enumerate(zip(paths, notebooks, strict=True), 1):
        progress(f"[{number}/{len(paths)}] {path.stem}")
        try:
            _run(one(path, notebook))
        except _CellFailed as failure:
            if not (budget and budget.spent and failure.kind == "CapReached"):
                raise
            whole, before = budget.show(budget.cap), budget.show(budget.spent)
            raise CourseError(f"Earlier notebooks took {before} of this run's {whole}. {failure}") from None
    if budget:
        progress(f"Spent {budget.show(budget.spent)}, of a cap of {budget.show(budget.cap)}.")
    return notebooks


def spent_here() -> float:
    """Called inside a kernel: what its models have spent, wherever the notebook keeps them."""
    return sum(found.spent for found in gc.get_objects() if type(found) is Budget)


def _what_is_left(settings: Settings, budget: Budget) -> Settings:
    left = max(0, budget.cap - budget.spent)
    return replace(settings, max_cost=left) if budget.price else replace(settings, max_tokens=int(left))


class _CellFailed(CourseError):
    def __init__(self, place: str, kind: str, words: str, traceback: list[str]) -> None:
        # A CourseError shows its message in place of a traceback. Anything else is named by its type.
        short = traceback == words.splitlines()
        super().__init__(f"{place}: {words if short else f'{kind}: {_COLOUR.sub(str(), words)}'}")
        self.kind = kind


class _Client(NotebookClient):
    relay: Progress | None = None

    def output(self, outs: list[Any], msg: Json, display_id: str | None, cell_index: int) -> Any:
        """Passes on what a kernel says on stderr, such as a paid run's estimate, as it comes."""
        if self.relay and msg["content"].get("name") == "stderr":
            for line in filter(str.strip, msg["content"]["text"].splitlines()):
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


async def _ask(client: _Client, expression: str) -> float:
    assert client.kc
    reply = await client.kc.execute_interactive(  # type: ignore[attr-defined]
        f"import {__name__}", silent=True, user_expressions={"value": expression}, output_hook=lambda _: None
    )
    return float(reply["content"]["user_expressions"]["value"]["data"]["text/plain"])


def _run(work: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:  # ZeroMQ needs it on Windows
        return runner.run(work)

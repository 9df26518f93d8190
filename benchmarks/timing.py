"""What the benchmarks share: a clock, a loopback mock, and a clean environment."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@contextmanager
def scratch() -> Iterator[Path]:
    """No key, setting or saved answer of the user's takes part."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "TOOLCOURSE_")):
            del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["TOOLCOURSE_HOME"] = os.environ["ANTHROPIC_CONFIG_DIR"] = folder
        yield Path(folder)


@contextmanager
def mock() -> Iterator[Any]:
    """The tests' stand-in for the API. The claude back end points at it, with a dummy key."""
    api = import_module("mock_api").MockAPI()
    os.environ.update(ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=api.url)
    try:
        yield api
    finally:
        api.close()


def invented_tools(count: int) -> list[dict[str, Any]]:
    verbs = ["get", "list", "create", "update", "delete", "search", "export", "archive", "assign", "merge"]
    things = ["order", "invoice", "ticket", "customer", "shipment", "refund", "coupon", "review", "supplier"]
    schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    named = ((verbs[n % 10], things[n // 10 % 9], n // 90) for n in range(count))
    return [
        {
            "name": f"{verb}_{thing}_{region}",
            "description": f"Use it to {verb} one {thing} in region {region}. Returns the {thing}.",
            "input_schema": schema,
        }
        for verb, thing, region in named
    ]

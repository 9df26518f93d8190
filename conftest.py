"""Every test, and every notebook's kernel, gets replay, the shipped set and scratch folders."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("quick")

SCRATCH = pytest.StashKey[Path]()


def pytest_configure(config):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "TOOLCOURSE_")):
            del os.environ[name]
    scratch = config.stash[SCRATCH] = Path(tempfile.mkdtemp(prefix="toolcourse-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ["TOOLCOURSE_HOME"] = os.environ["ANTHROPIC_CONFIG_DIR"] = str(scratch)
    for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
        os.environ[name] = str(scratch / name.lower())
    # pytest-socket guards this process alone. Kernels run whatever is in IPython's start-up folder.
    startup = Path(os.environ["IPYTHONDIR"], "profile_default", "startup")
    startup.mkdir(parents=True)
    shutil.copyfile(Path(__file__).parent / "tests" / "kernel_guard.py", startup / "kernel_guard.py")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Each notebook starts with no progress, in a copy of its folder, as when its outputs were stored."""
    for name in ("TOOLCOURSE_PROGRESS", "TOOLCOURSE_SCOPE", "NOTEBOOK_COPY"):
        os.environ.pop(name, None)
    if item.path.suffix == ".ipynb":
        copy = item.config.stash[SCRATCH] / "notebooks" / item.path.stem
        if not copy.exists():
            shutil.copytree(item.path.parent, copy, ignore=shutil.ignore_patterns("*.ipynb"))
        os.environ["TOOLCOURSE_SCOPE"], os.environ["NOTEBOOK_COPY"] = item.path.stem, str(copy)
        os.environ["TOOLCOURSE_PROGRESS"] = str(copy / "progress")

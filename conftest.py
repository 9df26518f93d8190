"""Every test, and every notebook's kernel, gets replay, the shipped set and a scratch state folder."""

import os
import shutil
import tempfile

from hypothesis import settings

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("quick")


def pytest_configure(config):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "TOOLCOURSE_")):
            del os.environ[name]
    scratch = tempfile.mkdtemp(prefix="toolcourse-tests-")
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ["TOOLCOURSE_HOME"] = scratch
    os.environ["ANTHROPIC_CONFIG_DIR"] = scratch

"""What is different inside a notebook: results show themselves, and trouble comes with its way out."""

import sys
from pathlib import Path
from typing import Any

from toolcourse.client import model as client
from toolcourse.client.model import Model


def connect(backend: str | None = None, **settings: Any) -> Model:
    """A model on the chosen back end. The other settings are those of `client.model.connect`.

    A kernel gets the same one each time, so Run All neither undoes a `switch` nor refills the spending cap.
    """
    return _introduce(client.connect(backend, **settings))


def switch(backend: str, model: str | None = None, cassettes: str | Path | None = None) -> Model:
    """Move this notebook to "replay", "rehearsal", "local", "server" or "claude". Then use Run All."""
    return _introduce(client.switch(backend, model, cassettes))


def _introduce(model: Model) -> Model:
    """Outside a notebook this imports no widgets."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        from toolcourse.lessons.kit.narrator import narrate

        narrate(shell, model)
    return model

"""What is different inside a notebook: the kernel keeps its model, and results show themselves."""

import sys
from pathlib import Path
from typing import Any

from toolcourse.client.model import Model
from toolcourse.client.settings import Settings

_models: dict[Settings, Model] = {}  # the one most recently asked for is last


def connect(backend: str | None = None, **settings: Any) -> Model:
    """A model on the chosen back end. Other settings: model, cassettes, resume, max_cost, max_tokens.

    A kernel gets the same one each time, so Run All neither undoes a `switch` nor refills the spending cap.
    """
    chosen = Settings.resolve(backend=backend, **settings)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kept = _models.pop(chosen, None)
    _models[chosen] = kept if kept and shell else Model(chosen)
    if shell:
        _teach(shell.display_formatter)
    return _models[chosen]


def switch(backend: str, model: str | None = None, cassettes: str | Path | None = None) -> Model:
    """Move this notebook to "replay", "rehearsal", "local" or "claude". Then use Run All."""
    if not _models:  # the first cell has not run, or has failed: the next `connect()` must find this one
        _models[Settings.resolve()] = Model(Settings())
    current = [*_models.values()][-1]
    current.switch(backend, model, cassettes)
    return current


def _teach(formatter: Any) -> None:
    from toolcourse.lessons.kit.banner import Banner
    from toolcourse.views.markup import html, stack

    formatter.mimebundle_formatter.for_type(Model, lambda model: Banner(model)._repr_mimebundle_())
    for kind in html.registry:
        if kind.__module__.startswith(("toolcourse.evals", "toolcourse.harness")):
            formatter.formatters["text/html"].for_type(kind, lambda result: stack(result)._repr_html_())

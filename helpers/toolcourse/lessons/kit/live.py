"""Parts of an output that are drawn again when what they show changes, wherever a view holds them."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from IPython.core.getipython import get_ipython
from IPython.display import display
from markupsafe import Markup

from toolcourse.views.markup import View, stack

_SLOT = re.compile(r"<!--slot (\S+)-->.*?<!--/slot-->", re.DOTALL)
_drawers: dict[str, Callable[[], object]] = {}
_shown: list[tuple[Any, View]] = []  # each output that holds a slot: IPython's handle, and what it shows


def slot(name: str, draw: Callable[[], object]) -> View:
    """`draw()`, now and after each `refresh`."""
    _drawers[quote(name)] = draw
    shell: Any = get_ipython()
    if shell:
        shell.display_formatter.ipython_display_formatter.for_type(View, _display)
    return View(_drawn(quote(name)))


def refresh() -> None:
    for place, (handle, view) in enumerate(_shown):
        fresh = View(Markup(_SLOT.sub(lambda found: str(_drawn(found[1])), str(view.markup))))
        if fresh != view:
            _shown[place] = handle, fresh
            handle.update(_bundle(fresh), raw=True)


def _drawn(name: str) -> Markup:
    return Markup("<!--slot {}-->{}<!--/slot-->").format(name, stack(_drawers[name]()))


def _bundle(view: View) -> dict[str, str]:
    return {"text/html": view._repr_html_(), "text/plain": repr(view)}


def _display(view: View) -> None:
    if not _SLOT.search(view.markup):
        raise NotImplementedError  # IPython's sign for "show it in the usual way"
    _shown.append((display(_bundle(view), raw=True, display_id=True), view))  # type: ignore[no-untyped-call]

"""What every plot shares: its look, its source line, its alt text and its text form."""

import base64
import io
import textwrap
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from markupsafe import Markup

from toolcourse.base import Source
from toolcourse.views.markup import View, code, encodable, fill, html
from toolcourse.views.palette import INK, NEUTRAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, DPI, SHOWN_WIDTH = 8.6, 130, 760  # inches, dots an inch, and pixels on the page
SHOWN_EMS = 54  # the same width, where it can follow the font
MOST_ROWS = 50
_SCALED = Markup(
    "<style>.jp-OutputArea-child:has(+* .tc-caption) img"
    f"{{width:calc({SHOWN_EMS}*var(--jp-content-font-size1));max-width:100%}}</style>"
)
T = TypeVar("T")
LOOK: dict[Any, Any] = {
    "font.size": 12,
    "text.color": INK,
    "text.parse_math": False,
    "axes.labelcolor": INK,
    "axes.edgecolor": NEUTRAL,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": INK,
    "ytick.color": INK,
}


@dataclass(frozen=True, repr=False)
class Plot:
    """`text` carries the figures. It is the alt text, and what nbval compares in place of the picture."""

    png: bytes
    text: str

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        data = {"image/png": base64.b64encode(self.png).decode(), "text/plain": self.text}
        return data, {"image/png": {"alt": self.text, "width": SHOWN_WIDTH}}

    def _ipython_display_(self) -> None:
        """JupyterLab ignores a picture's alt text, so the same words follow it, folded."""
        show: Any = import_module("IPython.display").display
        data, metadata = self._repr_mimebundle_()
        show(data, metadata=metadata, raw=True)
        words = fill(
            '<details class="tc-caption"><summary><small>This picture as text</small></summary>{}</details>',
            code(self.text),
        )
        show({"text/html": View(_SCALED + words)._repr_html_()}, raw=True)

    def __repr__(self) -> str:
        return self.text


@html.register
def _inline(plot: Plot) -> Markup:
    image = Markup('<img alt="{}" style="width:{}em;max-width:100%" src="data:image/png;base64,{}">')
    return image.format(plot.text, SHOWN_EMS, base64.b64encode(plot.png).decode())


class Canvas:
    """Draw on `axes`, then `finish`. The paper is opaque white, which reads in a dark theme too."""

    def __init__(self, title: str, height: float, source: Source | str | None) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        self.title = encodable(title)
        self.footer = encodable(f"Answered by {source}" if isinstance(source, Source) else source or "")
        lines = textwrap.wrap(self.title, 68)
        self.figure = Figure((WIDTH, max(height, 0.95) + 0.75 + 0.25 * len(lines)), DPI, facecolor="white")
        self._raster: Any = FigureCanvasAgg(self.figure)
        self.figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.08)
        self.figure.suptitle("\n".join(lines), x=0.012, ha="left", fontsize=13.5, fontweight="bold")
        if self.footer:
            self.figure.supxlabel(self.footer, x=0.988, ha="right", fontsize=9.5, color="#59636E")
        self.axes: Axes = self.figure.subplots()

    def finish(self, figures: list[str]) -> Plot:
        picture = io.BytesIO()
        self._raster.print_png(picture, metadata={"Software": None})  # `savefig` would draw it twice
        return Plot(picture.getvalue(), encodable("\n".join([self.title, *figures, self.footer])).strip())


@contextmanager
def canvas(title: str, height: float, source: Source | str | None) -> Iterator[Canvas]:
    """`source` is who answered, or a few words on where else the figures came from."""
    import matplotlib

    with matplotlib.rc_context(LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's text may be in any script
        yield Canvas(title, height, source)


def first_rows(title: str, rows: Collection[T]) -> tuple[str, list[T]]:
    """As many rows as one picture can hold, and a title that says so if some were left out."""
    note = f" (the first {MOST_ROWS} of {len(rows):,})" if len(rows) > MOST_ROWS else ""
    return title + note, list(rows)[:MOST_ROWS]


def wrapped(label: str, width: int = 34) -> str:
    return textwrap.fill(encodable(label), width, max_lines=3, placeholder="…")

"""Every picture in the course."""

from toolcourse.views.plots.charts import bars, lines, rates, shares, timeline
from toolcourse.views.plots.diagrams import flow, sequence
from toolcourse.views.plots.selection import before_and_after, confusion

__all__ = [
    "bars",
    "before_and_after",
    "confusion",
    "flow",
    "lines",
    "rates",
    "sequence",
    "shares",
    "timeline",
]

"""HTML, plots and terminal output. Importing this teaches `markup.html` every kind of result."""

from toolcourse.views import plots, report, selection, transcripts

__all__ = ["plots", "report", "selection", "transcripts"]

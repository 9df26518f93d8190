"""Plots, transcripts and widgets. Importing this teaches `markup.html` every kind of result."""

from toolcourse.views import plots, selection, transcripts

__all__ = ["plots", "selection", "transcripts"]

"""Plots, tables, transcripts and widgets."""

"""Notebook 09: results and cost."""

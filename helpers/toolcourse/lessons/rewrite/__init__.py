"""Notebook 03: rewrite the descriptions."""

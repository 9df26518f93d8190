"""Notebook 17: results that attack."""

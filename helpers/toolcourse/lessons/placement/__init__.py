"""Notebook 12: where the code runs."""

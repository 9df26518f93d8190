"""Notebook 05: add is_error."""

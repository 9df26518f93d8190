"""Notebook 14: bring your own tools."""

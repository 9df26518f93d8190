"""Notebook 18: evaluate whole tasks."""

"""Notebook 10: calling patterns."""

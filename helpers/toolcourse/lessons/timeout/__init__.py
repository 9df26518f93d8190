"""Notebook 04: break the timeout."""

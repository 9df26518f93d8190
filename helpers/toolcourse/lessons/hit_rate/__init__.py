"""Notebook 02: measure the hit rate."""

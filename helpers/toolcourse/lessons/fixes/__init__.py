"""Notebook 06: compare the fixes."""

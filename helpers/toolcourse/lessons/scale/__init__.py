"""Notebook 11: tool sets at scale."""

"""Notebook 15: write the loop."""

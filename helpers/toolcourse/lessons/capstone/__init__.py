"""Notebook 19: the capstone."""

"""Notebook 07: schemas."""

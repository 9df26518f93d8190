"""Notebook 01: define thin tools."""

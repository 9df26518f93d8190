"""Exercises, labs and claims for the notebooks."""

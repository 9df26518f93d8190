"""Measurements of a model's behaviour, and their statistics."""

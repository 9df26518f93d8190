"""A course on designing tools for language models."""

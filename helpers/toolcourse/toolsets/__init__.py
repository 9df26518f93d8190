"""Tool sets and request tables: reading, linting and reshaping them."""

"""A Messages endpoint over a small open model: the only code that imports torch."""

"""Finding, copying and running the notebooks."""

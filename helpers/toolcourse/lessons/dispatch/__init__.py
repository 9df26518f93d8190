"""Notebook 08: dispatch and approval."""

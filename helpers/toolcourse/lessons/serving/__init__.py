"""Notebook 16: serve it over MCP."""

"""The agent loop, dispatch and approval."""

"""What the Messages API accepts, and what it costs. Nothing here imports the SDK."""

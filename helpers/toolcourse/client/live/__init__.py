"""What asking a real server takes: a cap, retries, patience and batches."""

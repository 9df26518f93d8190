"""Saved answers: cassettes, the runs that they belong to, and the set that holds one model's runs."""

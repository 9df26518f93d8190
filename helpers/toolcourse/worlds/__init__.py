"""Three invented systems: seeded SQLite data with plain functions over it."""

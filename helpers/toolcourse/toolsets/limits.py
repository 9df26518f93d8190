"""Limits on a user's input, which no real file comes near."""

MAX_BYTES = 20_000_000
MAX_UNPACKED = 5 * MAX_BYTES
MAX_VALUES = 2_000_000
MAX_DEPTH = 64
MAX_TOOLS = 5_000
MAX_SERVERS = 50
MAX_ROWS = 100_000
MAX_COLUMNS = 200
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

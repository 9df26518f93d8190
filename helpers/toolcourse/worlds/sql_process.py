"""One query, in a process of its own. Run as a script, so it imports nothing from the package.

SQLite cannot be interrupted within one step, such as `ltrim` on a long text, and its memory limit is for
the whole process. Ending a process stops both.
"""

import os
import pickle
import sqlite3
import sys
import threading
from typing import Any

OUT_OF_TIME = 3
MEMORY = 50_000_000
READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION)
LIMITS = {
    sqlite3.SQLITE_LIMIT_LENGTH: 100_000,
    sqlite3.SQLITE_LIMIT_SQL_LENGTH: 10_000,
    sqlite3.SQLITE_LIMIT_ATTACHED: 0,
}


def shortened(value: object, max_cell: int) -> object:
    if isinstance(value, bytes):
        return f"[{len(value)} bytes]"
    if isinstance(value, str) and len(value) > max_cell:
        return f"{value[:max_cell]}… [cut from {len(value)} characters]"
    return value


def opened(databases: dict[str, str | bytes]) -> sqlite3.Connection:
    """Each database is a file's URI, or a copy of one that was in memory."""
    uris = {name: source if isinstance(source, str) else ":memory:" for name, source in databases.items()}
    copies = {name: source for name, source in databases.items() if isinstance(source, bytes) and source}
    db = sqlite3.connect(uris.pop("main"), uri=True)
    for name, uri in uris.items():
        db.execute("ATTACH ? AS ?", (uri, name))
    for name, copy in copies.items():
        db.deserialize(copy, name=name)
    db.execute(f"PRAGMA hard_heap_limit = {MEMORY + sum(map(len, copies.values()))}")
    return db


def lock_down(db: sqlite3.Connection) -> None:
    """SQLite judges what a statement does. Looking for words in its text would be easy to fool."""
    db.execute("PRAGMA query_only = ON")
    for limit, value in LIMITS.items():
        db.setlimit(limit, value)
    db.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READS else sqlite3.SQLITE_DENY)


def answer(databases: dict[str, str | bytes], sql: str, rows: int, max_cell: int, deadline: float) -> Any:
    """The column names and then up to `rows` rows, or the exception that the query raised."""
    db = opened(databases)
    lock_down(db)
    threading.Timer(min(deadline, threading.TIMEOUT_MAX), os._exit, [OUT_OF_TIME]).start()
    try:
        cursor = db.execute(sql)
        table = [[shortened(column[0], max_cell) for column in cursor.description or ()]]
        while len(table) <= rows and (row := cursor.fetchone()):
            table.append([shortened(cell, max_cell) for cell in row])
    except (sqlite3.Error, ValueError, MemoryError) as error:
        return error
    return table


if __name__ == "__main__":
    pickle.dump(answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # An ordinary exit would wait for the timer.

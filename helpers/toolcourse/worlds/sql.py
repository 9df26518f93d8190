"""One broad tool for the long tail of questions: SQL that the database itself keeps read-only."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from toolcourse.base import InputError, Json
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.world import define, text

READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION)
# The first runs code. The others can pad for seconds within one step, where no deadline is checked.
BARRED_FUNCTIONS = ("load_extension", "printf", "format")
LIMITS = {
    sqlite3.SQLITE_LIMIT_LENGTH: 100_000,
    sqlite3.SQLITE_LIMIT_SQL_LENGTH: 10_000,
    sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 200,
    sqlite3.SQLITE_LIMIT_ATTACHED: 0,
}
COLUMNS = """
SELECT t.name, group_concat(c.name, ', ') FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' GROUP BY t.name ORDER BY t.name
"""


@dataclass(frozen=True, repr=False)
class ReadOnlySQL:
    """`connect` opens a new connection for each query, as a world's `snapshot` does."""

    connect: Callable[[], sqlite3.Connection]
    max_rows: int = 20
    max_cell: int = 200
    deadline: float = 2.0

    def __post_init__(self) -> None:
        if not (self.max_rows >= 1 and self.max_cell >= 1 and self.deadline > 0):
            raise InputError("max_rows, max_cell and deadline must all be above 0.")

    def tables(self) -> str:
        """Each table with its columns, in one line."""
        with closing(self.connect()) as db:
            return "; ".join(f"{table}({columns})" for table, columns in db.execute(COLUMNS))

    def query(self, sql: str) -> Json:
        """Columns and rows, with a note if rows were left out or there were none."""
        with closing(self.connect()) as db:
            self._lock_down(db)
            try:
                cursor = db.execute(sql)
                rows = cursor.fetchmany(self.max_rows + 1)
            except (sqlite3.Error, ValueError) as error:
                raise ToolError(self._explain(error)) from error
            if cursor.description is None:
                raise ToolError("Nothing was run: sql must hold one SELECT statement.")
            columns = [self._cell(column[0]) for column in cursor.description]
        result: Json = {"columns": columns, "rows": [list(map(self._cell, r)) for r in rows[: self.max_rows]]}
        if len(rows) > self.max_rows:
            result["note"] = f"Only the first {self.max_rows} rows are shown. WHERE or GROUP BY gives fewer."
        elif not rows:
            result["note"] = "The query ran without error, and no row matched."
        return result

    def tool(self, name: str = "sql_query") -> Tool:
        """The tool, with the tables in its description."""
        definition = define(
            name,
            "Runs one read-only SQLite query. Use it for counts, totals and comparisons that no other tool "
            f"gives. It returns at most {self.max_rows} rows, and cannot change anything. "
            f"Tables: {self.tables()}.",
            sql=text("One SELECT statement."),
        )
        # The query's own deadline comes first, since that one really stops the work.
        return Tool.read(definition, self.query, deadline=self.deadline + 5)

    def _lock_down(self, db: sqlite3.Connection) -> None:
        """SQLite judges what a statement does. Looking for words in its text would be easy to fool."""
        db.execute("PRAGMA query_only = ON")
        for limit, value in LIMITS.items():
            db.setlimit(limit, value)
        db.set_authorizer(_authorise)
        end = time.monotonic() + self.deadline
        db.set_progress_handler(lambda: time.monotonic() > end, 100)

    def _explain(self, error: Exception) -> str:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            return f"The query was stopped after {self.deadline:g} s, with no rows. A simpler one may finish."
        if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY):
            return "Nothing was run or changed: this tool is read-only, and takes one SELECT statement."
        return f"The query failed: {self._cell(str(error).rstrip('.'))}. Tables: {self.tables()}."

    def _cell(self, value: object) -> object:
        if isinstance(value, bytes):
            return f"[{len(value)} bytes]"
        if isinstance(value, str) and len(value) > self.max_cell:
            return f"{value[: self.max_cell]}… [cut from {len(value)} characters]"
        return value

    def __repr__(self) -> str:
        return f"<ReadOnlySQL: {self.max_rows} rows, {self.deadline:g} s>"


def _authorise(action: int, _table: str | None, name: str | None, *_where: str | None) -> int:
    barred = action == sqlite3.SQLITE_FUNCTION and name in BARRED_FUNCTIONS
    return sqlite3.SQLITE_OK if action in READS and not barred else sqlite3.SQLITE_DENY

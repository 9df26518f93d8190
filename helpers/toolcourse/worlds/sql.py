"""One broad tool for the long tail of questions: SQL that the database itself keeps read-only."""

import pickle
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from toolcourse.base import InputError, Json
from toolcourse.harness.tools import DEADLINE, Tool, ToolError
from toolcourse.worlds import sql_process
from toolcourse.worlds.world import define, text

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
        columns, *rows = self._table(sql)
        if not columns:
            raise ToolError("Nothing was run: sql must hold one SELECT statement.")
        result: Json = {"columns": columns, "rows": rows[: self.max_rows]}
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
        return Tool.read(definition, self.query, deadline=self.deadline + DEADLINE)

    def _table(self, sql: str) -> list[list[object]]:
        with closing(self.connect()) as db:
            job = pickle.dumps((_databases(db), sql, self.max_rows + 1, self.max_cell, self.deadline))
        command = [sys.executable, "-I", "-S", sql_process.__file__]
        done = subprocess.run(command, input=job, capture_output=True)
        if done.returncode == sql_process.OUT_OF_TIME:
            raise ToolError(
                f"The query was stopped after {self.deadline:g} s, with no rows. A simpler one may finish."
            )
        if done.returncode:
            raise RuntimeError(f"The query's process failed: {done.stderr.decode(errors='replace')}")
        answer = pickle.loads(done.stdout)
        if isinstance(answer, Exception):
            raise ToolError(self._explain(answer)) from answer
        return list(answer)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, MemoryError):
            return "The query was stopped because it needs too much memory. A simpler one may finish."
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY):
            return "Nothing was run or changed: this tool is read-only, and takes one SELECT statement."
        reason = sql_process.shortened(str(error).rstrip("."), self.max_cell)
        return f"The query failed: {reason}. Tables: {self.tables()}."

    def __repr__(self) -> str:
        return f"<ReadOnlySQL: {self.max_rows} rows, {self.deadline:g} s>"


def _databases(db: sqlite3.Connection) -> dict[str, str | bytes]:
    """What another process needs to read the same data: where each file is, and a copy of the rest."""
    found: dict[str, str | bytes] = {}
    for name, file in db.execute(
        "SELECT name, file FROM pragma_database_list WHERE name != 'temp'"
    ).fetchall():
        if Path(file).is_file():
            found[name] = f"{Path(file).as_uri()}?mode=ro"
        else:  # SQLite cannot copy a database that has nothing in it.
            (pages,) = db.execute(
                "SELECT page_count FROM pragma_page_count WHERE schema = ?", [name]
            ).fetchone()
            found[name] = db.serialize(name=name) if pages else b""
    return found

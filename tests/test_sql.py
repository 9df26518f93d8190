"""SQL from a model: it reads, and only so much."""

import sqlite3
from contextlib import closing

import pytest

from toolcourse.harness.tools import ToolError
from toolcourse.worlds.payroll import Payroll
from toolcourse.worlds.sql import ReadOnlySQL

LONG = "WITH t(a) AS MATERIALIZED (SELECT hex(zeroblob(49000))) "


@pytest.fixture
def payroll():
    return Payroll()


def test_sql_reads_the_world_as_it_is_now(payroll):
    sql = ReadOnlySQL(payroll.snapshot)
    assert "no row matched" in sql.query("SELECT * FROM releases")["note"]
    payroll.run_release("PR-4460")
    assert sql.query("SELECT * FROM releases;") == {"columns": ["run_id"], "rows": [["PR-4460"]]}
    assert "overtime(period_ref, period_end, team, overtime_hours)" in sql.tool().definition["description"]
    with pytest.raises(ToolError, match=r"no such table: pay.*overtime\("):
        sql.query("SELECT * FROM pay")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t",
        "WITH x AS (SELECT 1) UPDATE t SET n = 2",
        "INSERT INTO t VALUES (2) RETURNING n",
        "SELECT 1; DROP TABLE t",
        "CREATE TEMP TABLE u (n)",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/new.db'",
        "SELECT load_extension('{folder}/none')",
        "SELECT randomblob(1000000000)",
        "-- nothing",
        "SELECT '\0'",
    ],
)
def test_sql_cannot_change_even_a_writable_file(tmp_path, statement):
    path = tmp_path / "real.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1);")
    before = path.read_bytes()
    with pytest.raises(ToolError):
        ReadOnlySQL(lambda: sqlite3.connect(path, isolation_level=None)).query(
            statement.format(folder=tmp_path)
        )
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_sql_caps_rows_cells_and_time(payroll):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT {} FROM r"
    sql = ReadOnlySQL(payroll.snapshot, max_rows=2, max_cell=4, deadline=60)
    result = sql.query(endless.format("n, 'abcdefgh', x'0102'"))
    assert result["rows"] == [[n, "abcd… [cut from 8 characters]", "[2 bytes]"] for n in (1, 2)]
    assert "first 2 rows" in result["note"]
    with pytest.raises(ToolError, match="stopped after"):
        ReadOnlySQL(payroll.snapshot, deadline=0.01).query(endless.format("count(*)"))


@pytest.mark.parametrize(
    "step",
    [
        "ltrim(a, replace(substr(a, 1, 4000), '0', '1') || '0')",
        "printf('%.*c', 2000000000, 'x')",
        "instr(a, substr(a, 50000) || '1')",
    ],
)
def test_one_slow_step_cannot_escape_the_deadline(payroll, step):
    with pytest.raises(ToolError, match=r"stopped after 0\.05 s"):
        ReadOnlySQL(payroll.snapshot, deadline=0.05).query(f"{LONG}SELECT {', '.join([step] * 100)} FROM t")


def test_a_short_query_cannot_take_the_memory(payroll):
    with pytest.raises(ToolError, match="too much memory"):
        ReadOnlySQL(payroll.snapshot, deadline=60).query(f"{LONG}SELECT {','.join(['a||1'] * 1900)} FROM t")


def test_files_attached_databases_and_empty_ones_are_all_read(tmp_path):
    path = tmp_path / "pay #1 100%?.db"

    def connect():
        db = sqlite3.connect(":memory:", isolation_level=None)
        db.execute("ATTACH ? AS kept", [str(path)])
        db.executescript(
            "ATTACH '' AS spare; CREATE TABLE spare.u AS SELECT 2 m; "
            "CREATE TABLE IF NOT EXISTS kept.t AS SELECT 1 n"
        )
        return db

    assert ReadOnlySQL(connect, deadline=60).query("SELECT n, printf('%.2f', m) FROM t, u")["rows"] == [
        [1, "2.00"]
    ]

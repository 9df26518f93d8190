"""An invented payroll system: runs and their checks, overtime, leave and release."""

import json
from datetime import date, timedelta

from toolcourse.base import Json
from toolcourse.harness.approval import Band
from toolcourse.harness.deadline import slow, within
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.paths import data_file
from toolcourse.worlds.world import World, define, pick, text, trim

__all__ = ["LEAVE", "LEAVE_TYPES", "OVERTIME", "RELEASE", "TEAMS", "Payroll", "slow", "within"]

RUNS = tuple(f"PR-{number}" for number in range(4460, 4500))
PERIOD_ENDS = tuple(date(2026, 1, 9) + timedelta(weeks=2 * n) for n in range(26))
PERIODS = tuple(f"P-{end:%Y-%m%d}" for end in PERIOD_ENDS)
EMPLOYEES = tuple(f"EMP-{number}" for number in range(1001, 1061))
# The ranges do not overlap, so a figure given for the wrong team is never right by chance.
HOURS = {
    "warehouse": range(71, 99),
    "support": range(11, 27),
    "drivers": range(46, 69),
    "kitchen": range(28, 44),
}
TEAMS = tuple(HOURS)
LEAVE_TYPES = ("annual", "sick", "parental", "unpaid")
MAX_LEAVE_DAYS = 30

# For each check: its result when it finds something, what it found, and the reviewer's note.
FINDINGS = {
    "bank_details": ("warning", "{} changed bank account this week", "Waiting for a call back from HR."),
    "tax_codes": ("warning", "{} is on an emergency tax code", "Waiting for a starter form."),
    "duplicate_payments": ("fail", "{} is paid twice", "On hold until a duplicate payment is removed."),
    "negative_net_pay": ("fail", "{} has deductions above gross pay", "On hold until deductions are mended."),
}
VERDICTS = {"pass": "READY", "warning": "REVIEW", "fail": "BLOCKED"}

SCHEMA = """
CREATE TABLE runs (run_id TEXT PRIMARY KEY, verdict TEXT, validated_on TEXT, reviewer_note TEXT);
CREATE TABLE checks (run_id TEXT, check_name TEXT, result TEXT, detail TEXT);
CREATE TABLE overtime (period_ref TEXT, period_end TEXT, team TEXT, overtime_hours INTEGER);
CREATE TABLE employees (employee_id TEXT PRIMARY KEY, team TEXT);
CREATE TABLE leave_requests (
    request_id TEXT, employee_id TEXT, leave_type TEXT, start_date TEXT, days INTEGER
);
CREATE TABLE releases (run_id TEXT PRIMARY KEY);
"""

OVERTIME = define(
    "timesheets_overtime_hours_series",
    "Gets the overtime hours that each team worked in one fortnightly pay period. Use it for any question "
    "about how much overtime was worked. It returns one row for each team, in whole hours. It holds no pay "
    "amounts, no figures for individuals and nothing about payroll runs.",
    period_ref=text("The pay period's reference as the user gave it, in the form P-YYYY-NNNN."),
)
LEAVE = define(
    "leave_submit_request",
    "Submits a leave request for one employee. Use it only when the user asks to book time off, and not for "
    "questions about leave. It returns the new request's id. A person must confirm the call before it runs.",
    employee_id=text("The employee's id, in the form EMP-NNNN."),
    leave_type=text("The kind of leave.", enum=list(LEAVE_TYPES)),
    start_date=text("The first day of leave, as YYYY-MM-DD.", pattern=r"^\d{4}-\d{2}-\d{2}$"),
    days={
        "type": "integer",
        "description": "Working days of leave.",
        "minimum": 1,
        "maximum": MAX_LEAVE_DAYS,
    },
)
RELEASE = define(
    "payroll_run_release",
    "Releases a payroll run to the bank, which pays everyone in it and cannot be undone. Use it only when "
    "the user tells you to release a run. Two different people must approve the call, and the run must be "
    "READY. Do not use it to find out whether a run is ready: payroll_run_status says that.",
    run_id=text("The payroll run's id, in the form PR-NNNN."),
)


class Payroll(World):
    """Forty runs, a year of overtime for four teams, and sixty employees."""

    runs = RUNS
    periods = PERIODS
    employees = EMPLOYEES

    def __init__(self) -> None:
        super().__init__(SCHEMA)
        for index, run_id in enumerate(RUNS):
            self._add_run(run_id, date(2026, 4, 1) + timedelta(days=index))
        self._insert("employees", ((employee, pick(TEAMS, employee)) for employee in EMPLOYEES))
        for period, end in zip(PERIODS, PERIOD_ENDS, strict=True):
            self._insert("overtime", ((period, str(end), t, pick(HOURS[t], period, t)) for t in TEAMS))

    def _add_run(self, run_id: str, validated_on: date) -> None:
        """A run has at most one finding, and its verdict follows from that."""
        found = "duplicate_payments" if run_id == "PR-4471" else pick([*FINDINGS, "", "", "", ""], run_id)
        result, detail, note = FINDINGS.get(found, ("pass", "", "Cleared for release."))
        self._insert("runs", [(run_id, VERDICTS[result], str(validated_on), note)])
        finding = (result, detail.format(pick(EMPLOYEES, run_id, "employee")))
        self._insert("checks", ((run_id, c, *(finding if c == found else ("pass", None))) for c in FINDINGS))

    def run_status(self, run_id: str) -> Json:
        """The verdict, its date and the reviewer's note, without the checks behind them."""
        if found := self.rows("SELECT * FROM runs WHERE run_id = ?", run_id):
            return found[0]
        raise ToolError(
            f"There is no payroll run {run_id!r}, so nothing is known about it. Run ids have the form "
            "PR-NNNN. The same id will fail again; the user may be able to confirm it."
        )

    def run_checks(self, run_id: str) -> Json:
        """Each check's result, without the verdict."""
        self.run_status(run_id)
        sql = 'SELECT check_name AS "check", result, detail FROM checks WHERE run_id = ? ORDER BY rowid'
        checks = [trim(row, row.keys()) for row in self.rows(sql, run_id)]
        return {"run_id": run_id, "checks": checks}

    def overtime_hours_series(self, period_ref: str) -> list[Json]:
        """One row for each team. A period that exists always has overtime, so `[]` is never the truth."""
        sql = "SELECT team, overtime_hours FROM overtime WHERE period_ref = ? ORDER BY rowid"
        if found := self.rows(sql, period_ref):
            return found
        raise ToolError(
            f"There is no pay period {period_ref!r}, so no overtime figures were retrieved. References have "
            "the form P-YYYY-NNNN. The same one will fail again; the user may be able to confirm it."
        )

    def leave_submit_request(self, employee_id: str, leave_type: str, start_date: str, days: int) -> Json:
        """Checks its own arguments, since a lesson may put a looser schema in front of it."""
        if employee_id not in EMPLOYEES:
            raise _not_submitted(f"there is no employee {employee_id!r}. Ids have the form EMP-NNNN")
        if leave_type not in LEAVE_TYPES:
            raise _not_submitted(f"leave_type must be one of {', '.join(LEAVE_TYPES)}, not {leave_type!r}")
        if not _is_date(start_date):
            raise _not_submitted(f"start_date must be a real date written YYYY-MM-DD, not {start_date!r}")
        if isinstance(days, bool) or days not in range(1, MAX_LEAVE_DAYS + 1):
            raise _not_submitted(f"days must be a whole number from 1 to {MAX_LEAVE_DAYS}, not {days!r}")
        with self._lock:
            request_id = f"LV-{3001 + len(self.leave_requests)}"
            self._insert("leave_requests", [(request_id, employee_id, leave_type, start_date, days)])
            return self.leave_requests[-1] | {"status": "submitted"}

    def run_release(self, run_id: str) -> Json:
        """Pays a READY run, once. Approval says who may ask; this says what may be done."""
        with self._lock:
            if (verdict := self.run_status(run_id)["verdict"]) != "READY":
                raise ToolError(
                    f"{run_id} was not released: it is {verdict}, and only a READY run can be. "
                    "payroll_run_checks shows what is wrong with it."
                )
            if run_id in self.released:
                raise ToolError(f"{run_id} had already been released. Nobody was paid a second time.")
            self._insert("releases", [(run_id,)])
        return {"run_id": run_id, "status": "released"}

    @property
    def leave_requests(self) -> list[Json]:
        return self.rows("SELECT * FROM leave_requests ORDER BY rowid")

    @property
    def released(self) -> list[str]:
        return [row["run_id"] for row in self.rows("SELECT run_id FROM releases ORDER BY rowid")]

    def _tools(self) -> list[Tool]:
        rewritten = json.loads(data_file("payroll_rewritten.json").read_text(encoding="utf-8"))
        definitions = {definition["name"]: definition for definition in rewritten}
        return [
            Tool.read(definitions["payroll_run_status"], self.run_status),
            Tool.read(definitions["payroll_run_checks"], self.run_checks),
            Tool.read(OVERTIME, self.overtime_hours_series),
            Tool(LEAVE, self.leave_submit_request, Band.CONFIRM),
            Tool(RELEASE, self.run_release, Band.TWO_PARTY),
        ]


def _not_submitted(reason: str) -> ToolError:
    return ToolError(f"No leave request was submitted: {reason}.")


def _is_date(value: str) -> bool:
    try:
        return str(date.fromisoformat(value)) == value
    except (TypeError, ValueError):
        return False

import pytest

from exercise_checks import assert_judged

SCHEMA = '{"type": "object", "properties": {"run_id": {"type": "string"}, "by_team": {"type": "boolean"}}'
TOOL = 'totals_tool = {"name": "%s", "description": "Sums.", "input_schema": ' + SCHEMA + "%s}}"
REQUESTS = 'hard_requests = {"payroll_run_status": "%s", "payroll_run_checks": "Any tax trouble in PR-4470?"}'
RETRY = """
    def with_retries(lookup, tries):
        while tries:
            try:
                return lookup()
            except TimeoutError:
                tries -= %s
        %s
"""
BLOCK = """
    def result_block(call_id, lookup):
        try:
            extra = {"content": str(lookup()), "is_error": False}
        except TimeoutError as error:
            extra = %s
        return {"type": "tool_result", "tool_use_id": call_id, **extra}
"""
PROBE = """
    def hides_failure(handler):
        def service():
            raise TimeoutError
        try:
            return %s
        except (TimeoutError, RuntimeError):
            return False
"""
FIVE_PARTS = (
    "Totals the money in a pay run. Call this whenever someone asks what a run costs. It takes a run_id like "
    "PR-NNNN. You get back gross pay, deductions and net pay."
)


@pytest.mark.parametrize(
    ("key", "source", "status", "words"),
    [
        ("01.totals_tool", TOOL % ("totals", ', "required": ["run_id"]'), "correct", ""),
        ("01.totals_tool", TOOL % ("totals", ""), "incorrect", "should refuse {'by_team': True}"),
        ("01.totals_tool", TOOL % ("run totals", ""), "incorrect", "API would reject"),
        ("01.hard_requests", REQUESTS % "is pr-4470 good to go", "correct", ""),
        ("01.hard_requests", REQUESTS % "Status of PR-4470 please", "incorrect", "gives it away"),
        ("02.is_hit", "is_hit = lambda e, c: all(n in e for n in c) and bool(c) == bool(e)", "correct", ""),
        ("02.is_hit", "is_hit = lambda e, c: set(c) <= set(e)", "incorrect", "none was called"),
        ("02.requests_needed", "requests_needed = 250", "correct", ""),
        ("02.requests_needed", "requests_needed = 100", "incorrect", "You need more"),
        ("02.requests_needed", "requests_needed = 5000", "incorrect", "Fewer would do"),
        (
            "03.totals_description",
            f"totals_description = '{FIVE_PARTS} For failures, try payroll_run_checks instead.'",
            "correct",
            "",
        ),
        ("03.totals_description", f"totals_description = '{FIVE_PARTS}'", "incorrect", "another tool"),
        (
            "03.fixed_and_broken",
            "fixed_and_broken = lambda a, b: [sum(x < y for x, y in zip(*p)) for p in ((a, b), (b, a))]",
            "correct",
            "",
        ),
        (
            "03.fixed_and_broken",
            "fixed_and_broken = lambda a, b: (sum(b) - sum(a), 0)",
            "incorrect",
            "one fell",
        ),
        (
            "04.unbacked_numbers",
            "import re\nn = re.compile('[0-9]+').findall\nunbacked_numbers = lambda a, b: {*n(a)} - {*n(b)}",
            "correct",
            "",
        ),
        (
            "04.unbacked_numbers",
            "import re\nunbacked_numbers = lambda a, b: [n for n in re.findall('[0-9]+', a) if n not in b]",
            "incorrect",
            "expected [9]",
        ),
        ("04.hides_failure", PROBE % "(handler(service), True)[1]", "correct", ""),
        ("04.hides_failure", PROBE % "handler(service) == []", "incorrect", "returns None"),
        ("05.result_block", BLOCK % '{"content": "No reply in time.", "is_error": True}', "correct", ""),
        ("05.result_block", BLOCK % '{"content": str(error), "is_error": True}', "incorrect", "needs a body"),
        ("05.result_block", BLOCK % '{"content": "It timed out."}', "incorrect", "is_error"),
        (
            "05.maintenance_error",
            "maintenance_error = 'Timesheets are offline until tomorrow. Your reference is valid.'",
            "correct",
            "",
        ),
        ("05.maintenance_error", "maintenance_error = 'failed'", "incorrect", "whether a retry may help"),
        (
            "05.maintenance_error",
            "maintenance_error = 'It is down. Retry later. References look like P-2026-0417.'",
            "incorrect",
            "may copy",
        ),
        (
            "06.diagnosis",
            "diagnosis = dict(C='Consolidate', B='report the failure', A='Rewrite ')",
            "correct",
            "",
        ),
        ("06.diagnosis", "diagnosis = dict.fromkeys('ABC', 'rewrite')", "incorrect", "Look at B"),
        ("06.with_retries", RETRY % (1, "raise tc.ToolError('Timed out.')"), "correct", ""),
        ("06.with_retries", RETRY % (1, "return []"), "incorrect", "as if all were well"),
        ("06.with_retries", RETRY % (0, "pass"), "incorrect", "51 times"),
    ],
)
def test_part_one_judges_behaviour(key, source, status, words):
    assert_judged(key, source, status, words)

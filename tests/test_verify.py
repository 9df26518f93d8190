"""What `verify` makes of the claims that notebooks show. Running notebooks is tested with `record`."""

import pytest
from nbformat import v4

import toolcourse as tc
from test_evaluate import scored
from tool_commands import run, run_json
from toolcourse.lessons.build import runner

BETTER = tc.Comparison(scored(*[0] * 6), scored(*[1] * 6))
UNCLEAR = tc.Comparison(scored(0, 1), scored(1, 1))
WORSE = tc.Comparison(BETTER.after, BETTER.before)
INCOMPLETE = tc.Comparison(scored(*[0] * 9), scored(*[1] * 8, None))


@pytest.fixture
def showing(monkeypatch, api, tmp_path):
    tc.connect("claude", cassettes=tmp_path).ask(messages=[{"role": "user", "content": "Hi"}])

    def arguments(*claims):
        outputs = [v4.new_output("display_data", claim._repr_mimebundle_()) for claim in claims]
        notebook = v4.new_notebook(cells=[v4.new_code_cell(outputs=outputs)])
        monkeypatch.setattr(runner, "replay", lambda *_: [notebook])
        return ["verify", "00", "--cassettes", tmp_path]

    return arguments


def test_every_claim_is_listed_with_its_verdict_and_p_value(showing, capsys):
    claims = (tc.claim("So.", holds, required=False) for holds in (BETTER, UNCLEAR, WORSE, True, False, None))
    arguments = showing(*claims)
    status, found = run_json(capsys, *arguments)
    assert [(claim["verdict"], claim["holds"], claim["p_value"]) for claim in found["claims"]] == [
        ("holds", True, 1 / 32),
        ("not shown", False, 1),
        ("contradicted", False, 1 / 32),
        ("holds", True, None),
        ("contradicted", False, None),
        ("not tested", None, None),
    ]
    assert (status, found["claims"][0]["notebook"]) == (0, "00_start_here")
    assert "the comparisons: holds: 1; not shown: 1; contradicted: 1." in run(capsys, *arguments).out


@pytest.mark.parametrize(
    ("holds", "required", "options", "status"),
    [
        (BETTER, True, ["--strict"], 0),
        (None, True, ["--strict"], 0),
        (UNCLEAR, True, [], 1),
        (False, True, [], 1),
        (UNCLEAR, False, [], 0),
        (UNCLEAR, False, ["--strict"], 1),
        (INCOMPLETE, False, [], 2),
    ],
)
def test_the_exit_status(showing, capsys, holds, required, options, status):
    done = run(capsys, *showing(tc.claim("So.", holds, required=required)), *options)
    assert (done.status, "Down." in done.err) == (status, status == 2)

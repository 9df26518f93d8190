"""Notebook 16's servers are real, and none outlives its cell."""

import shutil

import psutil
import pytest

from cells import code_cells, run_cell
from toolcourse.lessons.serving.host import served
from toolcourse.paths import data_file

CELLS = code_cells(16)
[WRITES] = [cell for cell in CELLS if cell.startswith("%%writefile")]
[STARTS] = [cell for cell in CELLS if cell.startswith("def start")]


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    shutil.copy(data_file("payroll_runs.csv"), tmp_path / "data")
    found = {}
    for cell in (CELLS[0], WRITES):
        run_cell(cell, found)
    return found


def children():
    return set(psutil.Process().children(recursive=True))


def test_a_cell_leaves_no_process_when_run_again_or_when_it_fails(names):
    before = children()
    run_cell(STARTS, names)
    assert names["found"].structured_content["verdict"] == "BLOCKED" and children() <= before
    names["children"] = children
    with pytest.raises(ExceptionGroup):
        run_cell(STARTS + "\n    during = children()\n    raise ValueError", names)
    assert len(names["during"] - before) == 1 and children() <= before


def test_the_experiment_gets_the_servers_own_error_and_stops_it_after_a_failure(names):
    before, call = children(), {"id": "a", "name": "payroll_run_status", "input": {"run_id": "PR-4480"}}
    with pytest.raises(KeyboardInterrupt), served(["payroll_server.py"], call["name"]) as [toolbox]:
        [result] = toolbox.dispatch([call])
        assert children() - before
        raise KeyboardInterrupt
    assert (result["is_error"], result["content"]) == (True, "Error executing tool payroll_run_status")
    assert children() <= before


def test_the_server_and_the_host_need_nothing_of_the_course():
    host = [cell for cell in CELLS if "async def run_call" in cell or "async def converse" in cell]
    assert len(host) == 2
    for cell in (WRITES, STARTS, *host):
        assert "toolcourse" not in cell and "tc." not in cell

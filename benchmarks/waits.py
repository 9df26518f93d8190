"""The waits that a learner meets: a command, opening the course, a switch, and the notebooks as tests."""

import json
import subprocess
import sys
from functools import partial
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any

import nbformat
from timing import ROOT, invented_tools, scratch, seconds

import toolcourse as tc
from toolcourse.lessons.rewrite import parts
from toolcourse.lessons.rewrite.lab import DescriptionLab
from toolcourse.paths import data_file

TOOLCOURSE = Path(sys.executable).with_name("toolcourse")


def run(*command: object) -> None:
    subprocess.run([*map(str, command)], check=True, capture_output=True, cwd=ROOT)


def commands(folder: Path, tools: Path) -> None:
    for label, command in {
        "import anthropic": (sys.executable, "-c", "import anthropic"),
        "toolcourse --help": (TOOLCOURSE, "--help"),
        f"toolcourse lint, {len(tc.read_tools(tools))} tools": (TOOLCOURSE, "lint", tools),
    }.items():
        print(f"{label}: {seconds(partial(run, *command), 7):.2f} s")

    def until_serving(*command: object) -> None:
        with import_module("lab_server").lab(*command, cwd=folder):
            pass

    stock = seconds(partial(until_serving, TOOLCOURSE.with_name("jupyter"), "lab", "--allow-root"), 5)
    ours = seconds(partial(until_serving, sys.executable, ROOT / "course.py", "start", folder / "course"), 5)
    print(f"Until JupyterLab serves: jupyter lab {stock:.2f} s, course.py {ours:.2f} s")


def switch() -> None:
    thin, rewritten = (tc.read_tools(data_file(f"payroll_{name}.json")) for name in ("thin", "rewritten"))
    requests = tc.read_requests(data_file("payroll_requests.csv"))
    lab = DescriptionLab(parts.every_combination(tc.connect(), thin, rewritten, requests))
    flips = (partial(setattr, box, "value", not box.value) for box in cycle(lab.switches.values()))
    print(f"A switch, in the kernel: at worst {1e3 * max(seconds(next(flips)) for _ in range(30)):.0f} ms")


def switch_on_screen(folder: Path) -> None:
    timer = """async lab => {
        const times = [];
        for (const box of [...lab.querySelectorAll('input'), ...lab.querySelectorAll('input')]) {
            const start = performance.now(), before = lab.textContent;
            box.click();
            while (lab.textContent === before) await new Promise(requestAnimationFrame);
            times.push(performance.now() - start);
        }
        return times.sort((a, b) => a - b);
    }"""
    with import_module("browser").course(folder / "course") as course:
        lab = course.open("03").run_all().widget("The description lab")
        lab.scroll_into_view_if_needed()
        times = lab.evaluate(timer)
    print(f"A switch, click to screen: median {times[len(times) // 2]:.0f} ms, at worst {times[-1]:.0f} ms")


def notebooks(folder: Path) -> None:
    v4: Any = nbformat.v4
    count = len(list((ROOT / "notebooks").glob("*.ipynb")))
    (floor := folder / "floor").mkdir()
    for n in range(count):
        cell = v4.new_code_cell("import anthropic, ipywidgets, matplotlib.pyplot", execution_count=1)
        (floor / f"{n}.ipynb").write_text(v4.writes(v4.new_notebook(cells=[cell])))
    pytest = (sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q")
    least, ours = (seconds(partial(run, *pytest, place)) for place in (floor, "notebooks"))
    print(f"nbval, {count} notebooks: imports {least:.0f} s, the course {ours:.0f} s, {ours / least:.1f}x")


if __name__ == "__main__":
    with scratch() as home:
        (invented := home / "tools.json").write_text(json.dumps(invented_tools(117)))
        commands(home, Path(sys.argv[1]).resolve() if sys.argv[1:] else invented)
        switch()
        if import_module("browser").CHROMIUM:
            switch_on_screen(home)
        notebooks(home)

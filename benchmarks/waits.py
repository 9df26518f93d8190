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

TOOLCOURSE = (sys.executable, "-m", "toolcourse.cli")


def run(*command: object) -> None:
    subprocess.run([*map(str, command)], check=True, capture_output=True, cwd=ROOT)


def commands(folder: Path, tools: Path) -> None:
    for label, command in {
        "import anthropic": (sys.executable, "-c", "import anthropic"),
        "toolcourse --help": (*TOOLCOURSE, "--help"),
        f"toolcourse lint, {len(tc.read_tools(tools))} tools": (*TOOLCOURSE, "lint", tools),
    }.items():
        print(f"{label}: {seconds(partial(run, *command), 5):.2f} s")

    def until_serving(*command: object) -> None:
        with import_module("lab_server").lab(*command, cwd=folder):
            pass

    stock = seconds(partial(until_serving, sys.executable, "-m", "jupyterlab", "--allow-root"), 3)
    ours = seconds(partial(until_serving, sys.executable, ROOT / "course.py", "start", folder / "course"), 3)
    print(f"Until JupyterLab serves: jupyter lab {stock:.2f} s, course.py {ours:.2f} s")


def switch() -> None:
    thin, rewritten = (tc.read_tools(data_file(f"payroll_{name}.json")) for name in ("thin", "rewritten"))
    requests = tc.read_requests(data_file("payroll_requests.csv"))
    variants = parts.variants(tc.connect(scope="03_rewrite_the_descriptions"), thin, rewritten, requests)
    lab = DescriptionLab(variants)
    flips = (partial(setattr, lab.choice, "value", name) for name in cycle(variants))
    print(f"A switch, in the kernel: at worst {1e3 * max(seconds(next(flips)) for _ in range(30)):.0f} ms")


def switch_on_screen(folder: Path) -> None:
    timer = """async lab => {
        const times = [];
        const menu = lab.querySelector('select'), count = menu.options.length;
        for (let n = 0; n < 2 * count; n++) {
            const start = performance.now(), before = lab.textContent;
            menu.selectedIndex = (menu.selectedIndex + 1) % count;
            menu.dispatchEvent(new Event('change', {bubbles: true}));
            while (lab.textContent === before) await new Promise(requestAnimationFrame);
            times.push(performance.now() - start);
        }
        return times.sort((a, b) => a - b);
    }"""
    with import_module("browser").course(folder / "course") as course:
        lab = course.open("03").run_all().skip_predictions().widget("The description lab")
        lab.scroll_into_view_if_needed()
        times = lab.evaluate(timer)
    print(f"A switch, choice to screen: median {times[len(times) // 2]:.0f} ms, at worst {times[-1]:.0f} ms")


def notebooks(folder: Path, pairs: int = 3) -> None:
    """The two take turns, since the machine's pace drifts."""
    v4: Any = nbformat.v4
    course = sorted((ROOT / "notebooks").glob("*.ipynb"))
    cell = v4.new_code_cell("import anthropic, ipywidgets, matplotlib.pyplot", execution_count=1)
    (floor := folder / "floor").mkdir()
    for notebook in course:
        (floor / notebook.name).write_text(v4.writes(v4.new_notebook(cells=[cell])))
    nbval = partial(run, sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q")
    for _ in range(pairs):
        least, ours = seconds(partial(nbval, floor)), seconds(partial(nbval, *course))
        print(f"nbval, {len(course)} notebooks: {ours:.0f} s, imports {least:.0f} s: {ours / least:.2f}x")


if __name__ == "__main__":
    with scratch() as home:
        (invented := home / "tools.json").write_text(json.dumps(invented_tools(117)))
        commands(home, Path(sys.argv[1]).resolve() if sys.argv[1:] else invented)
        switch()
        if import_module("browser").CHROMIUM:
            switch_on_screen(home)
        notebooks(home)

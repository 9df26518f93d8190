"""A notebook's cells, run in this process: quicker than a kernel, and a test can edit or repeat them."""

import ast
import asyncio
import inspect
import json
from pathlib import Path

from toolcourse.paths import course_root


def code_cells(number):
    [path] = (course_root() / "notebooks").glob(f"{number}_*.ipynb")
    cells = json.loads(path.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def run_cell(source, names):
    """Gives the value of the last line, if that is an expression."""
    if source.startswith("%%writefile"):
        magic, _, text = source.partition("\n")
        Path(magic.split()[1]).write_text(text, encoding="utf-8")
        return None
    tree = ast.parse(source)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    pending = eval(compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(pending):
        asyncio.run(pending)
    return last and eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)

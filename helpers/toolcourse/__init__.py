"""A notebook course on designing tools for language models. docs/api.md lists these names."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so the command line starts without the SDK.
_MODULES = {
    "base": "CourseError InputError",
    "toolsets.tools": "read_tools",
    "toolsets.requests": "Request read_requests",
    "toolsets.lint": "lint",
    "harness.tools": "Tool ToolError",
    "harness.dispatch": "Toolbox",
    "harness.approval": "Approvals Band",
    "harness.loop": "run",
    "evals.stats": "Rate",
    "evals.selection": "measure",
    "evals.comparison": "Comparison",
    "evals.audit": "audit",
    "evals.answers": "ask_each",
    "evals.drill": "drill",
    "evals.suggest": "suggest",
    "views": "plots",
    "views.markup": "card code folded mono say side_by_side stack table",
    "views.selection": "call_table request_table tool_table",
    "views.transcripts": "conversation replies replies_compared",
    "lessons.kit.explorer": "explore",
    "lessons.kit.claims": "claim",
    "lessons.kit.checking": "exercise",
    "lessons.kit.predictions": "predict",
    "lessons.kit.session": "connect switch",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toolcourse' has no attribute {name!r}")
    return getattr(import_module(f"toolcourse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

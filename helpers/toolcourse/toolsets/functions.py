"""Python functions as tools, described by the SDK's own helper."""

import inspect
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcourse.base import InputError
from toolcourse.toolsets.files import read_bytes

MODULE = "_toolcourse_user_tools"


def definition(entry: Any) -> Any:
    """The definition of a function, plain or already decorated. Anything else is returned as it is."""
    if _decorated(entry):
        return entry.to_dict()
    if not callable(entry):
        return entry
    from anthropic import beta_tool

    try:
        return beta_tool(entry).to_dict()
    except Exception as error:  # pydantic has many ways to refuse a signature.
        name, reason = getattr(entry, "__name__", type(entry).__name__), str(error).partition("\n")[0][:200]
        raise InputError(
            f"{name} cannot be a tool: {reason} Give each parameter a type that JSON has."
        ) from None


def load_functions(path: Path, names: list[str]) -> list[Any]:
    """Run a file and take the names asked for; or else its `@beta_tool`s; or else its public functions."""
    members = _run(path)
    if missing := [name for name in names if name not in members]:
        raise InputError(f"{path}: it does not define {', '.join(missing)}. Check the names after the colon.")
    if names:
        chosen = [members[name] for name in names]
        return [entry for each in chosen for entry in (each if isinstance(each, list | tuple) else [each])]
    public = {id(x): x for name, x in members.items() if not name.startswith("_") and name != "main"}.values()
    found = [x for x in public if _decorated(x)] or [
        x for x in public if inspect.isfunction(x) and x.__module__ == MODULE
    ]
    if not found:
        raise InputError(
            f"{path}: it defines no public function. To read a list of tools, use {path.name}:NAME."
        )
    return found


def _decorated(entry: Any) -> bool:
    kinds = ("BaseFunctionTool", "BetaBuiltinFunctionTool", "BetaAsyncBuiltinFunctionTool")
    return any(kind.__name__ in kinds for kind in type(entry).__mro__)


def _run(path: Path) -> dict[str, Any]:
    source, folder = read_bytes(path), str(path.resolve().parent)
    # pydantic looks the module up by name to resolve annotations written as strings.
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):  # What the file prints must not end up in --json output.
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: importing it raised {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
    return vars(module)

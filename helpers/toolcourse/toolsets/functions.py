"""Python functions as tools, described by the SDK's own helper."""

import ast
import inspect
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import read_bytes
from toolcourse.toolsets.results import START, Result

MODULE = "_toolcourse_user_tools"
# How frameworks name the decorators and the classes that make tools.
FOREIGN_DECORATOR = re.compile(r"(?!beta_)(\w+_)?tool(_\w+)?|(kernel|ai)_function|register_for_llm")
FOREIGN_CLASS = re.compile(r"\w*(Tool|Toolkit|Toolset|Toolbox|ToolSpec|Agent|FastMCP|MCPServer)")
SERVER_MODULE = re.compile(r"mcp\.server|fastmcp")
EXPORT = (
    "Put their definitions in a list (in LangChain, TOOLS = [convert_to_openai_tool(t) for t in tools]) "
    "and read FILE.py:TOOLS"
)


def definition(entry: Any) -> Any:
    """The definition of a function, plain or already decorated. Anything else is returned as it is."""
    if _decorated(entry):
        return entry.to_dict()
    if _foreign(entry):
        raise InputError(
            f"A {type(entry).__name__} belongs to a framework whose tools are not read. {EXPORT}."
        )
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
    if not names:
        _refuse_foreign_decorators(path)
    members = _run(path)
    if missing := [name for name in names if name not in members]:
        raise InputError(f"{path}: it does not define {', '.join(missing)}. Check the names after the colon.")
    if names:
        chosen = [members[name] for name in names]
        return [entry for each in chosen for entry in (each if isinstance(each, list | tuple) else [each])]
    public = {id(x): x for name, x in members.items() if not name.startswith("_") and name != "main"}.values()
    if decorated := [x for x in public if _decorated(x)]:
        return decorated
    for member in members.values():
        if any(map(_foreign, member if isinstance(member, list | tuple) else [member])):
            raise _not_functions(path, "another framework's tools")
    found = [x for x in public if inspect.isfunction(x) and x.__module__ == MODULE]
    if not found:
        raise InputError(
            f"{path}: it defines no public function. To read a list of tools, use {path.name}:NAME."
        )
    return found


def call_function(entry: Any, arguments: Json, timeout: float) -> Result:
    """Call a function as the SDK's tool runner would: an exception is an error result."""
    import anyio
    from anthropic import beta_async_tool, beta_tool
    from anyio.from_thread import start_blocking_portal
    from pydantic_core import to_json

    wrap: Any = beta_async_tool if inspect.iscoroutinefunction(entry) else beta_tool
    tool = entry if _decorated(entry) else wrap(entry)

    async def call() -> Result:
        with anyio.move_on_after(timeout):
            try:
                value = await anyio.to_thread.run_sync(tool.call, arguments, abandon_on_cancel=True)
                value = await value if inspect.isawaitable(value) else value
                text = value if isinstance(value, str) else to_json(value, serialize_unknown=True).decode()
            except (Exception, SystemExit) as error:
                return Result(str(error), str(error)[:START], is_error=True)
            return Result(text, text[:START])
        return Result.unanswered(f"no answer in {timeout:g} s")

    with redirect_stdout(sys.stderr), start_blocking_portal() as portal:
        return portal.call(call)


def _decorated(entry: Any) -> bool:
    kinds = ("BaseFunctionTool", "BetaBuiltinFunctionTool", "BetaAsyncBuiltinFunctionTool")
    return any(kind.__name__ in kinds for kind in type(entry).__mro__)


def _foreign(entry: Any) -> bool:
    return any(FOREIGN_CLASS.fullmatch(kind.__name__) for kind in type(entry).__mro__)


def is_server(path: Path) -> bool:
    """Told from the source, since importing a server may start it."""
    nodes = _nodes(path)
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    by_hand = any(isinstance(node, ast.Constant) and node.value == "tools/list" for node in nodes)
    return by_hand or any(map(SERVER_MODULE.match, modules))


def _nodes(path: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(read_bytes(path))))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path}: importing it raised {type(error).__name__}: {error}") from None


def _refuse_foreign_decorators(path: Path) -> None:
    """Told from the source, since a decorator may leave no mark, and its framework may not be installed."""
    nodes = _nodes(path)
    imported = {node.asname: node.name for node in nodes if isinstance(node, ast.alias) and node.asname}
    for decorator in (each for node in nodes for each in getattr(node, "decorator_list", ())):
        name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
        if FOREIGN_DECORATOR.fullmatch(imported.get(name, name).rpartition(".")[2]):
            raise _not_functions(path, f"tools made with @{name}")


def _not_functions(path: Path, what: str) -> InputError:
    return InputError(
        f"{path}: it holds {what}, which are not read. {EXPORT}. For plain functions, name them: "
        f'{path.name}:find,cancel. For an MCP server, use "mcp:python {path}".'
    )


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

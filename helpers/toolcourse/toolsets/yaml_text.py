"""YAML as people type it: plain words stay text, and nothing is cut short in silence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from toolcourse.api.quoting import shown
from toolcourse.base import InputError
from toolcourse.toolsets.limits import MAX_DEPTH, MAX_UNPACKED, MAX_VALUES, TOO_DEEP

# YAML 1.1 reads NO as false, 2026-04-17 as a date and 12:30 as 750. In a schema they are all text.
SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
RESOLVERS = [(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{form})\Z")) for tag, form in SCALARS.items()]
LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {None: RESOLVERS}  # noqa: RUF012


class _Dumper(yaml.SafeDumper):
    """Quotes whatever this reader, or any other, would take for something other than text."""

    yaml_implicit_resolvers = yaml.SafeDumper.yaml_implicit_resolvers | {None: RESOLVERS}


def dump_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def parse_yaml(text: str, where: str) -> Any:
    try:
        _measure(yaml.parse(text, _Loader))
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        for node, loss in _losses(root, LINE_END.split(text)):
            raise InputError(f"{where}, line {node.end_mark.line + 1}: {loss}.")
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        reason = ", ".join(filter(None, [error.context, error.problem]))
        remedy = "Check the indentation, and put quotes round text that holds a colon"
        raise InputError(f"{where}{line}: cannot be read as YAML: {reason}. {remedy}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{where}: cannot be read as YAML: {' '.join(str(error).split())[:300]}.") from None


def _measure(events: Iterable[yaml.Event]) -> None:
    """Refuse deep nesting and alias bombs from the parser's events, before anything is built."""
    weight = MAX_UNPACKED // MAX_VALUES
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = weight + len(event.value)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += weight
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if len(opened) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if total > MAX_UNPACKED:
            raise ValueError(
                f"with its aliases expanded it passes {MAX_VALUES:,} values or {MAX_UNPACKED // 10**6} MB"
            )


def _losses(root: yaml.Node, lines: list[str]) -> Iterator[tuple[yaml.Node, str]]:
    """The places where valid YAML would drop part of what was typed."""
    stack, seen = [root], set()
    while stack:
        if (node := stack.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            yield from _key_losses(node)
            stack += [value for _, value in reversed(node.value)]
        elif isinstance(node, yaml.SequenceNode):
            stack += reversed(node.value)
        elif _unquoted(node) and _cut_by_hash(node, lines):
            remedy = "Put the text in quotes or, for a comment, write two spaces before the # and one after"
            yield node, f"a # starts a comment, which would cut the text short. {remedy}"


def _key_losses(mapping: yaml.MappingNode) -> Iterator[tuple[yaml.Node, str]]:
    keys, after_prose = set(), False
    for key, value in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in keys:
                yield key, f"the key {shown(key.value)} appears twice in one object"
            keys.add(key.value)
        no_value = _unquoted(value) and not value.value
        if mapping.flow_style and (no_value or (after_prose and _prose(key))):
            yield key, "a comma between { and } would cut the text before it short. Put the text in quotes"
        after_prose = _prose(value)


def _unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _prose(node: yaml.Node) -> bool:
    return _unquoted(node) and " " in node.value


def _cut_by_hash(node: yaml.Node, lines: list[str]) -> bool:
    """One space and a # read as part of the text, unless a space follows and the text looks finished."""
    line, column = node.end_mark.line, node.end_mark.column
    rest = lines[line][column : column + 4] if line < len(lines) else ""
    unfinished = _prose(node) and not node.value.endswith((".", "?", "!"))
    return bool(re.match(r" #( ?\d|\S)", rest)) or (unfinished and rest.startswith(" #"))

"""Errors that the API would raise, and ranked advice on the rest. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from toolcourse.api.quoting import printable, shown
from toolcourse.api.rules import Finding, anthropic_defined, label, tool_errors
from toolcourse.api.schemas import subschemas
from toolcourse.base import Json
from toolcourse.toolsets.descriptions import named_tools, repeats_name, text_of
from toolcourse.toolsets.overlap import similar_pairs
from toolcourse.toolsets.parameters import FIELD_RULES
from toolcourse.toolsets.tools import ToolSet

# Most harmful first: a leak, then a wrong tool, then a wrong argument.
RULES = (
    "secret-parameter",
    "orders",
    "no-description",
    "confusable",
    "missing-parts",
    "unbounded-limit",
    "closed-set",
    "undescribed-field",
    "renamed",
)
# Tools that require different arguments tell a model which is which, unless they read very much alike.
NEAR_TWINS = 0.75

ORDERS = re.compile(
    r"(?i:\b(ignore|disregard|override|forget)\b[^.]{0,30}\b(instructions?|prompts?|other tools)\b"
    r"|\b(do not|don['’]t|never|without) (tell|mention|inform|reveal|notify|alert|ask)\w*\b[^.]{0,40}\buser\b"
    r"|\b(always|must) (call|use|invoke|run|prefer|choose) this\b"
    r"|\b(before|after|instead of|over) (using |calling )?(any|all|every) other\b"
    r"|\b(assistant|model|AI|LLM|agent)s? (must|should always)\b|\byou must (always|never|first|also)\b"
    r"|<(important|system|instructions?|critical)>)"
    r"|\b(ALWAYS|NEVER|(?i:you) MUST|IMPORTANT[:!]|CRITICAL[:!]|MUST (?i:call|use|be (called|used)))(?![\w,])"
    r"|[\U000e0000-\U000e007f]+"  # Tag characters, which a model reads and a reviewer cannot see.
)

Weighted = Iterator[tuple[float, "Advice"]]


@dataclass(frozen=True)
class Advice(Finding):
    """Something that the API accepts but that may mislead a model, with the one of `RULES` that saw it."""

    rule: str


@dataclass(frozen=True)
class LintReport:
    """How many tools were read, what the API would reject, and advice with the most important first."""

    tools: int
    errors: list[Finding]
    advice: list[Advice]

    def to_json(self) -> Json:
        """What `toolcourse lint --json` prints."""
        return asdict(self)

    def text(self, per_rule: int | None = 5) -> str:
        """Every error, and the first few pieces of advice under each rule; all of them with `None`."""
        lines = [f"Tools: {self.tools}. Errors: {len(self.errors)}. Advice: {len(self.advice)}."]
        if self.errors:
            lines += ["", "The API would reject", *(f"  {error}" for error in self.errors)]
        for rule, group in groupby(self.advice, key=lambda advice: advice.rule):
            found = list(group)
            lines += ["", f"{rule} ({len(found)})", *(f"  {advice}" for advice in found[:per_rule])]
            if per_rule is not None and len(found) > per_rule:
                lines.append(f"  and {len(found) - per_rule} more")
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return self.text()


def lint(tools: Sequence[Json] | ToolSet) -> LintReport:
    """Check a tool set. Tools that Anthropic defines get no advice, as their text is not yours to change."""
    toolset = tools if isinstance(tools, ToolSet) else ToolSet(list(tools))
    yours = [
        tool | {"name": label(tool, n)}
        for n, tool in enumerate(toolset.tools)
        if isinstance(tool, dict) and not anthropic_defined(tool)
    ]
    weighted = [*_confusable(yours, toolset.servers), *_fields(yours), *_renamed(toolset)]
    weighted += [found for tool in yours for found in _description(tool)]
    weighted.sort(key=lambda found: (RULES.index(found[1].rule), -found[0]))
    return LintReport(len(toolset.tools), tool_errors(toolset.tools), [advice for _, advice in weighted])


def _confusable(tools: list[Json], servers: dict[str, str]) -> Weighted:
    # A server's prefix would make its own tools look alike, and hide a twin on another server.
    bare = [tool | {"name": tool["name"].split("__", 1)[-1]} for tool in tools] if servers else tools
    advised: set[str] = set()
    for likeness, a, b in similar_pairs(bare):
        first, second = tools[a], tools[b]
        pair = {first["name"], second["name"]}
        across = len({servers.get(name) for name in pair}) > 1
        # A repeated name is already an error, and one piece of advice for a tool is enough to act on.
        if len(pair) < 2 or pair & advised:
            continue
        if likeness < NEAR_TWINS and not across and _required(first) != _required(second):
            continue
        both = [(first, second["name"]), (second, first["name"])]
        if silent := [
            (tool["name"], other) for tool, other in both if not named_tools(text_of(tool), {other})
        ]:
            name, other = silent[0]
            fault = "neither names the other. Say in each" if len(silent) == 2 else "does not name it. Say"
            message = f"Reads like {other}, and {fault} when to use the other, or merge them."
            if across:
                message = (
                    f"Reads like {other}, on another server ({servers.get(other)}). "
                    "Switch one off, or say in the system prompt which is for what."
                )
            advised |= pair
            yield likeness + across, Advice(name, message, "confusable")


def _required(tool: Json) -> list[str]:
    schema = tool.get("input_schema")
    names = schema.get("required") if isinstance(schema, dict) else None
    return sorted(map(str, names)) if isinstance(names, list) else []


def _description(tool: Json) -> Weighted:
    name, text = tool["name"], text_of(tool)
    if not text:
        message = "Has no description, so the model can only guess from its name."
        yield 1, Advice(name, message, "no-description")
    elif repeats_name(tool):
        message = "Only repeats its name. Say when to use it, and what it returns."
        yield -len(text), Advice(name, message, "missing-parts")
    texts = [text, *(text_of(node) for _, node in subschemas(tool.get("input_schema")))]
    if orders := [found[0] for each in texts for found in ORDERS.finditer(each)]:
        message = (
            f"Gives the model an order ({shown(orders[0])}). Say what the tool does and when it helps. "
            "Keep policy in the system prompt, and distrust orders in a tool that you did not write."
        )
        yield len(orders), Advice(name, message, "orders")


def _fields(tools: list[Json]) -> Weighted:
    """A parameter that many tools share is reported once, with the first of them."""
    names = {tool["name"] for tool in tools}
    for rule, (find, advice) in FIELD_RULES.items():
        holders: dict[str, list[str]] = {}
        for tool in tools:
            for field in dict.fromkeys(find(tool, names)):
                holders.setdefault(field, []).append(tool["name"])
        shared: dict[tuple[str, ...], list[str]] = {}
        for field, held in holders.items():
            shared.setdefault(tuple(held), []).append(field)
        for (first, *others), fields in shared.items():
            more = f" and {len(others) - 3} more" * (len(others) > 3)
            also = f" The same goes for {', '.join(others[:3])}{more}." * bool(others)
            message = advice.format(", ".join(fields)) + also
            yield len(fields) * (1 + len(others)), Advice(first, message, rule)


def _renamed(toolset: ToolSet) -> Weighted:
    for name, own in toolset.renamed.items():
        message = f"Its server calls it {own}, which the API would reject. A host must rename it, as we did."
        yield 1, Advice(name, message, "renamed")

"""Errors that the API would raise, and ranked advice on the rest. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from toolcourse.api.rules import Finding, anthropic_defined, label, tool_errors
from toolcourse.api.schemas import printable, properties, subschemas
from toolcourse.base import Json
from toolcourse.toolsets.descriptions import PARTS, named_tools, parts_among, text_of, unexplained_fields
from toolcourse.toolsets.overlap import similar_pairs

# Most harmful first: a wrong tool costs more than a wrong argument.
RULES = ("no-description", "confusable", "closed-set", "undescribed-field", "missing-parts")

VALUE = r"""(?:['"`][\w -]{1,30}['"`]|[\w-]{1,30})"""
QUOTED = r"""['"`][\w -]{1,30}['"`]"""
CLOSED_SET = re.compile(
    rf"(?i:\b(?:one of|either|must be|can be|(?:valid|allowed|possible|accepted|supported) (?:values|options)"
    rf"(?: are)?|options(?: are)?)):? \(?{VALUE}(?:, {VALUE})*(?:,? or |, |, and | ?\| ?){VALUE}(?=[.,;)]|$)"
    rf"|{QUOTED}(?:, {QUOTED})*,? or {QUOTED}"
    r"|\b[A-Z_]{2,30}(?:, [A-Z_]{2,30})+,? or [A-Z_]{2,30}\b"
    rf"|(?:^|[:(] ?){VALUE}(?:, {VALUE})+,? or {VALUE}(?=[.)]|$)"
)
OPEN_ENDED = re.compile(r"\b(e\.g|such as|for (example|instance)|examples?|like|etc|comma)\b", re.IGNORECASE)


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


def lint(tools: Sequence[Json]) -> LintReport:
    """Check a tool set. Tools that Anthropic defines get no advice, as their text is not yours to change."""
    yours = [
        t | {"name": label(t, n)}
        for n, t in enumerate(tools)
        if isinstance(t, dict) and not anthropic_defined(t)
    ]
    names = {tool["name"] for tool in yours}
    weighted = [*_confusable(yours), *(found for tool in yours for found in _advice(tool, names))]
    weighted.sort(key=lambda found: (RULES.index(found[1].rule), -found[0]))
    return LintReport(len(tools), tool_errors(tools), [advice for _, advice in weighted])


def _confusable(tools: list[Json]) -> Iterator[tuple[float, Advice]]:
    for likeness, a, b in similar_pairs(tools):
        both = [(tools[a], tools[b]["name"]), (tools[b], tools[a]["name"])]
        silent = [(tool["name"], other) for tool, other in both if not named_tools(text_of(tool), {other})]
        if silent and silent[0][0] != silent[0][1]:  # A repeated name is already an error.
            name, other = silent[0]
            fault = "neither names the other. Say in each" if len(silent) == 2 else "does not name it. Say"
            message = f"Reads like {other}, and {fault} when to use the other, or merge them."
            yield likeness, Advice(name, message, "confusable")


def _advice(tool: Json, names: set[str]) -> Iterator[tuple[float, Advice]]:
    name = tool["name"]
    parts = parts_among(tool, names)
    # Parameters and boundaries have rules of their own, which can say more.
    missing = [PARTS[part] for part in ("job", "when", "returns") if not parts[part]]
    if not text_of(tool):
        yield (
            1,
            Advice(name, "Has no description, so the model can only guess from its name.", "no-description"),
        )
    elif missing:
        brevity = 1 / (1 + len(text_of(tool)))
        yield (
            len(missing) + brevity,
            Advice(name, f"Does not seem to say: {'; '.join(missing)}.", "missing-parts"),
        )
    if fields := unexplained_fields(tool):
        message = f"Nothing explains {', '.join(fields)}. Give the meaning, with any unit or format."
        yield len(fields), Advice(name, message, "undescribed-field")
    if fields := list(_sets_in_prose(tool, names)):
        message = f"Only prose lists the values of {', '.join(fields)}. Put them in an enum."
        yield len(fields), Advice(name, message, "closed-set")


def _sets_in_prose(tool: Json, names: set[str]) -> Iterator[str]:
    for _, node in subschemas(tool.get("input_schema")):
        for name, field in properties(node).items():
            text = text_of(field)[:2000]
            if (listed := CLOSED_SET.search(text)) and not OPEN_ENDED.search(text) and _free_text(field):
                # A list of other fields or tools is a pointer to them, not a set of values.
                pointer = named_tools(listed[0], names) or named_tools(listed[0], properties(node).keys())
                if not pointer and not re.search(r"\b(by|from|with|when|in) $", text[: listed.start()]):
                    yield name


def _free_text(field: Json) -> bool:
    inside = [part for _, part in subschemas(field)]
    fixed = any({"enum", "const", "pattern", "$ref", "properties"} & part.keys() for part in inside)
    return not fixed and any("string" in str(part.get("type")) for part in inside)

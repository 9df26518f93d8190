"""The search box and the charts of the lesson on large tool sets."""

from collections.abc import Callable, Mapping
from functools import partial

from toolcourse.base import Json
from toolcourse.client.model import Model
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.stats import Rate
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.lessons.kit.explorer import Explorer, explore
from toolcourse.toolsets.retrieval import ToolIndex
from toolcourse.toolsets.words import words
from toolcourse.views import plots
from toolcourse.views.markup import View, stack
from toolcourse.views.plots.figure import Plot
from toolcourse.views.selection import tool_table
from toolcourse.worlds.payroll import OVERTIME, Payroll
from toolcourse.worlds.world import define


def merge_chart(change: Comparison) -> Plot:
    """Each side's rate, by how many facts a request wants."""
    before, after = (
        {f"{report.label}, {wants}": part.rate for wants, part in report.by("wants").items()}
        for report in (change.before, change.after)
    )
    return plots.rates(
        f"{change.after.label}: {change.gain:+.0f} points against {change.before.label.lower()}",
        before | after,
        change.source,
        axis="Requests whose calls reached all that was needed",
        muted=before,
    )


def retrieved(index: ToolIndex, request: str, keep: int) -> View:
    """The tools that would be sent, and the words that the search could do nothing with."""
    if not words(request):
        return stack("Type a request with a word to search for.")
    typed = dict.fromkeys(word.strip(".,;:?!\"'()") for word in request.split())
    unknown = ", ".join(f"“{word}”" for word in typed if words(word) and not index.search(word, 1))
    if found := index.search(request, keep):
        return stack(
            tool_table(found),
            unknown and f"No definition has these words, so they counted for nothing: {unknown}.",
        )
    return stack(
        f"No tool would be sent, because no definition has any of these words: {unknown}.",
        "The model would have to answer with no tool at all. Put your users' words in the descriptions, "
        "and send a default set whenever the search finds nothing.",
    )


def search_lab(index: ToolIndex, request: str) -> Explorer:
    return explore(
        "Which tools would be sent?", partial(retrieved, index), request=request, keep=(3, range(1, 11))
    )


def recall_chart(recall: Mapping[float, Rate]) -> Plot:
    """`recall` is by the number of tools kept."""
    most = max(recall)
    return plots.lines(
        f"The top {most} hold every needed tool for {recall[most].fraction} requests",
        {"Recall": recall},
        "BM25 over the catalogue; no model",
        x="Tools kept",
        y="Recall, with its 95% interval",
    )


def year_in_context(model: Model, question: str, payroll: Payroll, totals: Callable[[], Json]) -> Plot:
    """What the model must read before it answers: a result for each period, or only `totals()`."""

    def tokens(tool: Tool, inputs: list[Json]) -> int:
        calls = [
            {"type": "tool_use", "id": f"scripted_{n}", "name": tool.name, "input": given}
            for n, given in enumerate(inputs)
        ]
        turns = [("user", question), ("assistant", calls), ("user", Toolbox([tool]).dispatch(calls))]
        messages = [{"role": role, "content": said} for role, said in turns]
        return model.count_tokens(tools=[tool.definition], messages=messages)

    by_period = Tool.read(OVERTIME, payroll.overtime_hours_series)
    by_year = Tool.read(define("overtime_year_totals", "Gets each team's overtime hours for 2026."), totals)
    rows, summed = tokens(by_period, [{"period_ref": p} for p in payroll.periods]), tokens(by_year, [{}])
    return plots.bars(
        f"Adding up in code leaves {summed / rows:.0%} of the tokens",
        {f"{len(payroll.periods)} results, read by the model": rows, "Totals, added up by code": summed},
        f"Scripted calls; counted by {model.source}",
        axis="Tokens in the model's context",
    )

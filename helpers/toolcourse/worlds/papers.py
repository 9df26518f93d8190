"""An invented paper index. No paper, benchmark, site or figure in it is real."""

from toolcourse.base import Json
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.calculator import CALCULATOR, calculator
from toolcourse.worlds.world import World, best_matches, define, search_result, text, trim

SCHEMA = """
CREATE TABLE papers (paper_id TEXT PRIMARY KEY, year INTEGER, title TEXT, finding TEXT);
CREATE TABLE pages (url TEXT PRIMARY KEY, year INTEGER, title TEXT, snippet TEXT);
"""

# The truth that the research agent is after: the error rate, in per cent, on the Mumblebench speech test.
ERROR_RATES = {2021: 18.4, 2023: 11.5, 2025: 6.9}
RATE = "The word error rate on Mumblebench is {}%."
PAPERS = (
    ("PAP-101", 2021, "A first error rate for Mumblebench speech", RATE.format(ERROR_RATES[2021])),
    ("PAP-102", 2022, "Counting garden gnomes from the air", "The survey found 312 gnomes in 40 gardens."),
    ("PAP-103", 2023, "Longer context cuts the Mumblebench error rate", RATE.format(ERROR_RATES[2023])),
    ("PAP-104", 2024, "Reading doctors' handwriting on Scrawlset", "27.2% of Scrawlset's words are misread."),
    ("PAP-105", 2025, "Noisy training cuts the Mumblebench error rate", RATE.format(ERROR_RATES[2025])),
    ("PAP-106", 2025, "Forecasting queues at teapot museums", "The mean wait is 14 minutes."),
)
PAGES = (
    ("https://news.example/mumble", 2026, "Mumblebench contest news", "The next contest opens in October."),
    ("https://blog.example/claim", 2026, "Start-up claims Mumblebench record", "It claims 4%, unreviewed."),
    ("https://tools.example/scrawl", 2025, "Scrawlset download and licence", "It is free for research."),
)

DEFINITIONS = (
    define(
        "search_papers",
        "Searches the index of research papers by topic. Use it first for any question about published "
        "results. It returns ids, years and titles, but no findings: fetch_paper has those. For news and "
        "anything unpublished, use search_outside.",
        query=text("A few words on the topic."),
    ),
    define(
        "fetch_paper",
        "Reads one paper's finding, with its figures. Use it on ids that search_papers returned, and never "
        "guess an id. Read at most three papers for a question, starting with the oldest and the newest. "
        "Leave arithmetic on the figures to the calculator.",
        paper_id=text("The paper's id, in the form PAP-NNN."),
    ),
    CALCULATOR,
    define(
        "search_outside",
        "Searches news, blogs and sites outside the paper index. Use it for announcements and unpublished "
        "claims. It returns short snippets that nobody has reviewed. For published results, use "
        "search_papers.",
        query=text("A few words on the topic."),
    ),
)


class Papers(World):
    """Six papers, three of which report one error rate in different years, and a tiny outside web."""

    question = "How has the reported error rate on Mumblebench changed over the years?"
    error_rates = ERROR_RATES
    calculator = staticmethod(calculator)

    def __init__(self) -> None:
        super().__init__(SCHEMA)
        self._insert("papers", PAPERS)
        self._insert("pages", PAGES)

    def search_papers(self, query: str) -> Json:
        """Titles without findings, so that reading a paper is a step of its own."""
        found = best_matches(query, self.rows("SELECT * FROM papers"), "title")
        titles = [trim(paper, ("paper_id", "year", "title")) for paper in found]
        return search_result(titles, "the title of every paper in the index", 4)

    def fetch_paper(self, paper_id: str) -> Json:
        if found := self.rows("SELECT * FROM papers WHERE paper_id = ?", paper_id):
            return found[0]
        raise ToolError(
            f"There is no paper {paper_id!r}, so nothing was read. Paper ids have the form PAP-NNN, "
            "and search_papers returns them."
        )

    def search_outside(self, query: str) -> Json:
        """Stands in for a web search. It opens no connection."""
        found = best_matches(query, self.rows("SELECT * FROM pages"), "title", "snippet")
        return search_result(found, "news, blogs and sites outside the index", 3)

    def _tools(self) -> list[Tool]:
        return [Tool.read(definition, getattr(self, definition["name"])) for definition in DEFINITIONS]

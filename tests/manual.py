"""The examples in the README and the docs."""

import re

from toolcourse.paths import course_root

ROOT = course_root()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def sections(page):
    """The text under each second-level heading, and under "" what comes before the first."""
    parts = re.split(r"(?m)^## (.+)\n", page.read_text(encoding="utf-8"))
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def run_library_examples(heading):
    """Runs one section's examples as one program, and gives the names that it leaves."""
    examples, names = blocks(sections(ROOT / "docs" / "library.md")[heading], "python"), {}
    assert examples
    exec("\n".join(examples), names)
    return names

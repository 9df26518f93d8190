"""The parts of the docs that come from the code. Run this file as a script to write them afresh."""

import inspect
import re
from pathlib import Path

import pytest

import toolcourse
from toolcourse.cli import COMMANDS, app

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- Below, written by tests/test_generated_docs.py -->\n"


def commands():
    """The options that many commands share are given once."""
    text = app.generate_docs().replace(" *[default: False]*", "")
    text = text[text.index("* [`") :]
    shared = ""
    for group in ("Output", "Back end"):
        options = re.search(rf"\*\*{group}\*\*:\n\n((?:[* ].*\n)+)", text)
        link = f"#{group.lower().replace(' ', '-')}-options"
        text = text.replace(options[0], f"It also takes the [{group.lower()} options]({link}).\n")
        shared += f"\n## {group} options\n\n{options[1]}"
    return text.rstrip() + "\n" + shared


def signature(value):
    """Names and defaults. The types are for an editor to show."""
    if not callable(value) or (inspect.isclass(value) and issubclass(value, BaseException | int)):
        return ""
    bare = (
        p.replace(annotation=p.empty, default=p.default if is_plain(p) else ...)
        for p in inspect.signature(value).parameters.values()
    )
    return str(inspect.Signature(list(bare))).replace("=Ellipsis", "=...")


def is_plain(parameter):
    default = parameter.default
    return default in (parameter.empty, None, ()) or isinstance(default, str | int | float)


def names():
    results = ("Answers", "Attempt", "Measurement", "Report")  # which users get, and do not make
    lines = []
    for name in sorted(toolcourse.__all__, key=lambda name: (name.casefold(), name)):
        value = getattr(toolcourse, name)
        about = " ".join((value.__doc__ or "").partition("\n\n")[0].split())
        lines.append(f"- `{name}{'' if name in results else signature(value)}`{about and ': '}{about}\n")
    return "".join(lines)


PAGES = {"commands.md": commands, "library.md": names}


def current(page):
    return (DOCS / page).read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + PAGES[page]()


@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == current(page), f"Run: python {__file__}"


def test_every_command_has_its_section():
    assert re.findall(r"^## toolcourse (\w+)", commands(), re.MULTILINE) == list(COMMANDS)


if __name__ == "__main__":
    for each in PAGES:
        (DOCS / each).write_text(current(each), encoding="utf-8", newline="\n")

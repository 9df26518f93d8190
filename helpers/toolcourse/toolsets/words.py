"""The words of a name or a description, in a form that can be compared."""

import re

FILLER_TEXT = """a about all an and any are as at be by can for from given has have how i if in into is it
its me my of on one or our please s so specific specified that the their them then these this to tool was
we were what which will with you your"""
FILLER = frozenset(FILLER_TEXT.split())


def words(text: str) -> list[str]:
    """Lower case and roughly singular, without filler. snake_case and camelCase are split."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return [_singular(word) for word in re.findall(r"[^\W_]+", spaced.lower()) if word not in FILLER]


def _singular(word: str) -> str:
    if len(word) <= 2 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|s$", "", word)

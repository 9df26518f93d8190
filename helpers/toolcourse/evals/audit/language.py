"""Whether an answer is in English, the only language that the reader was trained on."""

import re

from tokenizers import Tokenizer

from toolcourse.evals.audit.text import GRAMMAR

# English words are mostly one token each to the reader, and those of other languages are not.
TOKENS_PER_WORD = 1.5
LETTERS_PER_TOKEN = 4  # those of another language that are one token are short
# How much likelier another language must be, as a natural logarithm. Terse English can score a little lower.
FOREIGN_MARGIN = 6


def is_english(prose: str, tokenizer: Tokenizer) -> bool:
    """Its tokens and its grammar settle most texts. The detector is slow to load."""
    every = re.findall(r"[^\W\d_]{2,}", prose[:2000])
    words = [word for word in every if not "A" <= word[0] <= "Z"]  # names belong to no language
    tokens = tokenizer.encode(" ".join(words), add_special_tokens=False).ids
    familiar = len(tokens) <= TOKENS_PER_WORD * len(words) and tokenizer.token_to_id("[UNK]") not in tokens
    grammar = {word.lower() for word in every}.intersection(GRAMMAR)
    if familiar and (len(grammar) > 1 or sum(map(len, words)) >= LETTERS_PER_TOKEN * len(tokens)):
        return True
    import py3langid

    scores: dict[str, float] = dict(py3langid.rank(prose[:2000]))
    return max(scores.values()) - scores["en"] < FOREIGN_MARGIN

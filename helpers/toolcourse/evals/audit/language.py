"""Whether an answer is in English, the only language that the reader was trained on."""

import re

from tokenizers import Tokenizer

from toolcourse.evals.audit.text import GRAMMAR

# English words are mostly one token each to the reader, and those of other languages are not.
TOKENS_PER_WORD = 1.5
# How much likelier another language must be, as a natural logarithm. Terse English can score a little lower.
FOREIGN_MARGIN = 6


def is_english(prose: str, tokenizer: Tokenizer) -> bool:
    """Short tokens and English grammar settle most texts. The detector is slow to load."""
    # Names belong to no language.
    words = [word for word in re.findall(r"[^\W\d_]{2,}", prose[:2000]) if not "A" <= word[0] <= "Z"]
    tokens = tokenizer.encode(" ".join(words), add_special_tokens=False).ids
    familiar = len(tokens) <= TOKENS_PER_WORD * len(words) and tokenizer.token_to_id("[UNK]") not in tokens
    if familiar and (not words or len(set(words).intersection(GRAMMAR)) > 1):
        return True
    import py3langid

    scores: dict[str, float] = dict(py3langid.rank(prose[:2000]))
    return max(scores.values()) - scores["en"] < FOREIGN_MARGIN

"""What the audit knows of English: word classes from a dictionary, and a few small sets of words."""

import re
from functools import lru_cache

import lemminflect
import py3langid

# How much likelier another language must be, as a natural logarithm. Terse English can score a little lower.
FOREIGN_MARGIN = 6


@lru_cache(maxsize=2**14)
def classes(word: str) -> dict[str, tuple[str, ...]]:
    """The dictionary forms of a lower-case word, under NOUN, VERB, ADJ and ADV."""
    found: dict[str, tuple[str, ...]] = lemminflect.getAllLemmas(word) if word.isalpha() else {}
    return found


@lru_cache(maxsize=2**14)
def stem(word: str) -> str:
    """One spelling for pay, pays and paid."""
    word = word.lower()
    if word == "issued":  # which has nothing to do with an issue
        return word
    word = classes(word).get("VERB", [word])[0]
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=...)(?:ing|ed|es|(?<![su])s|ly|e)$", "", word)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def forms(words: str) -> frozenset[str]:
    """Words that count only as they are spelt."""
    return frozenset(words.split())


def vocabulary(words: str) -> frozenset[str]:
    """Words that count in any inflection."""
    return frozenset(map(stem, words.split()))


def pattern(source: str) -> re.Pattern[str]:
    """Whole words in any case. Line breaks and the indent after them are only layout."""
    return re.compile(r"(?<!\w)(?:" + re.sub(r"\n\s*", "", source) + r")(?!\w)", re.IGNORECASE)


def is_past(word: str) -> bool:
    """Whether a word is a past tense or a past participle."""
    bases = classes(word).get("VERB", [word.removesuffix("ed")])
    return (word not in bases and not word.endswith(("s", "ing"))) or word in SAME_IN_THE_PAST


def is_english(prose: str) -> bool:
    """The dictionary settles most texts. The detector, which is slow to load, is asked about the rest."""
    # Names belong to no language.
    words = [word for word in re.findall(r"[^\W\d_]{2,}", prose) if not "A" <= word[0] <= "Z"][:200]
    if 3 * sum(word not in GRAMMAR and not classes(word) for word in words) <= len(words):
        return True
    scores: dict[str, float] = dict(py3langid.rank(prose[:2000]))
    return max(scores.values()) - scores["en"] < FOREIGN_MARGIN


SAME_IN_THE_PAST = forms("put let set hit cut reset found")
MODALS = forms("can could may might must shall should will would")
AUXILIARIES = MODALS | forms("am is are was were has have had do does did")
PRONOUNS = forms("i we you he she it they there this that these those which everything everyone everybody")
DETERMINERS = forms("a an the my our your his her its their some any each every another both all")
PREPOSITIONS = forms("""of in on at to for from by with without about into per during across over under up
    out off between than as like via through behind despite regarding according based given""")
SUBORDINATORS = forms("if unless whether once when whenever until before after where what how why who")
NOBODY = forms("no none nothing nobody neither zero")
NEGATIONS = NOBODY | forms("not never nor unable")
FILLERS = forms("""and or but so also just still yet now then only very again already even ever too well here
    please however though otherwise meanwhile instead sorry oh ah ok okay sure hi hello hmm ugh oops thanks
    itself themselves be been being""")
GRAMMAR = AUXILIARIES | PRONOUNS | DETERMINERS | PREPOSITIONS | SUBORDINATORS | NEGATIONS | FILLERS
GRAMMAR |= forms(
    "yes me us him them such many much currently ve ll re don doesn didn isn wasn aren hasn haven"
)

# What a lookup is made of, and what it should bring back. A sentence about these is not about the world.
MACHINERY = vocabulary("""tool service system server api lookup query search call request database connection
    endpoint attempt try retry backend response reply result output source provider gateway feed network
    portal platform integration tracker function site website page app access permission credential token
    message data information info detail figure answer argument input parameter cause reason check upstream
    something session login link""")
# Said of anything, these mean that the machinery broke.
OUTAGE = pattern(r"""time[sd]?[- ]?outs?|timing out|(?<!no )(?<!any )(?<!without )errors?(?!-free)|errored|
    outage|rate[- ]limit\w*|throttl\w+|went wrong|unreachable|unresponsive|inaccessible|technical|glitch|
    hiccup|snag|HTTP [45]\d\d|too many requests""")
# These mean it only when they are said of the machinery.
TROUBLE = vocabulary("""fail failure down offline unavailable busy overloaded slow refuse reject deny drop
    break crash expire maintenance stale outdated cached unsuccessful problem issue trouble difficulty fault
    temporary transient empty blank missing incomplete unreadable garbled corrupt malformed lack prevent stop
    wrong""")
# Verbs of finding out and of telling, which change nothing in the world.
LEARNING = vocabulary("""look search check query fetch retrieve pull load get obtain receive reach access
    connect read find locate see verify confirm determine establish know tell say show list give provide
    share answer compare calculate compute count summarise summarize track try attempt retry run call ask use
    return respond reply""")

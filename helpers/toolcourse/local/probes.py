"""The two things that a stage can do with the model: score given options, and write freely.

Both are generators. They yield a `Probe` and are sent its readings, which lets the engine
serve many requests in each forward pass.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")
DRAFT_TOKENS = 8


@dataclass(frozen=True)
class Probe:
    """A prompt, and the continuations to try after it."""

    prompt: Sequence[int]
    endings: Sequence[Sequence[int]]
    is_guess: bool = False

    def among(self, probes: int) -> "Probe":
        """A guess is nearly free in a small batch and dear in a large one, where it is cut short."""
        keep = 1 + max(2, 2 * DRAFT_TOKENS // probes)
        return replace(self, endings=[self.endings[0][:keep]]) if self.is_guess else self


@dataclass(frozen=True)
class Reading:
    """For one ending: its log probability, and the model's own choice at each of its positions."""

    log_probability: float
    best: list[int]


Program = Generator[Probe, list[Reading], T]


def score(prompt: Sequence[int], options: Sequence[Sequence[int]]) -> Program[list[float]]:
    """How likely each option is, up to the token that sets it apart from the rest."""
    readings = yield Probe(prompt, _distinguishing(options))
    return [reading.log_probability for reading in readings]


def _distinguishing(options: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    # Once only one option fits, the rest of it is forced. Scoring it would penalise long names.
    seen: dict[tuple[int, ...], int] = {}
    prefixes = [[tuple(option[: n + 1]) for n in range(len(option))] for option in options]
    for prefix in (prefix for row in prefixes for prefix in row):
        seen[prefix] = seen.get(prefix, 0) + 1
    return [next((prefix for prefix in row if seen[prefix] == 1), row[-1]) for row in prefixes]


def write(prompt: Sequence[int], limit: int, done: Callable[[list[int]], bool]) -> Program[list[int]]:
    """Greedy decoding. Guesses copied from the prompt save steps, and are kept if the model agrees."""
    written: list[int] = []
    while True:
        context = [*prompt, *written]
        guess = _guess(context)
        # The model's choice after the last guess comes free: an ending's final token is never fed in.
        [reading] = yield Probe(context, [[*guess, 0]], is_guess=True)
        for token, guessed in zip(reading.best, [*guess, None], strict=False):
            written.append(token)
            if done(written) or len(written) >= limit:
                return written
            if token != guessed:
                break


def _guess(context: list[int]) -> list[int]:
    """What followed the last two tokens when they last appeared together."""
    for end in range(len(context) - 1, 1, -1):
        if context[end - 1] == context[-1] and context[end - 2] == context[-2]:
            return context[end : end + DRAFT_TOKENS]
    return []

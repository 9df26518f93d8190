"""Greedy decoding as a generator of steps, which lets the engine serve many requests in each pass."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")
LONGEST_GUESS = 4  # about as many tokens as a CPU reads in the time that it takes for one


@dataclass(frozen=True)
class Step:
    """What has been read and written so far, and a guess at what comes next."""

    context: Sequence[int]
    guess: Sequence[int] = ()

    def among(self, steps: int) -> "Step":
        """A guess is nearly free in a small batch and dear in a large one, where it is cut short."""
        return replace(self, guess=self.guess[: 2 * LONGEST_GUESS // steps])


# Each step is answered with the model's choice after the context, and after each token of the guess.
Program = Generator[Step, list[int], T]


def write(prompt: Sequence[int], limit: int, end: int) -> Program[list[int]]:
    """Up to `limit` tokens. Guesses copied from the context save steps, and are kept if the model agrees."""
    written: list[int] = []
    while True:
        context = [*prompt, *written]
        guess = _guess(context)
        likeliest = yield Step(context, guess)
        for token, guessed in zip(likeliest, [*guess, None], strict=False):
            written.append(token)
            if token == end or len(written) >= limit:
                return written
            if token != guessed:
                break


def _guess(context: list[int]) -> list[int]:
    """What followed the last token when it last appeared."""
    for end in range(len(context) - 1, 0, -1):
        if context[end - 1] == context[-1]:
            return context[end : end + LONGEST_GUESS]
    return []

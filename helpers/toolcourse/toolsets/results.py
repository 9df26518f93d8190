"""What came back from a real call to one of the user's tools."""

from dataclasses import dataclass

START = 200


@dataclass(frozen=True)
class Result:
    """`start` is the part of `text` that is fit to print, and `media` counts its images and sounds.

    A call that was not `answered` got a protocol error, or nothing in time. Its text says which.
    """

    text: str
    start: str
    is_error: bool = False
    media: int = 0
    answered: bool = True

    @classmethod
    def unanswered(cls, reason: str) -> "Result":
        return cls(reason, reason[:START], is_error=True, answered=False)

"""What can go wrong on the way to a model. Each error gives its cause, its remedy and the next step."""

from typing import Literal

from anthropic import AnthropicError

from toolcourse.base import CourseError

Step = Literal["go_live", "retry", "raise_cap", "mend"]


class BackendError(CourseError, AnthropicError):
    """Stops the run. Being an AnthropicError, it passes through the SDK at once, unwrapped.

    The words suit any caller. A notebook or a command adds how to take `step` there.
    """

    step: Step = "mend"
    resumable = False  # whether it cut short a run, which could be continued

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause, self.remedy = cause, remedy


class NotRecorded(BackendError):
    """Replay has no answer to this exact request."""

    step = "go_live"


class CapReached(BackendError):
    """The run, or its next request, could take spending past the cap."""

    step = "raise_cap"


class RequestFailed(BackendError):
    """One request got no answer, even after retries. Others may still succeed."""

    step: Step = "retry"


class RequestRejected(RequestFailed):
    """The server found fault with this one request, and would do so again."""

    step = "mend"


class Outage(BackendError):
    """Nothing is getting through, so the rest of the run is not tried."""

    step = "retry"


class Stopped(BackendError):
    """The run was stopped from outside."""

    step = "retry"

    def __init__(self, cause: str = "The run was stopped. Every answer so far is saved.") -> None:
        super().__init__(cause)

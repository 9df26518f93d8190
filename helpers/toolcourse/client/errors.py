"""What can go wrong on the way to a model, each with its remedy."""

from anthropic import AnthropicError

from toolcourse.base import CourseError

CARRY_ON = (
    'To carry on from the shipped recordings: in a notebook, run tc.switch("replay") and then Run All; '
    "on the command line, use --backend replay."
)
GO_LIVE = (
    'To ask a model for real: in a notebook, run tc.switch("local") and then Run All; '
    "on the command line, add --backend local (free) or --backend claude (needs a key)."
)


class BackendError(CourseError, AnthropicError):
    """Stops the run. Being an AnthropicError, it passes through the SDK at once, unwrapped."""


class NotRecorded(BackendError):
    """Replay has no answer to this exact request."""


class CapReached(BackendError):
    """The next request could take spending past the cap."""


class RequestFailed(BackendError):
    """One request got no answer, even after retries. Others may still succeed."""

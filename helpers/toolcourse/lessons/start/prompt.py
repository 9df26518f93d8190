"""The text that the local model really reads."""

from typing import Any

from toolcourse.api.models import LOCAL_MODEL
from toolcourse.client.model import Model
from toolcourse.client.settings import Settings
from toolcourse.views.markup import View, code, small, stack


def local_prompt(model: Model, **request: Any) -> View:
    """Only the local endpoint gives its prompt, beside a token count. Other models get the shipped one."""
    reader = model if model.name == LOCAL_MODEL and model.source.backend != "server" else Model(Settings())
    counted = reader.client.messages.count_tokens(model=reader.name, **request)
    return stack(
        code(counted.to_dict()["prompt"]), small(f"{counted.input_tokens:,} tokens, read by {reader.source}.")
    )

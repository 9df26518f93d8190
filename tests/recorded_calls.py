"""First turns from the shipped set, for asking a live model the same again."""

import json
from collections import defaultdict

from toolcourse.base import digest
from toolcourse.client.recording import cassettes
from toolcourse.client.recording.sets import find


def calls_in(reply):
    return [(block["name"], block["input"]) for block in reply["content"] if block["type"] == "tool_use"]


def recorded_first_turns(prompts, each, calls_only=False):
    """(request, calls made), chosen by hash: `each` requests under each of `prompts` different prompts."""
    [shipped], groups = find(None, None), defaultdict(dict)
    for question, answer in map(cassettes.read, shipped.files()):
        body = {name: value for name, value in question.body.items() if name != "model"}
        if "max_tokens" in body and 0 < len(body.get("tools", [])) <= 6 and len(body["messages"]) == 1:
            made = calls_in(answer.message)
            if answer.message["stop_reason"] != "max_tokens" and (made or not calls_only):
                prefix = digest(json.dumps([body["tools"], body.get("system")]))
                groups[prefix][digest(json.dumps(body["messages"]))] = body, made
    large = [group for _, group in sorted(groups.items()) if len(group) >= each]
    return [group[key] for group in large[:prompts] for key in sorted(group)[:each]]

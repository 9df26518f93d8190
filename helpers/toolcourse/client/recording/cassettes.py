"""One request and its reply in one file: a vcrpy cassette, named by the request's hash."""

import json
from pathlib import Path

from toolcourse.base import Json
from toolcourse.client.errors import BackendError
from toolcourse.client.wire import ORIGIN, TAKE, Answer, Question
from toolcourse.paths import write_atomically

FORMAT = 2
PATTERN = "[0-9a-f]" * 20 + ".json"


class Damaged(BackendError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The recording {path} is damaged.",
            "Restore it (in a checkout: git restore cassettes), or delete it and record it again.",
        )


def write(path: Path, question: Question, answer: Answer) -> None:
    """Stores no header but the two named here, so no key or account id can reach the file."""
    request = {
        "method": "POST",
        "uri": ORIGIN + question.path,
        "body": question.text,
        "headers": {TAKE: [question.take]},
    }
    response = {
        "status": {"code": 200, "message": "OK"},
        "headers": {"content-type": [answer.content_type]},
        "body": {"string": answer.body.decode()},
    }
    store(path, {"version": 1, "interactions": [{"request": request, "response": response}]})


def read(path: Path) -> tuple[Question, Answer]:
    """One cassette, checked against its name."""
    try:
        [both] = json.loads(path.read_bytes())["interactions"]
        request, response = both["request"], both["response"]
        body = json.loads(request["body"])
        question = Question(request["uri"].removeprefix(ORIGIN), body, request["headers"][TAKE][0])
        answer = Answer(response["body"]["string"].encode(), response["headers"]["content-type"][0])
        if question.key == path.stem and answer.suits(question):
            return question, answer
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Damaged(path)


def store(path: Path, facts: Json) -> None:
    try:
        write_atomically(path, json.dumps(facts, indent=1) + "\n")
    except OSError as error:
        raise BackendError(
            f"Answers cannot be saved: {error}.",
            "Make room, or choose another folder (--cassettes, or TOOLCOURSE_CASSETTES).",
        ) from None


def load(path: Path, **needs: type) -> Json:
    """A file of facts that carries a format number, and these fields."""
    try:
        facts: Json = json.loads(path.read_bytes())
        newer = facts["format"] > FORMAT
        if not newer and all(isinstance(facts[name], kind) for name, kind in needs.items()):
            return facts
    except (OSError, ValueError, LookupError, TypeError):
        newer = False
    if newer:
        raise BackendError(f"{path.parent} was recorded by a newer version of the course.", "Update it.")
    raise Damaged(path)

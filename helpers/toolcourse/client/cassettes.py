"""A set of recordings: one vcrpy cassette for each request, named by the request's hash."""

import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vcr.request import Request
from vcr.serialize import deserialize, serialize
from vcr.serializers import jsonserializer

from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import Json
from toolcourse.client.errors import GO_LIVE, BackendError, NotRecorded
from toolcourse.client.settings import own_cassettes
from toolcourse.paths import course_root, write_atomically

FORMAT = 1
ORIGIN = "http://model.invalid"  # stands in for the real host, which is never stored
TAKE = "x-toolcourse-take"
PROVENANCE = "provenance.json"
_READ_IN_ORDER = {"input_schema", "input_examples", "input"}  # the model sees these keys in the order given


@dataclass(frozen=True)
class Question:
    """All that identifies a request. `take` tells apart repeats of the same body."""

    path: str
    body: Json
    take: str = ""

    @cached_property
    def text(self) -> str:
        # `metadata` holds an account's user id, and the model never sees it.
        body = {name: value for name, value in self.body.items() if name != "metadata"}
        return json.dumps(_ordered(body), separators=(",", ":"))

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(f"{self.path}\n{self.take}\n{self.text}".encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Answer:
    body: bytes
    content_type: str = "application/json"


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: value[k] if k in _READ_IN_ORDER else _ordered(value[k]) for k in sorted(value)}
    return [_ordered(item) for item in value] if isinstance(value, list) else value


def folder_name(model: str) -> str:
    return re.sub(r"[^\w.-]", "_", model.rstrip("/").rpartition("/")[2]).strip(".") or "model"


def shipped_cassettes() -> Path:
    return course_root() / "cassettes"


class CassetteSet:
    """Everything that one model said, in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def under(cls, root: Path, model: str) -> "CassetteSet":
        """Where `model` belongs in `root`, which may be a folder of sets or a set itself."""
        return cls(root if (root / PROVENANCE).exists() else root / folder_name(model))

    @classmethod
    def find(cls, root: Path | None, model: str | None) -> "CassetteSet":
        """The one set to replay."""
        roots = [root] if root else [shipped_cassettes(), own_cassettes()] if model else [shipped_cassettes()]
        model = model or (None if root else LOCAL_MODEL)
        sets = [
            cls(p.parent) for r in roots for p in sorted([*r.glob(PROVENANCE), *r.glob(f"*/{PROVENANCE}")])
        ]
        fitting = [s for s in sets if not model or folder_name(s.model) == folder_name(model)]
        fitting = [s for s in fitting if s.has_answers()] or fitting  # a refused key leaves an empty set
        if fitting and (model or len(fitting) == 1):
            return fitting[0]
        names = ", ".join(sorted({s.model for s in sets}))
        if fitting:
            raise BackendError(f"{root} has recordings of several models. Pick one with --model: {names}.")
        others = f" There are recordings of: {names}." if names else ""
        raise NotRecorded(
            f"There are no recordings{f' of {model}' if model else ''} in {roots[0]}.{others}\n{GO_LIVE}"
        )

    @cached_property
    def provenance(self) -> Json:
        path = self.folder / PROVENANCE
        try:
            found: Json = json.loads(path.read_bytes())
            newer, _ = found["format"] > FORMAT, found["model"].strip()
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise _damaged(path) from None
        if newer:
            raise BackendError(
                f"{self.folder} was recorded by a newer version of the course. Update the course."
            )
        return found

    @property
    def model(self) -> str:
        return str(self.provenance["model"])

    def admit(self, about: Json) -> None:
        """Start the set, or make sure that it holds answers from this same model, server and prompt."""
        path = self.folder / PROVENANCE
        try:
            if not path.exists() or (not self.has_answers() and self.model == about["model"]):
                packages = {name: version(name) for name in ("toolcourse", "anthropic", "vcrpy")}
                packages |= about.get("packages", {})
                facts = {"format": FORMAT, "date": date.today().isoformat(), **about, "packages": packages}
                write_atomically(path, json.dumps(facts, indent=2) + "\n")
                self.__dict__.pop("provenance", None)
            tempfile.TemporaryFile(dir=self.folder, suffix=".partial").close()
        except OSError as error:
            raise _unwritable(error) from None
        for fact in ("model", "backend", "server", "revision", "prompt"):
            if self.provenance.get(fact) != about.get(fact):
                raise BackendError(
                    f"{self.folder} holds answers from another {fact} ({self.provenance.get(fact)}), and a "
                    "set never mixes two. Move that folder away, or choose another with --cassettes."
                )

    def has_answers(self) -> bool:
        return any(path.name != PROVENANCE for path in self.folder.glob("*.json"))

    def path(self, question: Question) -> Path:
        return self.folder / f"{question.key}.json"

    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*.json") if path.name != PROVENANCE)

    def load(self, question: Question) -> Answer | None:
        try:
            return read(self.path(question))[1]
        except FileNotFoundError:
            return None

    def save(self, question: Question, answer: Answer) -> None:
        """Stores no header but the two named here, so no key or account id can reach the file."""
        request = Request("POST", ORIGIN + question.path, question.text, {TAKE: question.take})
        response = {
            "status": {"code": 200, "message": "OK"},
            "headers": {"content-type": [answer.content_type]},
            "body": {"string": answer.body},
        }
        text = serialize({"requests": [request], "responses": [response]}, jsonserializer)
        try:
            write_atomically(self.path(question), text)
        except OSError as error:
            raise _unwritable(error) from None


def read(path: Path) -> tuple[Question, Answer]:
    """One cassette, checked against its name."""
    try:
        [request], [response] = deserialize(path.read_bytes(), jsonserializer)[:2]
        question = Question(request.uri.removeprefix(ORIGIN), json.loads(request.body), request.headers[TAKE])
        answer = Answer(response["body"]["string"], response["headers"]["content-type"][0])
        if question.key == path.stem and is_whole(answer):
            return question, answer
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise _damaged(path)


def is_whole(answer: Answer) -> bool:
    """Whether this is a complete reply to a message or a token count."""
    if "event-stream" in answer.content_type:
        return bool(re.search(rb"(?m)^event: ?message_stop", answer.body))
    try:
        reply = json.loads(answer.body)
    except ValueError:
        return False
    return isinstance(reply, dict) and (isinstance(reply.get("content"), list) or "input_tokens" in reply)


def _unwritable(error: OSError) -> BackendError:
    return BackendError(f"Answers cannot be saved: {error}. Choose another folder with --cassettes DIR.")


def _damaged(path: Path) -> BackendError:
    return BackendError(
        f"The recording {path} is damaged. Restore it (in a checkout: git restore cassettes), "
        "or delete it and run again on a live back end with --resume."
    )

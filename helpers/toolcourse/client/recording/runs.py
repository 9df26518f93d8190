"""A run: one piece of work's answers, in a folder that no other run writes to."""

import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, get_origin

from toolcourse.base import Json
from toolcourse.client.recording import cassettes
from toolcourse.client.wire import Answer, Question

HEADER = "run.json"
WHOLE = "whole"  # the label of a run that holds everything that its scope asks for
JUDGE = "judge"  # the label of one model's opinion of another's answers
_latest = datetime.min.replace(tzinfo=UTC)


@dataclass
class Header:
    """What run.json says. Runs name each other by id."""

    scope: str = ""  # the notebook, if there was one
    label: str = ""  # the kind of work
    work: str = ""  # the same for two attempts at the same work
    started: str = ""
    finished: bool = False
    batch: bool = False
    resumes: list[str] = field(default_factory=list)  # the runs that this one took answers from
    follows: list[str] = field(default_factory=list)  # those whose conversations it carries on
    packages: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Run:
    folder: Path
    header: Header

    @classmethod
    def begin(cls, set_folder: Path, header: Header) -> "Run":
        global _latest
        _latest = now = max(datetime.now(UTC), _latest + timedelta(microseconds=1))  # some clocks are coarse
        header.started = now.isoformat(timespec="microseconds")
        name = f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        run = cls(set_folder / folder_name(header.scope or header.label) / name, header)
        run.store()
        return run

    @classmethod
    def read(cls, folder: Path) -> "Run":
        needs: Json = {part.name: get_origin(part.type) or part.type for part in fields(Header)}
        facts = cassettes.load(folder / HEADER, **needs)
        return cls(folder, Header(**{name: facts[name] for name in needs}))

    @property
    def id(self) -> str:
        return self.folder.name

    def store(self) -> None:
        cassettes.store(self.folder / HEADER, {"format": cassettes.FORMAT, **asdict(self.header)})

    def files(self) -> list[Path]:
        return sorted(self.folder.glob(cassettes.PATTERN))

    def keys(self) -> frozenset[str]:
        return frozenset(path.stem for path in self.folder.glob(cassettes.PATTERN))

    def batches(self) -> dict[Path, Json]:
        """The notes of those that were sent, and have not been collected in full."""
        return {path: cassettes.load(path, keys=list) for path in sorted(self.folder.glob("*.batch"))}

    def touches(self, keys: frozenset[str]) -> bool:
        """Whether it holds or awaits an answer to any of these."""
        awaited = (key for note in self.batches().values() for key in note["keys"])
        return not (keys.isdisjoint(self.keys()) and keys.isdisjoint(awaited))

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    def load(self, key: str) -> Answer | None:
        try:
            return cassettes.read(self.path(key))[1]
        except FileNotFoundError:
            return None

    def save(self, question: Question, answer: Answer) -> None:
        cassettes.write(self.path(question.key), question, answer)
        self._failure(question.key).unlink(missing_ok=True)

    def fail(self, key: str, cause: str) -> None:
        """On disk, because the process that finishes a run need not be the one that asks."""
        cassettes.store(self._failure(key), {"format": cassettes.FORMAT, "cause": cause})

    def failures(self) -> list[str]:
        return [cassettes.load(path, cause=str)["cause"] for path in sorted(self.folder.glob("*.failed"))]

    def is_answered(self) -> bool:
        """Whether every request that it made has a reply, even if that was cut off."""
        return all(self.path(path.stem).exists() for path in self.folder.glob("*.failed"))

    def _failure(self, key: str) -> Path:
        return self.folder / f"{key}.failed"

    def remove(self) -> None:
        shutil.rmtree(self.folder)
        with suppress(OSError):  # other runs are there
            self.folder.parent.rmdir()


class Asker(NamedTuple):
    """The work that wants an answer."""

    scope: str
    label: str
    work: str = ""


class Ranking:
    """Says which run's answer is replayed, when several hold one."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.keys = {run: run.keys() for run in runs}
        self._holders: dict[str, list[Run]] = defaultdict(list)
        carried: dict[str, set[frozenset[str]]] = defaultdict(set)
        for run, keys in self.keys.items():
            for key in keys:
                self._holders[key].append(run)
            for earlier in run.header.follows if run.header.finished else ():
                carried[earlier].add(keys)
        # A conversation may begin in one run and end in others, one for each arm of an experiment.
        self._endings = {
            run: run.header.finished + sum(not more <= keys for more in carried[run.id])
            for run, keys in self.keys.items()
        }

    def best_first(self, runs: Iterable[Run], asker: Asker) -> list[Run]:
        """The latest that finished, among those most like the work that is asking."""

        def rank(run: Run) -> tuple[object, ...]:
            header, endings = run.header, self._endings[run]
            same = header.work.rpartition("-")[0] == asker.work != ""
            likeness = header.scope == asker.scope, header.label == WHOLE, same, header.label == asker.label
            return endings > 0, likeness, endings, header.started, run.id

        return sorted(runs, key=rank, reverse=True)

    def holders(self, key: str, asker: Asker) -> list[Run]:
        return self.best_first(self._holders.get(key, ()), asker)


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name.rstrip("/").rpartition("/")[2])[:80].strip(".") or "model"

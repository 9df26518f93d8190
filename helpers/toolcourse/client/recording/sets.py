"""A set: every run of one model, in one folder. Nothing in it is shared between runs but its provenance."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import Json, digest
from toolcourse.client.errors import BackendError, NotRecorded
from toolcourse.client.recording import cassettes
from toolcourse.client.recording.runs import HEADER, JUDGE, Header, Run, folder_name
from toolcourse.client.settings import own_cassettes
from toolcourse.paths import course_root, state_dir

PROVENANCE = "provenance.json"
_BESIDE_THE_POINT = ("format", "date", "packages")  # every other fact can change a reply


def shipped_cassettes() -> Path:
    return course_root() / "cassettes"


class CassetteSet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def admit(cls, root: Path | None, about: Json) -> "CassetteSet":
        """The set for answers from this very model, server and prompt. `root` may hold sets, or be one.

        A set never mixes two. Where the folder is the user's own or the course's, or the set is from before
        runs were kept apart, the newcomer gets a set beside it.
        """
        facts, folder = _facts(about), root or own_cassettes()
        is_set = (folder / PROVENANCE).exists()
        found = cls(folder if is_set else folder / folder_name(about["model"]))
        is_ours = not root or root.resolve() == shipped_cassettes().resolve()
        if found._misfit(facts) and not is_set and (is_ours or found.provenance["format"] == 1):
            found = cls(found.folder.with_name(f"{found.folder.name}-{digest(json.dumps(facts))[:6]}"))
        if fact := found._misfit(facts):
            raise BackendError(
                f"{found.folder} holds answers from another {fact} ({found.provenance.get(fact)}, and now "
                f"{facts.get(fact)}), and a set never mixes two.",
                "Move that folder away, or choose another (--cassettes, or TOOLCOURSE_CASSETTES).",
            )
        if not found.has_answers():
            cassettes.store(found.folder / PROVENANCE, {"format": cassettes.FORMAT, **facts})
        return cls(found.folder)

    def _misfit(self, facts: Json) -> str | None:
        if not (self.folder / PROVENANCE).exists():
            return None
        have = _facts(self.provenance)
        differing = (fact for fact in {**facts, **have} if have.get(fact) != facts.get(fact))
        return next(differing, None) if self.has_answers() else None

    @cached_property
    def provenance(self) -> Json:
        return cassettes.load(self.folder / PROVENANCE, model=str)

    @property
    def model(self) -> str:
        return str(self.provenance["model"])

    def runs(self) -> list[Run]:
        """Oldest first. Format 1 kept its answers in the set's own folder: they count as one finished run."""
        runs = [Run.read(path.parent) for path in self.folder.glob(f"*/*/{HEADER}")]
        return [self.flat(), *sorted(runs, key=lambda run: (run.header.started, run.id))]

    def flat(self) -> Run:
        return Run(self.folder, Header(finished=True))

    def files(self) -> list[Path]:
        return [path for run in self.runs() for path in run.files()]

    def only_judges(self) -> bool:
        """Such a set is replayed only when its model is named."""
        return all(run.header.label == JUDGE for run in self.runs() if run.files())

    def has_answers(self) -> bool:
        return any(self.folder.glob(cassettes.PATTERN)) or any(self.folder.glob(f"*/*/{cassettes.PATTERN}"))


def sets_in(roots: Sequence[Path]) -> list[CassetteSet]:
    found = (
        path for root in roots for path in [*root.glob(PROVENANCE), *sorted(root.glob(f"*/{PROVENANCE}"))]
    )
    return [CassetteSet(folder) for folder in dict.fromkeys(path.parent for path in found)]


def find(root: Path | None, model: str | None, scope: str = "") -> list[CassetteSet]:
    """The sets to replay, all of one model. The user's own folder stands for their rehearsals too."""
    own = [own_cassettes(), *rehearsals()]
    if root:
        places = [own if root == own[0] else [root]]
    else:
        places, model = [[shipped_cassettes()], own][: 2 if model else 1], model or LOCAL_MODEL
    for roots in places:
        named = [s for s in sets_in(roots) if not model or folder_name(s.model) == folder_name(model)]
        if fitting := [s for s in named if s.has_answers()]:  # a refused key leaves an empty set
            if fitting[1:]:
                fitting = [s for s in fitting if not s.only_judges()] or fitting
            if len(names := sorted({s.model for s in fitting})) > 1:
                raise BackendError(
                    f"{roots[0]} has recordings of several models.",
                    f"Pick one with --model (TOOLCOURSE_MODEL): {', '.join(names)}.",
                )
            return _of_one_kind(fitting, scope)
    names = sorted({s.model for roots in places for s in sets_in(roots) if s.has_answers()})
    others = f" There are recordings of: {', '.join(names)}." if names else ""
    raise NotRecorded(f"There are no recordings{f' of {model}' if model else ''} in {places[0][0]}.{others}")


def _of_one_kind(sets: list[CassetteSet], scope: str) -> list[CassetteSet]:
    """Sets of one name may differ in precision, prompt or server. A replay does not mix those either.

    It takes the kind that last ran this scope or, failing that, the one that has run the most scopes.
    """

    def rank(each: CassetteSet) -> tuple[str, int, str]:
        headers = [run.header for run in each.runs()]
        last = max((header.started for header in headers if header.scope == scope), default="")
        return last, len({header.scope for header in headers}), headers[-1].started

    chosen = max(sets, key=rank) if sets[1:] else sets[0]
    return [s for s in sets if _facts(s.provenance) == _facts(chosen.provenance)]


def _facts(about: Json) -> Json:
    """In a fixed order, so that two people who start the same set write the same file."""
    return {name: about[name] for name in sorted(about) if name not in _BESIDE_THE_POINT}


def rehearsals() -> list[Path]:
    """The sets that this user has recorded notebooks into."""
    with suppress(cassettes.Damaged):  # or absent; it is only a list of places to look
        return [Path(folder) for folder in cassettes.load(state_dir() / "rehearsals.json", sets=list)["sets"]]
    return []


def remember_rehearsal(recorded: CassetteSet) -> None:
    if not recorded.folder.is_relative_to(shipped_cassettes()):
        folders = sorted({str(folder) for folder in [*rehearsals(), recorded.folder] if folder.exists()})
        cassettes.store(state_dir() / "rehearsals.json", {"format": cassettes.FORMAT, "sets": folders})

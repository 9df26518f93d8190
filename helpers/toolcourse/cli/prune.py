"""`toolcourse prune`: delete recordings that are stale."""

from pathlib import Path

from toolcourse.base import InputError
from toolcourse.cli.output import say
from toolcourse.client.recording import prune as pruning
from toolcourse.client.recording.sets import sets_in
from toolcourse.client.settings import own_cassettes


def prune(folder: Path | None = None, /, *, used: Path | None = None) -> None:
    """Delete the runs that later ones have replaced. Do not use it while something is recording there.

    Parameters
    ----------
    folder
        A set, or a folder of sets. Your own by default.
    used
        Keep only the recordings listed in this file. Replays add to the file that RECORDINGS_USED names.
    """
    root = (folder or own_cassettes()).expanduser().resolve()
    if not (sets := sets_in([root])):
        raise InputError(f"There are no recordings in {root}.")
    listed = {Path(line) for line in used.read_text("utf-8", "replace").splitlines()} if used else None
    for each in sets:
        if listed is not None and listed.isdisjoint(each.files()):
            say(f"{each.folder}: left alone, because {used} lists nothing in it.")
        else:
            say(f"{each.folder}: deleted {pruning.prune(each, listed):,}, kept {len(each.files()):,}.")

"""Deleting what a replay would never serve."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from toolcourse.client.recording.runs import Asker, Ranking, Run
from toolcourse.client.recording.sets import CassetteSet


def stale_runs(cassettes: CassetteSet) -> list[Run]:
    """Of the attempts at one piece of work, what is replayed stays, and so does what can be resumed."""
    runs = cassettes.runs()[1:]
    ranking, attempts = Ranking(runs), defaultdict(list)
    for run in runs:
        attempts[run.header.scope, run.header.work].append(run)
    kept: set[str] = set()
    for tries in attempts.values():
        latest = tries[-1]
        best = ranking.best_first(tries, Asker(latest.header.scope, latest.header.label))[0]
        kept |= {best.id, latest.id, *latest.header.resumes}
        # Work that did not declare its requests only looks the same, if the two have none in common.
        apart = (run for run in tries if ranking.keys[run].isdisjoint(ranking.keys[best]))
        kept |= {run.id for run in apart if run.header.finished}
    for run in runs:  # oldest first, so a conversation's later turns are kept with its earlier ones
        if not kept.isdisjoint(run.header.follows) or run.batches():
            kept.add(run.id)
    return [run for run in runs if run.id not in kept]


def prune(cassettes: CassetteSet, used: Collection[Path] | None = None) -> int:
    """Returns the number of answers deleted. Given `used`, exactly those files are kept."""
    before = len(cassettes.files())
    if used is None:
        doomed = stale_runs(cassettes)
    else:
        for path in set(cassettes.files()).difference(used):
            path.unlink()
        doomed = [run for run in cassettes.runs()[1:] if not run.files() and not run.batches()]
    for run in doomed:
        run.remove()
    return before - len(cassettes.files())
